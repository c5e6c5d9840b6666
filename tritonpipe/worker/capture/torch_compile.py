"""Sends `torch.compile` through Inductor as on a GPU, or else has it run eagerly and says so."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable
from functools import cache
from typing import Any

import torch

from tritonpipe.worker.capture import torch_gpu_choices, torch_tracing
from tritonpipe.worker.capture.recorder import Recorder
from tritonpipe.worker.capture.stand_ins import StandIns
from tritonpipe.worker.reads import is_framework, is_users


def install(
    recorder: Recorder, stand_ins: StandIns, why_eager: str, on_tracing: Callable[[], None]
) -> None:
    """Call it once `torch._dynamo` is imported. Only Inductor makes kernels, so others stay off."""
    stock = torch._dynamo.optimize

    @cache
    def prepare() -> None:
        on_tracing()
        _hide_stand_ins(stand_ins)
        torch_tracing.install()
        torch_gpu_choices.install()

    @cache
    def prepare_inductor() -> None:
        from tritonpipe.worker.capture import torch_inductor

        torch_inductor.install(recorder, stand_ins)

    def optimize(backend: Any = "inductor", **options: Any) -> Any:
        is_inductor = getattr(backend, "compiler_name", backend) == "inductor"
        if not is_inductor or why_eager or options.get("disable"):
            if is_inductor and why_eager and _is_asked_by_user():
                stand_ins.note("torch.compile", f"it ran eagerly, since {why_eager}")
            return stock(backend, **options | {"disable": True})
        prepare()

        def compile_graph(graph: Any, inputs: Any, **more: Any) -> Any:
            prepare_inductor()
            return torch._dynamo.lookup_backend(backend)(graph, inputs, **more)

        # A function that runs eagerly here must not fail for that.
        return stock(compile_graph, **options | {"nopython": False})

    torch._dynamo.optimize = optimize


def _is_asked_by_user() -> bool:
    """Libraries decorate functions that the script may never call."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
    return is_users(next((file for file in files if not is_framework(file)), "<none>"))


def _hide_stand_ins(stand_ins: StandIns) -> None:
    """Dynamo would trace our modes and our functions as a part of the model."""
    from torch._dynamo import convert_frame, guards, types

    stock: Callable[..., Any] = convert_frame.CatchErrorsWrapper.__call__
    skip = types.FrameAction.SKIP
    untraced = types.ConvertFrameReturn(frame_exec_strategy=types.FrameExecStrategy(skip, skip))

    def convert(wrapper: Any, frame: Any, *args: Any) -> Any:
        if frame.f_globals.get("__name__", "").startswith("tritonpipe."):
            return untraced
        try:
            with torch_tracing.without_device_mode():
                return stock(wrapper, frame, *args)
        except torch._dynamo.exc.TorchDynamoException as error:
            stand_ins.note_uncompiled(frame.f_code.co_name, _first_line(error))
            return untraced

    convert_frame.CatchErrorsWrapper.__call__ = convert
    # The mode is back when the guards are checked.
    guards.GuardBuilder.TORCH_FUNCTION_STATE = lambda *_: None
    guards.get_torch_function_mode_stack_at = lambda at: torch_tracing.users_modes()[at]


def _first_line(error: Any) -> str:
    cause = getattr(error, "inner_exception", error)
    return f"{type(cause).__name__}: " + str(cause).strip().partition("\n")[0]
