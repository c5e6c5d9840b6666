"""The chips that kernels are compiled for."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Literal, get_args

from msgspec import Struct

from tritonpipe.model.errors import unknown
from tritonpipe.model.location import Location

Backend = Literal["cuda", "hip", "ascend"]
BACKENDS: tuple[Backend, ...] = get_args(Backend)

ASCEND_910 = ("Ascend910B*", "Ascend910_93*")
"""Patterns for the Ascend chips that compute in UB. The later ones compute in registers."""

_ASCEND_MODELS = {
    "Ascend910B": "1 2 2C 3 4 4-1",
    "Ascend910_": "9362 9372 9381 9382 9391 9392 950z 9579 957b 957d 9581 9589 958a 958b 9599",
    "Ascend950PR_": "950z 9579 957a 957b 957c 957d 9589 958a 958b 958c 958d 9599 959a 959b",
    "Ascend950DT_": "950x 950y 9571 9572 9573 9574 9575 9576 9577 9578 9581 9582 9583 9584 "
    "9585 9586 9587 9588 9591 9592 9595 9596 95A1 95A2",
}
ASCEND_CHIPS = tuple(
    series + model for series, models in _ASCEND_MODELS.items() for model in models.split()
)
_ASCEND_BY_LOWER_CASE = {chip.lower(): chip for chip in ASCEND_CHIPS}
_LAST_NVIDIA_MINORS = {"5": 3, "6": 2, "7": 5, "8": 9, "9": 0, "10": 7, "11": 0, "12": 1}
_AMD_MODELS = "90[024689ac]|94[012]|950|10[13][0-6]|11[057][0-4]|12[05][01]|1310"
COMMON_TARGETS = (
    *(f"cuda:{capability}" for capability in (75, 80, 86, 89, 90, 100, 120)),
    *(f"hip:gfx{model}" for model in ("90a", "942", "950", "1100", "1201")),
    *ASCEND_CHIPS,
)


class Target(Struct, frozen=True):
    """A back end and one of its chips: `cuda:90`, `hip:gfx942` or `Ascend910B3`."""

    backend: Backend
    arch: str

    @classmethod
    def parse(cls, text: str, location: Location | None = None) -> "Target":
        """Reads our spelling or a vendor's (`sm_90`, `gfx942`), in either case."""
        lower = text.strip().lower()
        nvidia = re.fullmatch(r"(?:cuda:|(?:cuda:)?sm_?)([0-9]{1,2})\.?([0-9])a?", lower)
        if nvidia and int(nvidia[2]) <= _LAST_NVIDIA_MINORS.get(nvidia[1], -1):
            return cls("cuda", nvidia[1] + nvidia[2])
        if amd := re.fullmatch(rf"(?:hip:)?(gfx(?:{_AMD_MODELS}))", lower):
            return cls("hip", amd[1])
        if chip := _ASCEND_BY_LOWER_CASE.get(re.sub("^(npu|ascend):(ascend)?", "ascend", lower)):
            return cls("ascend", chip)
        family = [each for each in COMMON_TARGETS if lower and lower in each.lower()]
        error = unknown("target", text, family or COMMON_TARGETS, location)
        error.hint = error.hint or "targets are written as cuda:90, hip:gfx942 or Ascend910B3"
        raise error

    def __str__(self) -> str:
        return self.arch if self.backend == "ascend" else f"{self.backend}:{self.arch}"

    def matches(self, patterns: Iterable[str]) -> bool:
        """Whether any pattern, a back end's name or a glob, covers this target."""
        name = str(self).lower()
        return any(fnmatchcase(name, each.lower()) or each == self.backend for each in patterns)
