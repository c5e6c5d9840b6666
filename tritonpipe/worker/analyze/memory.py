"""Finishes the hivm stage: the toolchain that compiled the HIVM has no bindings to read it."""

import json

import msgspec

from tritonpipe.ir import Module
from tritonpipe.ir.ascend.memory_plan import memory_plan
from tritonpipe.worker.bishengir.messages import MemoryListing, PlanMemory
from tritonpipe.worker.rpc.context import TaskContext


def plan_memory(request: PlanMemory, task: TaskContext) -> None:
    (hivm,) = task.inputs
    if "memory" not in hivm.files:
        return
    said = msgspec.json.decode(hivm.path("memory").read_bytes(), type=MemoryListing)
    module = Module(hivm.path().read_text("utf-8")) if "ir" in hivm.files else None
    plan = memory_plan(module, [listing.encode() for listing in said.listings], said.overflows)
    task.publish("memory", ".json", json.dumps(plan))
    for space in plan["spaces"]:
        name = space["name"].lower()
        task.metrics[f"{name}_bytes"] = space["peak_bytes"]
        task.metrics[f"{name}_limit_bytes"] = space["limit_bytes"]
