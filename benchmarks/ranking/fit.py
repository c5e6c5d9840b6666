"""Fits the model's `Costs` to the kernels that are not held out, and prints them. It needs scipy.

python benchmarks/ranking/fit.py FOLDER H100 TIMINGS.json
"""

import dataclasses
import json
import sys
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares
from score import Costs, counted, device_named, timed

START = np.log(dataclasses.astuple(Costs()))
ABSOLUTE_WEIGHT = 0.3
"""Of a sweep's error as a whole. Its errors between configs, which decide the order, have 1."""
PULL_TO_START = 0.08


def errors(logarithms, sweeps, device):
    costs = Costs(*map(float, np.exp(logarithms)))
    parts = [PULL_TO_START * (logarithms - START)]
    for rows in sweeps:
        times = np.array([time for _, time, _ in rows])
        guesses = np.array([config.estimate(device, costs) for config, _, _ in rows])
        # A config matters as far as it is fast, or is thought to be.
        weights = np.maximum(times.min() / times, guesses.min() / guesses) ** 2
        weights /= weights.sum()
        error = np.log(guesses / times)
        mean = weights @ error
        parts += [np.sqrt(weights) * (error - mean), [ABSOLUTE_WEIGHT * mean]]
    return np.concatenate(parts)


def fit(counts, device, timings):
    sweeps = [
        timed(sweep, configs, timings) for sweep, configs in counts.items() if not sweep.held_out
    ]
    best = least_squares(errors, START, args=(sweeps, device), diff_step=1e-3, max_nfev=8)
    for field, value in zip(dataclasses.fields(Costs), np.exp(best.x), strict=True):
        print(f"{field.name}: {value:.2g}")


if __name__ == "__main__":
    folder, name, path = sys.argv[1:]
    counts = counted(Path(folder), with_held_out=False)
    fit(counts, device_named(name), json.loads(Path(path).read_text()))
