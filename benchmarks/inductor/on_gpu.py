"""Runs one of the models on a GPU, and saves what Inductor launched: `on_gpu.py NAME FOLDER`."""

import json
import os
import sys
from pathlib import Path

os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"

import torch
from models import MODELS
from torch._inductor.runtime.triton_heuristics import CachingAutotuner

KERNELS = {}
stock_init, stock_run = CachingAutotuner.__init__, CachingAutotuner.run


def spelled(config):
    return config.kwargs | {"num_warps": config.num_warps, "num_stages": config.num_stages}


def init(tuner, *args, **kwargs):
    stock_init(tuner, *args, **kwargs)
    tuner.candidates = list(map(spelled, tuner.configs))


def run(tuner, *args, **kwargs):
    stock_run(tuner, *args, **kwargs)
    meta = tuner.triton_meta
    kernel = {
        "name": tuner.fn.__name__,
        "source": tuner.fn.src,
        "signature": meta["signature"],
        "divisible": [tuner.fn.arg_names[path[0]] for path in meta["configs"][0]],
        "candidates": tuner.candidates,
        "chosen": spelled(tuner.launchers[0].config),
        "launches": [],
    }
    arguments = [[arg.shape, arg.stride()] if torch.is_tensor(arg) else arg for arg in args]
    KERNELS.setdefault(id(tuner), kernel)["launches"].append(arguments)


CachingAutotuner.__init__, CachingAutotuner.run = init, run
name, folder = sys.argv[1:]
MODELS[name]()
Path(folder, f"{name}.json").write_text(json.dumps(list(KERNELS.values())))
