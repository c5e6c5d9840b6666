"""Launches for which the HIVM and the ttir cannot simply be compared, and look-alikes."""

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def locked_count(lock, count):
    while tl.atomic_cas(lock, 0, 1) == 1:  # spins
        pass
    tl.store(count, tl.load(count) + 1)
    tl.atomic_xchg(lock, 0)


def test_lock():
    lock, count = (torch.zeros(1, dtype=torch.int32, device="cuda") for _ in range(2))
    locked_count[(4,)](lock, count)
    assert count == 4


@triton.jit
def count_up(out, limit):
    count = 0
    while count * count < limit:
        count += 1
    tl.store(out, count)


def test_long_loop():
    out = torch.zeros(1, dtype=torch.int32, device="cuda")
    count_up[(2,)](out, 2000**2)
    assert out == 2000


@triton.jit
def split_k(a, b, out, K, M):
    i = tl.arange(0, 32)
    total = tl.zeros((32, 32), tl.float32)
    for k in range(0, K, 32):
        left = tl.load(a + i[:, None] * K + k + i[None, :])
        total += tl.dot(left, tl.load(b + (k + i[:, None]) * 32 + i[None, :]))
    tl.atomic_add(out + i[:, None] * 32 + i[None, :], total, (i[:, None] < M) & (i[None, :] < M))


def test_masked_atomic_add_of_a_dot_loop():
    a, b = torch.ones(32, 64, device="cuda").half(), torch.ones(64, 32, device="cuda").half()
    out = torch.zeros(32, 32, device="cuda")
    split_k[(1,)](a, b, out, 64, 32)
    assert (out == 64).all()


@triton.jit
def divide(x, y, out):
    i = tl.arange(0, 64)
    tl.store(out + i, tl.load(x + i) // tl.load(y + i))


def test_division_by_zero():
    x = torch.full((64,), 5, dtype=torch.int32, device="cuda")
    y = (torch.arange(64, device="cuda") >= 48).int()
    divide[(1,)](x, y, torch.empty_like(x))


@triton.jit
def dropout(x, out, seed):
    i = tl.arange(0, 128)
    kept = tl.rand(seed, i) > 0.5
    tl.store(out + i, tl.where(kept, tl.load(x + i) * 2, tl.randn(seed, i)))


def test_dropout():
    x, out = torch.ones(128, device="cuda"), torch.empty(128, device="cuda")
    dropout[(1,)](x, out, 123)
    assert 40 < (out == 2).sum() < 88


@triton.jit
def draw_one(out, seed):
    i = tl.program_id(0)
    tl.store(out + i, tl.rand(seed, i))


def test_one_random_number_for_each_program():
    out = torch.empty(8, device="cuda")
    draw_one[(8,)](out, 123)
    assert len(out.unique()) == 8


@triton.jit
def scale_random(out, seed):
    i = tl.arange(0, 8)
    bits = tl.randint(seed, i).to(tl.uint32, bitcast=True)
    tl.store(out + i, tl.umulhi(bits, 10).to(tl.int32))  # scales


def test_a_fault_beside_random_numbers():
    scale_random[(1,)](torch.empty(8, dtype=torch.int32, device="cuda"), 123)


@triton.jit
def tangent(x):
    i = tl.arange(0, 8)
    tl.store(x + i, libdevice.tanh(tl.load(x + i)))


def test_libdevice():
    x = torch.ones(8, device="cuda")
    tangent[(1,)](x)
    torch.testing.assert_close(x, torch.ones_like(x).tanh())
