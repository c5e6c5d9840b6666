"""Scores the estimate's choices against timings, and prints the tables in docs/ranking.md.

    python benchmarks/ranking/score.py FOLDER H100 TIMINGS.json [H200 TIMINGS.json ...]

FOLDER is from `measure.py`, which needs no GPU to make it.
"""

import json
import lzma
import math
import sys
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

from tritonpipe.passes.gpu.estimate.counting import count_work
from tritonpipe.passes.gpu.estimate.timing import Costs, estimate
from tritonpipe.passes.gpu.estimate.work import Work

from tritonpipe.analysis import Launch, Tensor
from tritonpipe.backends import device_named, parse_target
from tritonpipe.ir import Module
from tritonpipe.ir.gpu import programs_per_core


class Sweep(NamedTuple):
    """One kernel at one size."""

    held_out: bool
    family: str
    kernel: str
    size: str


class Config(NamedTuple):
    name: str
    work: Work
    resident: int
    spill_bytes: int

    def estimate(self, device, costs):
        return estimate(self.work, self.resident, self.spill_bytes, device, costs).microseconds


def launch_of(saved):
    """A tensor is saved as the size of an element, and then its shape."""
    args, tensors = {}, {}
    for name, value in saved["arguments"].items():
        if isinstance(value, list):
            count = math.prod(value[1:])
            tensors[name] = Tensor(f"i{value[0] * 8}", (count,), (1,), 0, name, count * value[0])
        else:
            args[name] = value
    return Launch(grid=tuple(saved["grid"]), args=args, tensors=tensors)


def counted(folder, with_held_out=True):
    """Each sweep's configs that can launch."""
    sweeps, target = defaultdict(list), parse_target("cuda:90")
    compiled = json.loads(lzma.decompress((folder / "compiled.json.xz").read_bytes()))
    for kernel, about in compiled.items():
        if about["held_out"] and not with_held_out:
            continue
        for name, variants in about["configs"].items():
            for variant in variants:
                if not (resident := programs_per_core(target, variant["metrics"])):
                    continue
                module = Module(variant["ttgir"])
                for size, launch in variant["launches"].items():
                    work = count_work(module, launch_of(launch))
                    sweeps[Sweep(about["held_out"], about["family"], kernel, size)].append(
                        Config(name, work, resident, variant["metrics"]["spill_bytes"])
                    )
    return sweeps


def timed(sweep, configs, timings):
    """Each config with its time, and the driver's count of programs to a core."""
    of_kernel = timings.get(sweep.kernel, {})
    found = ((config, of_kernel.get(config.name, {}).get(sweep.size)) for config in configs)
    return [(config, *result) for config, result in found if result]


def report(sweeps, device, timings):
    scores, agreements = defaultdict(list), []
    for sweep, configs in sweeps.items():
        if not (rows := timed(sweep, configs, timings)):
            continue
        agreements += [config.resident == resident for config, _, resident in rows]
        pairs = [(config.estimate(device, Costs()), time) for config, time, _ in rows]
        # By the estimate alone, so that the true time breaks no tie.
        times = [time for _, time in sorted(pairs, key=lambda pair: pair[0])]
        shares = [min(times) / time for time in (times[0], min(times[:5]), median(times))]
        error = median(max(guess / time, time / guess) for guess, time in pairs)
        for family in (sweep.family, "all"):
            scores[not sweep.held_out, family].append((*shares, error, sweep))
    print(f"{device.name}: occupancy is the driver's in {sum(agreements)} of {len(agreements)}")
    print("| Kernels | Sweeps | First choice | Best of five | Median config | Error | Worst |")
    for (is_fitted, family), rows in sorted(scores.items()):
        *shares, error = (geometric_mean(row[column] for row in rows) for column in range(4))
        least, *_, worst = min(rows)
        cells = [f"{'Fit' if is_fitted else 'Held out'}, {family}", len(rows)]
        cells += [*(f"{share:.1%}" for share in shares), f"{error - 1:.0%}"]
        print("", *cells, f"{least:.0%} ({worst.kernel}, {worst.size})", "", sep=" | ")


if __name__ == "__main__":
    sweeps = counted(Path(sys.argv[1]))
    for name, path in zip(sys.argv[2::2], sys.argv[3::2], strict=True):
        report(sweeps, device_named(name), json.loads(Path(path).read_text()))
