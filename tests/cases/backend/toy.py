"""A fourth back end: Triton's own ttir, and then a stage that lists its operations."""

import re
from dataclasses import dataclass
from pathlib import Path

from tritonpipe.backends.contract import Backend, CompilerStage, IrKind, Metric, Syntax, Work
from tritonpipe.backends.gpu import TRITON
from tritonpipe.backends.triton import FIRST_STAGES, TTIR
from tritonpipe.model.target import Chip, Target, TritonTarget
from tritonpipe.worker.rpc.messages import Request

HERE = Path(__file__).parent
LISTING = IrKind("listing", Syntax(), (".listing",))


@dataclass
class ListOperations(Request[None]):
    handler = "toy:list_operations"
    code = (__file__,)


def list_operations(request, task):
    names = re.findall(r'"(\w+\.\w+)"\(', task.inputs[0].path().read_text())
    task.publish("ir", ".listing", "\n".join(names))
    task.metrics["operations"] = len(names)


class ListingStage(CompilerStage):
    def work(self, target, toolchains, settings):
        return Work(ListOperations(), toolchains=())


class Toy(Backend):
    name = family = family_title = "toy"
    example = "toy:1"
    common_targets = ("toy:1",)
    distributions = (TRITON,)
    stages = FIRST_STAGES | {"toy.listing": ListingStage(TTIR, LISTING)}
    metrics = (Metric("operations", "ops"),)
    pipeline = HERE / "toy.yaml"
    pass_folders = (HERE / "passes",)

    def target(self, text):
        triton, chip = TritonTarget("cuda", 80, 32), Chip("Toy One", 3, (8, 0))
        return Target("toy", "1", text, triton, chip) if text == "toy:1" else None
