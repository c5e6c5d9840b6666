"""Times each flagged kernel in `gpu_kernels.py` against its advised form, on a real GPU.

It needs torch and Triton, and prints the table in docs/gpu-timings.md.
"""

import gpu_kernels as kernels
import torch
import triton
from triton.runtime.errors import OutOfResources
from triton.testing import do_bench

ELEMENTS = 2**27
BLOCKS = ELEMENTS // 1024
SIDE = 4096


def random(*shape, dtype=torch.float16):
    return torch.randn(shape, dtype=dtype, device="cuda")


def launch(kernel, grid, **options):
    """A function that takes the kernel's arguments and gives a function that launches it."""
    return lambda *arguments: lambda: kernel[grid](*arguments, **options)


def measure(run, out, expected):
    """The median of many runs, measured twice, after the output has been checked."""
    out.fill_(float("nan"))
    try:
        run()
    except OutOfResources as error:
        return f"does not launch: needs {error.required}, limit {error.limit}", None
    distance = (out.double() - expected.double()).norm() / expected.double().norm()
    assert distance < 2e-3, distance
    first, second = (do_bench(run, rep=300, return_mode="median") * 1000 for _ in range(2))
    return f"{first:.1f}, {second:.1f}", (first + second) / 2


def compare(rule, case, flagged, advised, out, expected):
    (slow_text, slow), (fast_text, fast) = (measure(f, out, expected) for f in (flagged, advised))
    ratio = f"{slow / fast:.2f}x" if slow else ""
    print(f"| `{rule}` | {case} | {slow_text} | {fast_text} | {ratio} |", flush=True)


def compare_alike(rule, case, pair, arguments, out, expected, grid=(BLOCKS,)):
    flagged, advised = (launch(kernel, grid)(*arguments) for kernel in pair)
    compare(rule, case, flagged, advised, out, expected)


def masks():
    pair, n = (kernels.double_masked, kernels.double_edge_masked), ELEMENTS - 1
    for dtype in (torch.float16, torch.float32):
        x = random(n, dtype=dtype)
        out = torch.empty_like(x)
        compare_alike("unaligned-access", f"mask bound, {dtype}", pair, (x, out, n), out, x * 2)


def matmuls():
    a, b, c = random(SIDE, SIDE), random(SIDE, SIDE), random(SIDE, SIDE)
    odd = torch.nn.functional.pad(a, (0, 1))
    grid, expected = (SIDE // 128, SIDE // 256), a.double() @ b.double()

    def multiply(kernel, left, stages):
        return launch(kernel, grid, num_warps=8, num_stages=stages)(
            left, b, c, left.stride(0), SIDE
        )

    advised = multiply(kernels.matmul, a, 4)
    flagged = multiply(kernels.matmul_odd_pitch, odd, 4)
    compare("unaligned-access", "row pitch", flagged, advised, c, expected)
    flagged = multiply(kernels.matmul_deep, a, 6)
    compare("shared-memory-overflow", "6 stages", flagged, advised, c, expected)


def sums():
    width = 2**18
    x, out = random(256, width, dtype=torch.float32), random(width, dtype=torch.float32)
    flagged = launch(kernels.sum_column, (width,))(x, out, width)
    advised = launch(kernels.sum_columns, (width // 32,))(x, out, width)
    compare("discrete-access", "column sums", flagged, advised, out, x.double().sum(0))

    x, out = x.view(8192, 8192), out[:8192]
    pair, expected = (kernels.sum_row_by_element, kernels.sum_row_by_block), x.double().sum(1)
    compare_alike("scalarized-loop", "row sums", pair, (x, out, 8192), out, expected, (8192,))


def softmax():
    x = random(2048, 32768, dtype=torch.float32)
    out = torch.empty_like(x)
    flagged = launch(kernels.softmax_few_warps, (2048,), num_warps=4)(x, out)
    advised = launch(kernels.softmax_many_warps, (2048,), num_warps=16)(x, out)
    compare("register-spill", "softmax", flagged, advised, out, x.double().softmax(1))


def elementwise():
    x, out = random(ELEMENTS), random(ELEMENTS)

    pair, even, odd = (kernels.rotate_strided, kernels.rotate_split), x[::2], x[1::2]
    expected = torch.stack((even - odd, even + odd), 1).flatten()
    compare_alike("discrete-access", "even and odd", pair, (x, out), out, expected)

    pair = kernels.reverse_by_index, kernels.reverse_by_flip
    compare_alike("none", "reversed", pair, (x, out, ELEMENTS), out, x.flip(0))

    pair, expected = (kernels.sigmoid_fp64, kernels.sigmoid_fp32), (x.double() * 1.5).sigmoid()
    compare_alike("unintended-fp64", "sigmoid", pair, (x, out, 1.5), out, expected)

    pair, bias = (kernels.add_bias_i64, kernels.add_bias_i32), random(100)
    expected = x + bias[torch.arange(ELEMENTS, device="cuda") // 49 % 100]
    compare_alike("wide-index-division", "bias", pair, (x, bias, out, 49, 100), out, expected)

    pair, out = (kernels.load_twice, kernels.load_once), random(2 * ELEMENTS)
    expected = torch.cat((x * 2, x + 1))
    compare_alike("repeated-load", "two outputs", pair, (x, out, ELEMENTS), out, expected)


if __name__ == "__main__":
    print(f"{torch.cuda.get_device_name()}, Triton {triton.__version__}, torch {torch.__version__}")
    print("| Rule | Case | Flagged (µs) | Advised (µs) | Ratio |\n| --- | --- | --- | --- | --- |")
    for group in (masks, matmuls, sums, softmax, elementwise):
        group()
