"""Sets the kernels that tritonpipe gets with no GPU against those that `on_gpu.py` saved.

    python benchmarks/inductor/compare.py FOLDER

Use the same torch and Triton on both sides.
"""

import json
import sys
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

import tritonpipe
from tritonpipe.config.load import build_pipeline
from tritonpipe.config.pipeline import Entry

MODELS = Path(__file__).resolve().with_name("models.py")
STEPS = ("on the GPU", "with no GPU", "same text", "and types", "and configs", "and launches")


def captured(name):
    """For each function, the kernels of its configs."""
    pipeline = build_pipeline(["cuda:90"], [Entry(source=str(MODELS), argv=(name,))])
    with tritonpipe.Session() as session:
        (loaded,) = session.load(replace(pipeline, allow_writes=True)).values()
    for note in loaded.notes:
        print(name, note.message, *note.details, file=sys.stderr)
    functions = {}
    for kernel in loaded.kernels:
        functions.setdefault(kernel.location, []).append(kernel)
    return list(functions.values())


def body(source):
    """Without the name, which numbers the kernels of a graph."""
    return source.partition("(")[2].strip()


def has_types(real, kernel):
    types = {
        name: kind + (":16" if name in real["divisible"] else "")
        for name, kind in real["signature"].items()
        if kind != "constexpr"
    }
    return types == kernel.signature


def has_configs(real, kernels):
    configs = [kernel.constexprs | kernel.options for kernel in kernels]
    wanted = [*real["candidates"], real["chosen"]]
    return all(any(one.items() <= config.items() for config in configs) for one in wanted)


def has_launches(real, kernel):
    names = list(real["signature"])[: len(real["launches"][0])]

    def arguments(launch):
        tensors = {name: [one.shape, one.strides] for name, one in launch.tensors.items()}
        values = kernel.constexprs | tensors | launch.args
        return json.dumps([values[name] for name in names])

    ours = Counter()
    for launch in kernel.launches:
        ours[arguments(launch)] += launch.count
    return ours == Counter(map(json.dumps, real["launches"]))


def agreement(real, kernels):
    """How many of the steps after the counts hold, in order."""
    kernel = kernels[0]
    steps = (
        lambda: body(kernel.bundle.definitions[kernel.name]["source"]) == body(real["source"]),
        lambda: has_types(real, kernel),
        lambda: has_configs(real, kernels),
        lambda: has_launches(real, kernel),
    )
    return next((at for at, step in enumerate(steps) if not step()), len(steps))


def main(folder):
    rows = {}
    for path in sorted(Path(folder).glob("*.json")):
        real, ours = json.loads(path.read_text()), captured(path.stem)
        best = [max((agreement(one, kernels) for kernels in ours), default=0) for one in real]
        rows[path.stem] = [len(real), len(ours), *(sum(n > at for n in best) for at in range(4))]
    rows["all"] = list(map(sum, zip(*rows.values(), strict=True)))
    for name, cells in {"model": STEPS, "---": ["---"] * len(STEPS), **rows}.items():
        print("| " + " | ".join(map(str, [name, *cells])) + " |")


if __name__ == "__main__":
    main(sys.argv[1])
