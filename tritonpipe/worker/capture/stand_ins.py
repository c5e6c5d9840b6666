"""Keeps the list of what was stood in for, and guards tests against results that never came."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Any

from tritonpipe.model.location import Location
from tritonpipe.worker.capture.messages import StandIn
from tritonpipe.worker.reads import is_framework, is_users


class StandIns:
    def __init__(self, on_missing_result: Callable[[str], None]) -> None:
        self._on_missing_result = on_missing_result
        self._noted: dict[str, StandIn] = {}
        self.failed_libraries: set[str] = set()
        self.made_up_numbers: dict[str, None] = {}
        """The stand-ins that have been used as numbers, in order."""

    @property
    def noted(self) -> tuple[StandIn, ...]:
        return tuple(self._noted.values())

    def note(self, name: str, effect: str) -> None:
        if name not in self._noted:
            self._noted[name] = StandIn(name, effect, _caller())

    def note_uncompiled(self, function: str, cause: str) -> None:
        name = f"torch.compile of {function}"
        self._noted.setdefault(name, StandIn(name, cause, _caller(), loses_kernels=True))

    def computing(self, name: str, _: Sequence[Any] = ()) -> None:
        """For a call whose result, or whose writes, the script will not get."""
        self._on_missing_result(name)
        self.note(name, "it computes nothing here")

    def making_up_number(self, name: str) -> None:
        self._on_missing_result(name)
        self.note(name, "its value is not known here, and counts as 1")
        self.made_up_numbers[name] = None

    def computing_on_tensors(self, name: str, arguments: Sequence[Any]) -> None:
        """For a package that has both operators and harmless settings."""
        is_operator = name.rpartition(".")[2].lstrip("_").startswith("npu_")
        if is_operator or _has_tensor(arguments):
            self.computing(name)


def _has_tensor(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return any(map(_has_tensor, value))
    tensor = getattr(sys.modules.get("torch"), "Tensor", None)
    return isinstance(tensor, type) and isinstance(value, tensor)


def _caller() -> Location | None:
    """The innermost line that the user wrote, or else one in a library."""
    stack = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(None)]
    places = [place for place in stack if is_users(place[0])]
    places += [place for place in stack if not is_framework(place[0])]
    return Location(*places[0]) if places else None
