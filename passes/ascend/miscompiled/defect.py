"""What each search is given, and what it finds."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tritonpipe.analysis import Location
from tritonpipe.ir import Module, Operation
from tritonpipe.ir.ascend import provenance


class Lowering(NamedTuple):
    ttir: Module
    adapter: Module
    hivm: Module


@dataclass(frozen=True, kw_only=True)
class Defect:
    name: str
    op: Operation
    message: str
    evidence: str
    help: str
    severity: Literal["note", "warning", "error"] = "error"


def lowered(op: Operation, module: Module) -> list[Operation]:
    """What an operation of an earlier stage became in this module, in program order."""
    return module.analysis(_by_provenance)[provenance(op)]


def _by_provenance(module: Module) -> dict[tuple[Location, ...], list[Operation]]:
    groups = defaultdict(list)
    for op in module.walk():
        groups[provenance(op)].append(op)
    return groups
