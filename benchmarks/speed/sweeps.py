"""The sweeps, as pipeline files hold them. The peers read the same files."""

from pathlib import Path


def _sweep(target, function, signature, matrix, **options):
    source = str(Path(__file__).with_name("kernels.py"))
    kernel = {"source": source, "function": function, "signature": signature, "matrix": matrix}
    return {"targets": [target], "kernels": [kernel | {"options": options}]}


def softmax(stages=8):
    signature = {"x": "*fp32:16", "out": "*fp32:16", "stride": "i32:16", "n": "i32:16"}
    matrix = {
        "BLOCK": [512, 1024, 2048, 4096],
        "num_warps": [2, 4, 8],
        "num_stages": list(range(1, stages + 1)),
    }
    return _sweep("cuda:80", "softmax", signature, matrix)


def matmul(**options):
    signature = dict.fromkeys("abc", "*fp16:16") | {"N": "i32:16", "K": "i32:16"}
    matrix = {"BM": [32, 64, 128], "BN": [64, 128], "BK": [32, 64], "num_warps": [4, 8]}
    return _sweep("cuda:80", "matmul", signature, matrix, **options)


def ascend():
    signature = {"x": "*fp32:16", "y": "*fp32:16", "out": "*fp32:16", "n": "i32:16"}
    matrix = {"BLOCK": [32 << power for power in range(8)], "SCALE": [2, 3, 4, 5, 6, 7]}
    return _sweep("Ascend910B3", "scaled_add", signature, matrix)


def ascend_matmul():
    signature = dict.fromkeys("abc", "*fp16:16") | {"N": "i32:16", "K": "i32:16"}
    matrix = {"BM": [16, 32, 64, 128], "BN": [16, 32, 64, 128], "BK": [32, 64, 128]}
    return _sweep("Ascend910B3", "matmul", signature, matrix)


def variants(pipeline):
    """Each variant's constexprs and options."""
    from itertools import product

    (kernel,) = pipeline["kernels"]
    for values in product(*kernel["matrix"].values()):
        cell = dict(zip(kernel["matrix"], values, strict=True))
        options = {name: value for name, value in cell.items() if name.islower()}
        yield {name: cell[name] for name in cell.keys() - options}, options | kernel["options"]
