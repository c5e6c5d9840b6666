"""From counts of work to a time. `docs/ranking.md` explains each step."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from tritonpipe.analysis import Device

from .work import Stretch, Work

# What one core of a Hopper chip does in a cycle, as NVIDIA documents it.
_SCHEDULERS = 4
_SPECIAL_PER_CYCLE = 0.5
_SHARED_BYTES_PER_CYCLE = 128

_NEAR_PEAK = 0.7
_BUSY_ENOUGH = 0.5
"""With no unit busy for this share of the time, the time goes to waiting."""


@dataclass(frozen=True)
class Costs:
    """In cycles, unless they say otherwise. `benchmarks/ranking/fit.py` fits them to timings."""

    launch: float = 9400
    dispatch: float = 170
    """To start one program."""
    load: float = 250
    """What a wait for loads adds. It is under their latency, since ptxas starts some early."""
    copy: float = 690
    """Until a pipelined copy has arrived."""
    barrier: float = 190
    shuffle: float = 24
    arithmetic: float = 0.84
    """Instructions for each one that was counted, since the compiler fuses some."""
    indexing: float = 1.2
    dependent: float = 3.7
    """Between the instructions of one warp."""
    group_flops_per_cycle: float = 3900
    """Under the 4096 of the data sheet, since the clock drops while tensor cores work."""
    warp_flops_per_cycle: float = 4300
    """Above the true rate, since each `mma` is also paid for as an instruction."""
    request: float = 0.31
    transposed: float = 16
    l2_bytes_per_cycle: float = 48
    l2_line: float = 1.1
    written_line: float = 4.3
    atomic_byte: float = 0.047
    spilled_word: float = 11
    """For each trip of the busiest loop."""
    harmless_spill_bytes: float = 96
    """A spill this large is as likely to lie outside that loop as in it."""
    bandwidth_share: float = 0.86
    cached_bytes: float = 70e6
    """How much may pass through L2 before half of what was in it is gone."""


class Estimate(NamedTuple):
    microseconds: float
    limited_by: str


def estimate(work: Work, resident: int, spill_bytes: int, device: Device, costs: Costs) -> Estimate:
    """`resident` is how many programs a core holds at once."""
    per_core = -(-work.programs // device.cores)
    busiest = max(work.stretches, key=lambda stretch: stretch.runs * _size(stretch))
    spilled = spill_bytes / 4 * spill_bytes / (spill_bytes + costs.harmless_spill_bytes)

    # How long one program keeps each unit busy, and how long each team takes with a core to itself.
    busy = {"memory": _memory(work, resident / per_core, device, costs) / per_core}
    busy["program starts"] = costs.dispatch
    usual, longest = defaultdict[int, float](float), defaultdict[int, float](float)
    for stretch in work.stretches:
        spills = spilled * stretch.warps * costs.spilled_word if stretch is busiest else 0
        units, cycles = _one_run(stretch, spills, costs)
        for unit, each in units.items():
            busy[unit] = busy.get(unit, 0) + each * stretch.runs
        usual[stretch.team] += cycles * stretch.runs
        longest[stretch.team] += cycles * stretch.most_runs
    alone = _overlapped(_path(usual), busy["memory"], costs.dispatch)
    load = _overlapped(*busy.values())

    def wave(programs: int) -> float:
        """One program takes `alone`. With many, their waits overlap, and each adds `load`."""
        return float((alone**2 + (programs**2 - 1) * load**2) ** 0.5) if programs else 0

    full_waves, rest = divmod(per_core, resident)
    cycles = full_waves * wave(resident) + wave(rest) + _path(longest) - _path(usual)
    shares = {unit: each * per_core / cycles for unit, each in busy.items()}
    bound = "launch" if costs.launch > cycles else _bound(shares)
    return Estimate((costs.launch + cycles) / device.hertz * 1e6, bound)


def _bound(shares: dict[str, float]) -> str:
    """From the share of the time for which each unit is busy."""
    # Nothing can do better than these two, so near its peak either is the answer.
    peak = max(("memory", "tensor cores"), key=shares.__getitem__)
    busiest = peak if shares[peak] >= _NEAR_PEAK else max(shares, key=shares.__getitem__)
    return busiest if shares[busiest] >= _BUSY_ENOUGH else "latency"


def _one_run(stretch: Stretch, spills: float, costs: Costs) -> tuple[dict[str, float], float]:
    """The cycles for which each unit is busy, and the cycles from start to end."""
    issued = stretch.arithmetic * costs.arithmetic + stretch.indexing * costs.indexing + spills
    special = stretch.special / _SPECIAL_PER_CYCLE
    by_warps = stretch.warp_flops / costs.warp_flops_per_cycle
    by_groups = stretch.group_flops / costs.group_flops_per_cycle
    operands = stretch.operand_bytes / _SHARED_BYTES_PER_CYCLE
    shared = stretch.shared_bytes / _SHARED_BYTES_PER_CYCLE + spills
    shared += stretch.requests * costs.request + stretch.transposed * costs.transposed
    l2 = max(stretch.l2_bytes / costs.l2_bytes_per_cycle, stretch.l2_lines * costs.l2_line)
    l2 += stretch.written_lines * costs.written_line + stretch.atomic_bytes * costs.atomic_byte
    units = {
        "instructions": issued / _SCHEDULERS,
        "special functions": special,
        "tensor cores": by_warps + by_groups,
        "spills" if spills > (shared + operands) / 2 else "shared memory": shared + operands,
        "L2": l2,
    }

    # Each warp stays on one scheduler, so a program with few uses only part of a core.
    narrowness = max(_SCHEDULERS / stretch.warps, 1)
    in_turn = issued / stretch.warps * costs.dependent
    threads = _overlapped(
        units["instructions"], in_turn, special * narrowness, by_warps * narrowness, shared
    )
    threads += (stretch.barriers + stretch.product_waits) * costs.barrier
    threads += stretch.shuffles * costs.shuffle
    products = max(by_groups, operands)
    cycles = _overlapped(threads, products) if stretch.overlaps else threads + products
    if stretch.prefetched:
        # A trip starts its copies last, and they have `prefetched` trips in which to arrive.
        arrival = (threads if stretch.overlaps else cycles) + l2 + costs.copy
        cycles = _overlapped(cycles, arrival / stretch.prefetched)
    else:
        cycles += l2
    return units, cycles + stretch.load_waits * costs.load


def _memory(work: Work, share_in_flight: float, device: Device, costs: Costs) -> float:
    """Cycles for the whole launch. A second read finds less in L2 as more programs run at once."""
    once = work.read_bytes + work.written_bytes
    in_flight = once * min(share_in_flight, 1)
    evicted = in_flight**2 / (in_flight**2 + costs.cached_bytes**2)
    bytes_per_cycle = device.memory_bytes_per_second * costs.bandwidth_share / device.hertz
    return (once + work.reread_bytes * evicted) / bytes_per_cycle


def _overlapped(*cycles: float) -> float:
    """Work that overlaps takes as long as its longest part, and more where others come close."""
    return float(sum(part**3 for part in cycles) ** (1 / 3))


def _path(by_team: dict[int, float]) -> float:
    return by_team[0] + max((cycles for team, cycles in by_team.items() if team), default=0)


def _size(stretch: Stretch) -> float:
    return stretch.arithmetic + stretch.indexing + stretch.group_flops / 1024
