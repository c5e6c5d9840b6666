"""Triton's private compile API, and how it differs between Triton and triton-ascend.

`tests/functional/test_stages.py` checks all of it against `triton.compile`.
"""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, reduce
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import triton
from triton._C import libtriton
from triton._C.libtriton import get_cache_invalidating_env_vars, ir, passes
from triton.backends import compiler as backend_api
from triton.compiler.compiler import ASTSource, make_backend

from tritonpipe.model.location import Location
from tritonpipe.model.target import TritonTarget
from tritonpipe.worker.rpc.context import Facts, Refusal

IS_ASCEND = "ascend" in triton.backends.backends
# triton-ascend is a fork of Triton 3.2 up to its own 3.2.x, and of Triton 3.5 after that.
_HAS_3_2_API = triton.__version__.startswith("3.2.")
ArgumentPath = tuple[int, ...]
"""An argument's position, then its position within each tuple that holds it."""
HINT_LETTERS = {"16": "D", "2gb": "S"}
"""How Triton spells the hints of a signature."""

# Not a name that a dialect owns, so a module that carries it fails to verify.
_SPOILER = "generic_form"
_UNRANKED = re.compile(r"(#ttg\.nvmma_shared<\{[^}]*?)(CGALayout = \[\[([^]]*))")
_FIGURES_IN_METADATA = {
    "shared": "shared_bytes",
    "tmem_size": "tensor_memory_columns",
    "global_scratch_size": "global_scratch_bytes",
}


class Compiler:
    """A back end with its options. Reading an option notes it in `facts`."""

    def __init__(
        self, target: TritonTarget, given: dict[str, Any], facts: Facts, is_gluon: bool = False
    ) -> None:
        self._language = "GLUON" if is_gluon else "TRITON"
        self.backend = backend_for(target)
        options = parsed_options(self.backend, given)
        self.options = _recording(options, facts)
        metadata = {"hash": "0" * 64, "target": self.backend.target, **vars(options)}
        self.metadata = _Metadata(metadata | get_cache_invalidating_env_vars(), facts)
        self.context = ir.context()
        ir.load_dialects(self.context)
        # triton-ascend has these from 3.2.1 on, and its back end does not load them.
        for bindings in (_binding("buffer_ir"), _binding("ascend", "ir")):
            if bindings:
                bindings.load_dialects(self.context)
        self.backend.load_dialects(self.context)

    @property
    def figures(self) -> dict[str, int]:
        """What the stages that have run found out. Through a plain dict: these are no options."""
        metadata = dict(self.metadata)
        figures = {
            metric: int(metadata[name])
            for name, metric in _FIGURES_IN_METADATA.items()
            if metadata.get(name) is not None
        }
        if not figures.get("global_scratch_bytes"):
            figures.pop("global_scratch_bytes", None)
        # The stage that allocates memory also adds the warps of warp specialization.
        if figures and (warp_size := self.backend.target.warp_size):
            figures["threads"] = metadata["num_warps"] * warp_size
        return figures

    def parse(self, path: Path) -> Any:
        module = ir.parse_mlir_module(str(path), self.context)
        module.context = self.context
        return module

    def stage(self, name: str) -> Callable[[Any], Any]:
        """The back end's own function from the previous stage's output to this one's."""
        if name in ("ptx", "amdgcn", "hsaco"):
            _set_up_llvm()
        if (run := self.stages().get(name)) is None:
            raise Refusal(
                f'compile_mode="simt_only" has no {name}: only CANN compiles it, from ttir',
                outcome="not-checked",
                help='to check the rest, launch it with compile_mode="simd"',
            )
        return lambda source: run(source, self.metadata)

    def stages(self) -> dict[str, Any]:
        """In order."""
        stages: dict[str, Any] = {}
        language = [] if _HAS_3_2_API else [backend_api.Language[self._language]]
        self.backend.add_stages(stages, self.options, *language)
        return stages

    def frontend(
        self,
        function: Any,
        types: dict[str, Any],
        constants: dict[ArgumentPath, Any],
        hints: dict[ArgumentPath, list[str]],
    ) -> Any:
        """`types` has every argument in order, with `constexpr` where `constants` has a value."""
        modules = self.backend.get_module_map()
        if _HAS_3_2_API:
            source = _ascend_source(function, types, constants, hints)
            codegen = self.backend.get_codegen_implementation()
            return _parsable(source.make_ir(self.options, codegen, modules, self.context))
        attrs = {
            path: self.backend.parse_attr("".join(HINT_LETTERS[hint] for hint in names))
            for path, names in hints.items()
        }
        codegen = self.backend.get_codegen_implementation(self.options)
        source = ASTSource(function, types, constants, attrs)
        make_ir = _source_class(function).make_ir
        target = self.backend.target
        with _active(target):
            module = make_ir(source, target, self.options, codegen, modules, self.context)
        return _parsable(module) if IS_ASCEND else module


