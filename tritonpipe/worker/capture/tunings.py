"""Which variants an autotuner compared with which. It needs only one of each group to work."""

from __future__ import annotations

import hashlib
import json
import sys
from collections.abc import Callable, Iterable
from typing import Any

from triton.runtime.autotuner import Autotuner

from tritonpipe.model.launch import Timing
from tritonpipe.worker.bundle import jit_api
from tritonpipe.worker.capture.messages import Variant


class _SeenArguments(dict[str, Any]):
    """An autotuner makes its `nargs` anew in each `run`, and so do libraries' subclasses.

    So one that is not of this class shows that a round has begun.
    """


class Tunings:
    """Variants go by the recorder's keys. `on_change` is told of those whose groups change."""

    def __init__(self, on_change: Callable[[str], None]) -> None:
        self._on_change = on_change
        self._rounds: dict[Any, dict[str, Variant]] = {}
        self._groups: dict[str, set[str]] = {}
        self._launched_directly: set[str] = set()
        self.timings: dict[str, Timing] = {}

    def add(self, key: str, kernel: Any, variant: Variant) -> None:
        """Call it during the launch."""
        if (tuner := _running_tuner(kernel)) is None:
            self._launched_directly.add(key)
            return
        if not isinstance(tuner.nargs, _SeenArguments):
            self._close(tuner)
            tuner.nargs = _SeenArguments(tuner.nargs)
        self._rounds.setdefault(tuner, {})[key] = variant
        if len(tuner.configs) > 1:
            self.timings[key] = _timing(tuner)

    def add_to_group(self, key: str, members: Iterable[Variant]) -> None:
        configs = sorted(
            json.dumps(vars(variant) | {"bundle_id": 0}, sort_keys=True) for variant in members
        )
        name = hashlib.sha256("".join(configs).encode()).hexdigest()[:8]
        self._groups.setdefault(key, set()).add(f"tuning-{name}")
        self._on_change(key)

    def close(self) -> None:
        for tuner in list(self._rounds):
            self._close(tuner)

    def groups(self, key: str) -> tuple[str, ...]:
        return () if key in self._launched_directly else tuple(sorted(self._groups.get(key, ())))

    def _close(self, tuner: Any) -> None:
        members = self._rounds.pop(tuner, {})
        was_tuned_before = len(members) == 1 and members.keys() <= self._groups.keys()
        # Its winner came from the tuner's cache, unless a pruning function left only this one.
        if was_tuned_before and not tuner.early_config_prune:
            return
        for key in members:
            self.add_to_group(key, members.values())


def _timing(tuner: Any) -> Timing:
    hooks = (tuner.user_defined_pre_hook, *(config.pre_hook for config in tuner.configs))
    restores = (*tuner.reset_to_zero, *tuner.restore_value)
    return Timing(restores, bool(tuner.user_defined_post_hook or any(hooks)))


def _running_tuner(kernel: Any) -> Any:
    """The autotuner of this kernel that is on the stack, if any. Its hooks may launch others."""
    frame: Any = sys._getframe()
    while frame:
        owner = frame.f_locals.get("self") if "self" in frame.f_code.co_varnames else None
        is_tuning = isinstance(owner, Autotuner) and getattr(owner, "nargs", None) is not None
        if is_tuning and jit_api.jit_function_in(owner) is kernel:
            return owner
        frame = frame.f_back
    return None
