"""How many threads and programs one core can hold."""

from collections.abc import Mapping

from tritonpipe.model.target import Target

_REGISTER_STEP = 8
_SCHEDULERS = 4
_MAX_PROGRAMS_PER_CORE = 32


def threads_with_registers(target: Target, registers: int) -> int | None:
    """How many threads with this many registers each fit on a core, if the chip's file is known.

    Each scheduler has its own part of the file, and gives registers out in steps.
    """
    if not (total := target.chip.core_registers) or not registers:
        return None
    rounded = -(-registers // _REGISTER_STEP) * _REGISTER_STEP
    group = target.triton.warp_size * _SCHEDULERS
    return total // (rounded * group) * group


def programs_per_core(target: Target, metrics: Mapping[str, int]) -> int:
    """An upper bound, from a job's threads, registers and shared memory."""
    chip = target.chip
    threads = (chip.core_threads, threads_with_registers(target, metrics.get("registers", 0)))
    bounds = [most // metrics["threads"] for most in threads if most]
    if chip.shared_bytes and metrics.get("shared_bytes"):
        # A core has 1 KiB more than one program may use.
        bounds.append((chip.shared_bytes + 1024) // metrics["shared_bytes"])
    return min([_MAX_PROGRAMS_PER_CORE, *bounds])
