"""Records on an NVIDIA GPU the results that the emulator's tests compare with.

    python benchmarks/gpu_emulator.py FOLDER

Writes `gpu_results.npz`, which belongs in tests/cases/emulator, and the ttir that ran. It needs
torch, Triton and ml_dtypes, but not tritonpipe.
"""

import inspect
import json
import multiprocessing
import re
import sys
from pathlib import Path

import numpy as np
import triton

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/cases/emulator"))
import gpu_kernels
import gpu_launches


def overloads():
    """Every function of libdevice with each of its signatures, as `libdevice_case` takes them."""
    for definition in inspect.getsource(gpu_kernels.libdevice).split("\ndef ")[1:]:
        pattern = r'\(((?:\s*core\.dtype\("\w+"\),?\s*)+)\):\s*\("__nv_\w+", core\.dtype\("(\w+)"'
        for operands, result in re.findall(pattern, definition):
            types = "-".join([*re.findall(r'"(\w+)"', operands), result]).replace("fp", "float")
            yield f"{definition.partition('(')[0]}-{types}"


def record(job):
    """Returns the launch's ttir, and the bytes of each array that it changed."""
    import torch

    name, case = job
    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))

    def on_device(array):
        octets = torch.from_numpy(array.reshape(-1).view(np.uint8).copy())
        return octets.cuda().view(getattr(torch, array.dtype.name))

    given = [on_device(value) if isinstance(value, np.ndarray) else value for value in case.values]
    try:
        compiled = getattr(gpu_kernels, case.function)[case.grid](*given, **case.constexprs)
    except Exception as error:
        print(f"{name} does not run: {str(error)[-200:]}", flush=True)
        return None, {}
    changed = {}
    for position, (before, after) in enumerate(zip(case.values, given, strict=True)):
        if isinstance(before, np.ndarray):
            octets = after.view(torch.uint8).cpu().numpy()
            if octets.tobytes() != before.tobytes():
                changed[f"{name}:{position}"] = octets
    return compiled.asm["ttir"], changed


def main(folder):
    import torch

    cases = gpu_launches.cases()
    cases |= {f"libdevice-{name}": gpu_launches.libdevice_case(name) for name in overloads()}
    with multiprocessing.get_context("spawn").Pool(12) as pool:
        recorded = dict(zip(cases, pool.map(record, cases.items(), chunksize=4), strict=True))
    arrays = {key: octets for _, changed in recorded.values() for key, octets in changed.items()}
    np.savez_compressed(folder / gpu_launches.RECORDING.name, **arrays)
    (folder / "ttir.json").write_text(json.dumps({name: ir for name, (ir, _) in recorded.items()}))
    print(f"{len(cases)} launches on {torch.cuda.get_device_name()}, Triton {triton.__version__}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
