import pytest
import torch
from triton.experimental import gluon
from triton.experimental.gluon import language as gl


@gluon.jit
def gather(x, out, STRIDE: gl.constexpr, LAYOUT: gl.constexpr):
    index = gl.program_id(0) * 128 + gl.arange(0, 128, layout=LAYOUT)
    gl.store(out + index, gl.load(x + index * STRIDE))


@pytest.mark.parametrize("stride", [1, 64])
def test_gather(stride):
    x, out = torch.ones(1 << 20, device="cuda"), torch.ones(1 << 14, device="cuda")
    layout = gl.BlockedLayout([1], [32], [4], [0])
    compiled = gather[(128,)](x, out, stride, layout)
    if stride == 1 and "LDG" not in compiled.asm["sass"]:
        raise RuntimeError("it loads nothing")


if __name__ == "__main__":
    print("Run me with pytest.")
