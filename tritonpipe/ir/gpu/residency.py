"""How many threads and programs one core can hold."""

from collections.abc import Mapping

from tritonpipe.model.target import Target

_REGISTER_STEP = 8
_SCHEDULERS = 4
_SHARED_STEP = 128


def threads_with_registers(target: Target, registers: int) -> int | None:
    """How many threads with this many registers each fit on a core, if the chip's file is known.

    Each scheduler has its own part of the file, and gives registers out in steps.
    """
    if not (total := target.chip.core_registers) or not registers:
        return None
    rounded = -(-registers // _REGISTER_STEP) * _REGISTER_STEP
    group = target.triton.warp_size * _SCHEDULERS
    return total // (rounded * group) * group


def residency_limits(target: Target, metrics: Mapping[str, int]) -> dict[str, int]:
    """How many of a job's programs each resource lets a core hold, of those that are known."""
    chip, threads = target.chip, metrics["threads"]
    by_registers = threads_with_registers(target, metrics.get("registers", 0)) or (
        metrics.get("waves_per_simd", 0) * _SCHEDULERS * target.triton.warp_size
    )
    shared = metrics.get("shared_bytes", 0) + chip.reserved_shared_bytes
    supply_and_need = {
        "threads": (chip.core_threads, threads),
        "programs": (chip.core_programs, 1),
        "registers": (by_registers, threads),
        "shared memory": (chip.core_shared_bytes, -(-shared // _SHARED_STEP) * _SHARED_STEP),
        "tensor memory": (chip.tensor_memory_columns, metrics.get("tensor_memory_columns")),
    }
    limits = {name: has // need for name, (has, need) in supply_and_need.items() if has and need}
    # One program may take less than a whole core has.
    if threads > (chip.max_threads or threads):
        limits["threads"] = 0
    if chip.shared_bytes and metrics.get("shared_bytes", 0) > chip.shared_bytes:
        limits["shared memory"] = 0
    return limits


def programs_per_core(target: Target, metrics: Mapping[str, int]) -> int:
    """From a job's threads, registers and memory. 0 if it cannot be launched."""
    return min(residency_limits(target, metrics).values())