@contextmanager
def _active(target: Any) -> Iterator[None]:
    """`tl.target_info` and some of `tl` ask the driver, which would be this machine's or none."""
    driver = triton.runtime.driver
    before = vars(driver).copy()
    driver.set_active(SimpleNamespace(get_current_target=lambda: target))
    try:
        yield
    finally:
        vars(driver).update(before)


def _source_class(function: Any) -> Any:
    if not function.is_gluon():
        return ASTSource
    from triton.experimental.gluon._runtime import GluonASTSource

    return GluonASTSource


def _binding(*path: str) -> Any:
    return reduce(lambda owner, name: getattr(owner, name, None), path, libtriton)


@cache
def backend_for(target: TritonTarget) -> Any:
    return make_backend(gpu_target(target))


def has_backend(target: TritonTarget) -> bool:
    backends = triton.backends.backends.values()
    return any(backend.compiler.supports_target(gpu_target(target)) for backend in backends)


def gpu_target(target: TritonTarget) -> Any:
    return backend_api.GPUTarget(target.backend, target.arch, target.warp_size)


@cache
def _set_up_llvm() -> None:
    """The llir stage leaves global state for the later ones, and may have run elsewhere."""
    from triton._C.libtriton import llvm, nvidia

    llvm.init_targets()
    if hasattr(nvidia, "set_short_ptr"):  # Up to Triton 3.8.
        nvidia.set_short_ptr()


def parsed_options(backend: Any, given: dict[str, Any]) -> Any:
    """Lists become tuples, since options are hashed."""
    options = {
        name: tuple(value) if isinstance(value, list) else value for name, value in given.items()
    }
    return backend.parse_options(options | _options_from_variables())


def _options_from_variables() -> dict[str, Any]:
    """Those that the JIT adds to a launch's own."""
    if IS_ASCEND:
        return {"debug": True} if os.environ.get("TRITON_DEBUG") == "1" else {}
    options = {
        "debug": triton.knobs.runtime.debug,
        "instrumentation_mode": triton.knobs.compilation.instrumentation_mode,
    }
    return {name: value for name, value in options.items() if value}


def default_options(backend: Any) -> dict[str, Any]:
    return dict(vars(parsed_options(backend, {})))


def options_in_layouts(ttgir: Any) -> dict[str, int]:
    """The options that a module's layouts were made for, and so fix."""
    counts = {f"num_{unit}": ttgir.get_int_attr(f"ttg.num-{unit}") for unit in ("warps", "ctas")}
    return {name: count for name, count in counts.items() if count}


def _parsable(module: Any) -> Any:
    """triton-ascend's slices fail to verify until the first pass of ttir has folded them."""
    if "tensor.extract_slice" in (text := str(module)) or "tensor.insert_slice" in text:
        manager = ir.pass_manager(module.context)
        passes.common.add_inliner(manager)
        manager.run(module)
    return module


def plain_form(module: Any) -> str:
    """With no locations. triton-ascend cannot print it."""
    return str(module.str_nodebug())


def generic_form(module: Any) -> str:
    """Only this form keeps the locations of loop arguments. It spoils the module.

    libtriton has no switch for it, but MLIR prints a module that fails to verify that way.
    """
    module.set_attr(_SPOILER, ir.builder(module.context).get_int32_attr(1))
    body, closing, attributes = str(module).rpartition("\n})")
    spoiler = f"{_SPOILER} = 1 : i32"
    pattern = rf" \{{{spoiler}\}}|, {spoiler}|{spoiler}, "
    return _UNRANKED.sub(_with_rank, body) + closing + re.sub(pattern, "", attributes, count=1)


