"""A suite as users write them. A test's name starts with the outcome that it must have."""

import pytest
import torch
import triton
import triton.language as tl

DEVICE = "cuda"


@triton.jit
def double(x, out, n, BLOCK: tl.constexpr):
    tl.static_assert(BLOCK <= 1024)
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + offsets, 2 * tl.load(x + offsets, mask=offsets < n), mask=offsets < n)


@triton.jit
def unmasked(out, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK), 1.0)  # out-of-bounds


@triton.jit(debug=True)
def positive(x):
    tl.device_assert(tl.load(x) > 0, "x must be positive")  # asserts


@triton.jit
def through_table(table, out):
    row = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tl.store(out + tl.program_id(0), tl.load(row + 1))


@triton.jit
def in_assembly(x):
    offsets = tl.arange(0, 32)
    values = tl.load(x + offsets)
    result = tl.inline_asm_elementwise("abs.f32 $0, $1;", "=f,f", [values], tl.float32, True, 1)
    tl.store(x + offsets, result)


def run_double(x, out, block=256):
    double[(triton.cdiv(x.numel(), block),)](x, out, x.numel(), BLOCK=block)
    return out


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int32], ids=str)
def test_passed_for_each_dtype(dtype):
    x = (100 * torch.randn(1000, device=DEVICE)).to(dtype)
    torch.testing.assert_close(run_double(x, torch.empty_like(x)), 2 * x)


def test_passed_since_a_copy_on_the_device_leaves_the_hosts_alone():
    host = torch.arange(1000.0)
    x = host.to(DEVICE)
    before = x.cpu()
    assert (host.device.type, x.device.type, before.is_cpu) == ("cpu", DEVICE, True)
    assert x.to(DEVICE) is x
    run_double(x, x)
    assert torch.equal(host, before)
    assert torch.equal(x.cpu(), 2 * host)


def test_passed_through_autograd():
    class Double(torch.autograd.Function):
        forward = backward = staticmethod(lambda _, x: run_double(x.contiguous(), x.clone()))

    host = torch.ones(1000, requires_grad=True)
    Double.apply(host.to(DEVICE)).sum().backward()
    assert host.grad.eq(2).all()


def test_passed_with_a_table_of_pointers():
    rows = [torch.full((4,), float(value), device=DEVICE) for value in (3, 5)]
    out = torch.empty(2, device=DEVICE)
    through_table[(2,)](torch.tensor([row.data_ptr() for row in rows], device=DEVICE), out)
    assert out.tolist() == [3, 5]


def test_passed_with_a_config_that_the_autotuner_skips():
    configs = [triton.Config({"BLOCK": block}) for block in (2048, 256)]
    tuned = triton.autotune(configs, key=["n"])(double)
    x = torch.randn(1000, device=DEVICE)
    out = torch.empty_like(x)
    tuned[lambda meta: (triton.cdiv(1000, meta["BLOCK"]),)](x, out, 1000)
    assert torch.equal(out, 2 * x)


def test_passed_by_expecting_a_refusal():
    x = torch.ones(1000, device=DEVICE)
    with pytest.raises(triton.CompilationError, match="power of 2"):
        run_double(x, x, block=100)


def test_passed_though_it_writes_outside():
    unmasked[(1,)](torch.empty(10, device=DEVICE), BLOCK=16)


@pytest.mark.parametrize("factor", [3, 4])
def test_failed_on_a_wrong_expectation(factor):
    x = torch.ones(1000, device=DEVICE)
    print("about to compare")
    torch.testing.assert_close(run_double(x, torch.empty_like(x)), factor * x)  # expects


def test_failed_since_what_no_kernel_wrote_is_not_zero():
    out = torch.empty(1000, device=DEVICE)
    double[(1,)](torch.zeros_like(out), out, 1000, BLOCK=256)
    assert not out.any()


def test_failed_in_the_kernel():
    positive[(1,)](torch.zeros(1, device=DEVICE))


@pytest.mark.skip(reason="not today")
def test_skipped_by_a_mark():
    raise AssertionError


@pytest.mark.xfail
def test_skipped_as_expected_to_fail():
    raise AssertionError


def test_notrun_for_its_assembly():
    x = torch.ones(32, device=DEVICE)
    try:
        in_assembly[(1,)](x)
    except Exception:
        x.abs_()
    assert x.eq(1).all()


def test_notrun_for_its_size():
    x = torch.ones(1000, device=DEVICE)
    double[(2**20,)](x, x, 1000, BLOCK=256)


def test_failed_for_want_of_a_fixture(unknown):
    raise NotImplementedError
