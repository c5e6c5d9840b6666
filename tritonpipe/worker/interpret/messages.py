"""The request to compare a kernel with its rewrite."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from tritonpipe.model.bundle import Bundle, Value
from tritonpipe.model.launch import Launch
from tritonpipe.worker.rpc.messages import Request


@dataclass(frozen=True)
class Side:
    bundle: Bundle
    constexprs: dict[str, Value]


@dataclass(frozen=True)
class Comparison:
    verdict: Literal["same", "different", "unchecked"]
    detail: str
    """How they differ, or why that cannot be told."""


@dataclass(frozen=True)
class CompareKernels(Request[Comparison]):
    """The worker must have started with TRITON_INTERPRET=1."""

    handler = "tritonpipe.worker.interpret.compare:compare"
    code = ("worker/interpret", "worker/bundle")

    before: Side
    after: Side
    signature: dict[str, str]
    launches: tuple[Launch, ...]
    tolerance: float
