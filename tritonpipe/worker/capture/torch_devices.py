"""Makes torch on the CPU answer as a `cuda` or `npu` device would."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import nullcontext
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

import torch

from tritonpipe.model.target import Target
from tritonpipe.worker.capture.absent import Absent, AbsentPart
from tritonpipe.worker.capture.driver import DeviceFigures
from tritonpipe.worker.capture.messages import Runtime
from tritonpipe.worker.capture.stand_ins import StandIns

_MEMORY_BYTES = 64 << 30
_DOING_NOTHING = (
    *("_lazy_init", "empty_cache", "init", "manual_seed", "manual_seed_all", "set_device"),
    *("ipc_collect", "reset_max_memory_allocated", "set_per_process_memory_fraction"),
    *("reset_peak_memory_stats", "set_rng_state", "set_rng_state_all", "set_stream", "synchronize"),
)
_ANSWERING_ZERO = (
    *("current_device", "max_memory_allocated", "max_memory_reserved", "memory_allocated"),
    *("memory_reserved", "is_current_stream_capturing"),
    *("_exchange_device", "_maybe_exchange_device"),
)
_TENSOR_TYPES = ("BFloat16", "Bool", "Byte", "Char", "Double", "Float", "Half", "Int", "Long")


def install(
    target: Target, runtime: Runtime, sees_cuda: Callable[[], bool], stand_ins: StandIns, npu: bool
) -> None:
    """With `npu`, there is a `torch.npu` too, as after importing torch_npu."""
    torch.manual_seed(0)
    vars(torch.cuda).update(_device_api(target))
    vars(torch.cuda).update(is_available=sees_cuda, device_count=lambda: int(sees_cuda()))
    for name, version in runtime.torch_versions.items() if sees_cuda() else ():
        # A GPU build keeps its own, which torchvision compares with the one that it was built for.
        setattr(torch.version, name, version and (getattr(torch.version, name) or version))
    torch.Tensor.is_cuda = property(lambda self: not (self.is_cpu or self.is_meta) and sees_cuda())
    _Stream.replay = lambda _: stand_ins.computing("a graph's replay")  # type: ignore[attr-defined]
    if npu:
        _add_npu(target, stand_ins)
    _generators_on_cpu()
    _add_accelerator(target)
    torch.profiler.profile = _Stream
    torch.Tensor.record_stream = _answering(None)
    # First in line, this leaves every storage that `torch.load` reads on the CPU.
    torch.serialization.register_package(0, _answering(None), lambda storage, _: storage)


def _generators_on_cpu() -> None:
    stock = torch.Generator

    class AnyGenerator(type(stock)):  # type: ignore[misc]
        def __instancecheck__(cls, value: Any) -> bool:
            return isinstance(value, stock)

    class Generator(stock, metaclass=AnyGenerator):  # type: ignore[misc,valid-type]
        def __new__(cls, device: Any = None) -> Any:
            return stock()

    torch.Generator = Generator


def _add_accelerator(target: Target) -> None:
    """torch's own code asks too, and must go on seeing no accelerator."""
    api = _device_api(target)
    stock = torch.accelerator
    answers = {name: api[name] for name in api.keys() & vars(stock).keys()} | {
        "current_accelerator": lambda *_, **__: torch.device(torch.empty(0, device=0).device.type),
        "current_device_index": _answering(0),
        "set_device_index": _answering(None),
    }
    # A CUDA build would ask `torch.cuda`, and then the driver.
    vars(stock).update(is_available=_answering(False), current_accelerator=_answering(None))
    vars(stock).update(
        {name: _for_users(answer, getattr(stock, name)) for name, answer in answers.items()}
    )


def _for_users(ours: Any, stock: Any) -> Any:
    def call(*args: Any, **kwargs: Any) -> Any:
        from_torch = sys._getframe(1).f_globals.get("__name__", "").startswith("torch.")
        return (stock if from_torch else ours)(*args, **kwargs)

    return call