def _with_rank(layout: re.Match[str]) -> str:
    """Triton 3.6 leaves out the rank of a layout over several CTAs, and then reads it as 2."""
    head, spread, first_basis = layout.groups()
    rank = first_basis.count(",") + 1
    return layout[0] if rank == 2 or "rank" in head else f"{head}rank = {rank}, {spread}"


@contextmanager
def ptxas_log_printed() -> Iterator[None]:
    with triton.knobs.nvidia.scope():
        triton.knobs.nvidia.dump_ptxas_log = True
        yield


def disassembler() -> str:
    return str(triton.knobs.nvidia.nvdisasm.path)


def error_places(error: BaseException) -> list[Location]:
    """Where in each `@triton.jit` function the frontend was when it failed, outermost first."""
    places: dict[int, Location] = {}
    for cause in _causes(error):
        entry = cause.__traceback__
        while entry is not None:
            generator: Any = entry.tb_frame.f_locals.get("self")
            node = getattr(cause, "node", None)
            if entry.tb_next is None and hasattr(generator, "begin_line") and node is not None:
                line = generator.begin_line + getattr(node, "lineno", 1)
                column = getattr(node, "col_offset", 0) + getattr(generator, "begin_col", 0)
                places[id(generator)] = Location(generator.file_name, line, column)
            entry = entry.tb_next
    return list(places.values())


def error_words(error: BaseException) -> str:
    """What lies at the bottom of a frontend's error, less Triton's excerpt of the source."""
    *_, cause = _causes(error)
    name, own_message = type(cause).__name__, getattr(cause, "error_message", None)
    if "Assertion" in name and isinstance(getattr(cause, "node", None), ast.Call):
        return f"static assertion failed: {own_message or 'no message'}"
    words = str(own_message or cause).strip()
    if hasattr(cause, "node") or isinstance(cause, (AssertionError, ValueError)):
        return words or name
    return f"{name}: {words}"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error and those under it, including the ones that Triton hides with `from None`."""
    while error is not None:
        yield error
        wraps = isinstance(error, triton.CompilationError)
        error = (error.__cause__ or error.__context__) if wraps else None


def _ascend_source(
    function: Any,
    types: dict[str, Any],
    constants: dict[ArgumentPath, Any],
    hints: dict[ArgumentPath, list[str]],
) -> Any:
    from triton.backends.ascend.compiler import AscendAttrsDescriptor

    if tuples := [name for name, kind in types.items() if isinstance(kind, tuple)]:
        raise TypeError(f"triton-ascend takes no tuple arguments, and '{tuples[0]}' is one")
    if descriptors := [name for name, kind in types.items() if kind.startswith("tensordesc")]:
        raise TypeError(
            f"triton-ascend takes no tensor descriptors as arguments, and '{descriptors[0]}' is one"
        )
    divisible = {path[0]: 16 for path, names in hints.items() if "16" in names}
    return ASTSource(
        function,
        {name: kind for name, kind in types.items() if kind != "constexpr"},
        {function.arg_names[path[0]]: value for path, value in constants.items()},
        AscendAttrsDescriptor.from_hints(divisible),
    )


def _recording(options: Any, facts: Facts) -> Any:
    """A copy of a back end's options that notes in `facts` which of them are read."""
    names = vars(options).keys()

    def read(self: object, name: str) -> Any:
        facts.reads.update(names if name == "__dict__" else names & {name})
        return object.__getattribute__(self, name)

    # Hashed by identity, or a back end's `lru_cache` would hide reads.
    members = {"__getattribute__": read, "__hash__": object.__hash__, "__eq__": object.__eq__}
    recorder: Any = object.__new__(type("Options", (type(options),), members))
    object.__getattribute__(recorder, "__dict__").update(vars(options))
    return recorder


class _Metadata(dict[str, Any]):
    """Options reach stages through this dict too."""

    def __init__(self, values: dict[str, Any], facts: Facts) -> None:
        super().__init__(values)
        self._facts = facts
        self.written: dict[str, Any] = {}

    def __setitem__(self, name: str, value: Any) -> None:
        self.written[name] = value
        super().__setitem__(name, value)

    def __getitem__(self, name: str) -> Any:
        self._facts.reads.add(name)
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        self._facts.reads.add(name)
        return super().get(name, default)