def _add_npu(target: Target, stand_ins: StandIns) -> None:
    npu, rest = ModuleType("torch.npu"), AbsentPart("torch.npu", stand_ins.computing_on_tensors)
    vars(npu).update(_device_api(target), __getattr__=rest.__getattr__, amp=torch.amp)
    npu.__spec__ = ModuleSpec("torch.npu", None)
    vars(npu)["get_amp_supported_dtype"] = lambda: [torch.float16, torch.bfloat16]
    cores = {"cube": target.chip.cores, "vector": DeviceFigures.of(target).vector_cores}
    vars(npu)["get_device_limit"] = _answering({f"{kind}_core_num": cores[kind] for kind in cores})
    vars(npu)["_is_in_bad_fork"] = lambda: False
    torch.utils.backend_registration._setup_privateuseone_for_python_backend("npu", npu)
    sys.modules["torch.npu"] = npu
    torch.Tensor.npu = lambda tensor, *_, **__: tensor.to("npu")
    torch.Tensor.is_npu = property(lambda _: True)
    torch.nn.Module.npu = lambda module, *_, **__: module.to("npu")


class _Stream(Absent):
    """A stream, an event, a graph or a profiler: nothing runs, so there is nothing to wait for."""

    cuda_stream = npu_stream = 0

    def __init__(self, *_: Any, **__: Any) -> None:
        pass

    def elapsed_time(self, _: Any) -> float:
        return 1.0


class _EmptyContext(nullcontext):  # type: ignore[type-arg]
    def __init__(self, *_: Any, **__: Any) -> None:
        super().__init__()


class _PhiloxState:
    """Libraries read a seed and an offset from a device's generator, and write them back."""

    def __init__(self) -> None:
        self._state = torch.zeros(16, dtype=torch.uint8)

    def get_state(self) -> Any:
        return self._state.clone()

    def set_state(self, state: Any) -> None:
        self._state = state

    def manual_seed(self, _: int) -> _PhiloxState:
        return self


def _device_api(target: Target) -> dict[str, Any]:
    chip, figures = target.chip, DeviceFigures.of(target)
    properties = SimpleNamespace(
        name=chip.product,
        gcnArchName=target.arch,
        major=chip.capability[0],
        minor=chip.capability[1],
        multi_processor_count=chip.cores,
        cube_core_num=chip.cores,
        vector_core_num=figures.vector_cores,
        total_memory=_MEMORY_BYTES,
        warp_size=figures.warp_size,
        regs_per_multiprocessor=65536,
        max_threads_per_multi_processor=2048,
        max_threads_per_block=1024,
        shared_memory_per_block=48 << 10,
        shared_memory_per_block_optin=figures.shared_bytes,
        shared_memory_per_multiprocessor=figures.shared_bytes,
        L2_cache_size=40 << 20,
    )
    generator = _PhiloxState()
    answers = {
        **dict.fromkeys(_DOING_NOTHING),
        **dict.fromkeys(_ANSWERING_ZERO, 0),
        **dict.fromkeys(("is_available", "is_bf16_supported"), True),
        **dict.fromkeys(("current_stream", "default_stream"), _Stream()),
        "device_count": 1,
        "get_device_name": chip.product,
        "get_device_capability": chip.capability,
        "get_device_properties": properties,
        "get_rng_state": generator.get_state(),
        "memory_summary": "",
        "mem_get_info": (_MEMORY_BYTES, _MEMORY_BYTES),
    }
    return {
        **{name: _answering(answer) for name, answer in answers.items()},
        **dict.fromkeys(("device", "device_of", "stream", "graph", "_DeviceGuard"), _EmptyContext),
        **dict.fromkeys(("Stream", "Event", "CUDAGraph", "NPUGraph"), _Stream),
        **dict.fromkeys(("nvtx", "profiler"), Absent()),
        **{f"{kind}Tensor": getattr(torch, f"{kind}Tensor") for kind in _TENSOR_TYPES},
        "default_generators": (generator,),
    }


def _answering(answer: Any) -> Any:
    return lambda *_, **__: answer
