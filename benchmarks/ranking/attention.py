"""Attention, forward and backward. Tensors are heads x tokens x D."""

import triton
import triton.language as tl
from sweep import product, rand, rand32, sweep

SIZES = [(64, 4096), (256, 512), (8, 2048)]
OTHER_SIZES = [(32, 8192), (128, 1024), (12, 1536)]


def tiles(BM=(32, 64, 128), BN=(32, 64, 128), num_stages=(1, 2, 3)):
    return product(BM=BM, BN=BN, num_warps=(4, 8), num_stages=num_stages)


def heads(H, N, D, count):
    return (rand(H, N, D) for _ in range(count))


def blocks(H, N, block="BM"):
    return lambda config: (N // config[block], H)


@triton.jit
def rows(first, N, COUNT: tl.constexpr, D: tl.constexpr):
    return (tl.program_id(1) * N + first + tl.arange(0, COUNT)[:, None]) * D + tl.arange(0, D)


@triton.jit
def start_softmax(BM: tl.constexpr, D: tl.constexpr):
    return (
        tl.full((BM,), -1e30, tl.float32),
        tl.zeros((BM,), tl.float32),
        tl.zeros((BM, D), tl.float32),
    )


@triton.jit
def accumulate(scores, values, peak, total, acc):
    new_peak = tl.maximum(peak, tl.max(scores, 1))
    weights, fade = tl.exp2(scores - new_peak[:, None]), tl.exp2(peak - new_peak)
    acc = tl.dot(weights.to(tl.float16), values, acc * fade[:, None])
    return new_peak, total * fade + tl.sum(weights, 1), acc


@triton.jit
def flash(
    q, k, v, out, N, D: tl.constexpr, CAUSAL: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr
):
    top = tl.program_id(0) * BM
    query = tl.load(q + rows(top, N, BM, D))
    peak, total, acc = start_softmax(BM, D)
    for left in range(0, top + BM if CAUSAL else N, BN):
        scores = tl.dot(query, tl.load(k + rows(left, N, BN, D)).T) * 0.125
        if CAUSAL:
            seen = top + tl.arange(0, BM)[:, None] >= left + tl.arange(0, BN)
            scores = tl.where(seen, scores, -1e30)
        peak, total, acc = accumulate(scores, tl.load(v + rows(left, N, BN, D)), peak, total, acc)
    tl.store(out + rows(top, N, BM, D), acc / total[:, None])


@sweep(flash, tiles((16, 64, 128, 256), num_stages=(1, 2, 4)), SIZES)
def flash_64(H, N):
    return (*heads(H, N, 64, 4), N, 64, False), blocks(H, N)


@sweep(flash, tiles(), SIZES)
def flash_causal_128(H, N):
    return (*heads(H, N, 128, 4), N, 128, True), blocks(H, N)


@triton.jit
def keys_backward(
    q, k, v, do, dv, out, lse, delta, N, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr
):
    own = rows(tl.program_id(0) * BN, N, BN, D)
    key, value = tl.load(k + own), tl.load(v + own)
    dkey, dvalue = tl.zeros((BN, D), tl.float32), tl.zeros((BN, D), tl.float32)
    for top in range(0, N, BM):
        query, grad = tl.load(q + rows(top, N, BM, D)), tl.load(do + rows(top, N, BM, D))
        token = tl.program_id(1) * N + top + tl.arange(0, BM)
        weights = tl.exp2(tl.dot(key, query.T) * 0.02 - tl.load(lse + token))
        dvalue = tl.dot(weights.to(tl.float16), grad, dvalue)
        dscores = weights * (tl.dot(value, grad.T) - tl.load(delta + token))
        dkey = tl.dot(dscores.to(tl.float16), query, dkey)
    tl.store(dv + own, dvalue)
    tl.store(out + own, dkey)


@sweep(keys_backward, tiles(), SIZES)
def backward_keys(H, N):
    return (*heads(H, N, 64, 6), rand32(H, N), rand32(H, N), N, 64), blocks(H, N, "BN")


@triton.jit
def decode(q, k, v, out, N, D: tl.constexpr, BN: tl.constexpr):
    query = tl.load(q + rows(0, 16, 16, D))
    peak, total, acc = start_softmax(16, D)
    for left in range(0, N, BN):
        scores = tl.dot(query, tl.load(k + rows(left, N, BN, D)).T) * 0.125
        peak, total, acc = accumulate(scores, tl.load(v + rows(left, N, BN, D)), peak, total, acc)
    tl.store(out + rows(0, 16, 16, D), acc / total[:, None])


@sweep(
    decode,
    product(BN=(16, 32, 64, 128), num_warps=(1, 2, 4, 8), num_stages=(1, 2, 4)),
    [(64, 8192), (512, 2048), (2048, 256)],
)
def grouped_decode(H, N):
    return (rand(H, 16, 128), *heads(H, N, 128, 2), rand(H, 16, 128), N, 128), lambda _: (1, H)


@triton.jit
def windowed(q, k, v, out, N, window, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    top = tl.program_id(0) * BM
    query = tl.load(q + rows(top, N, BM, D))
    peak, total, acc = start_softmax(BM, D)
    for left in range(max(top - window, 0) // BN * BN, top + BM, BN):
        scores = tl.dot(query, tl.load(k + rows(left, N, BN, D)).T)
        capped = 60 * tl.sigmoid(scores * 0.008) - 30
        distance = top + tl.arange(0, BM)[:, None] - left - tl.arange(0, BN)
        scores = tl.where((distance >= 0) & (distance < window), capped, -1e30)
        peak, total, acc = accumulate(scores, tl.load(v + rows(left, N, BN, D)), peak, total, acc)
    tl.store(out + rows(top, N, BM, D), acc / total[:, None])


@sweep(windowed, tiles(), OTHER_SIZES, held_out=True)
def sliding_window(H, N):
    return (*heads(H, N, 64, 4), N, 512, 64), blocks(H, N)


@triton.jit
def queries_backward(
    q, k, v, do, out, lse, delta, N, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr
):
    top = tl.program_id(0) * BM
    query, grad = tl.load(q + rows(top, N, BM, D)), tl.load(do + rows(top, N, BM, D))
    token = tl.program_id(1) * N + top + tl.arange(0, BM)[:, None]
    shift, mean = tl.load(lse + token), tl.load(delta + token)
    acc = tl.zeros((BM, D), tl.float32)
    for left in range(0, N, BN):
        key, value = tl.load(k + rows(left, N, BN, D)), tl.load(v + rows(left, N, BN, D))
        dscores = tl.exp2(tl.dot(query, key.T) * 0.02 - shift) * (tl.dot(grad, value.T) - mean)
        acc = tl.dot(dscores.to(tl.float16), key, acc)
    tl.store(out + rows(top, N, BM, D), acc)


@sweep(queries_backward, tiles(), [(16, 4096), *OTHER_SIZES[1:]], held_out=True)
def backward_queries(H, N):
    return (*heads(H, N, 128, 5), rand32(H, N), rand32(H, N), N, 128), blocks(H, N)


@triton.jit
def biased(q, k, v, out, bias, N, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    head, top = tl.program_id(1) * N, tl.program_id(0) * BM
    keys = tl.make_tensor_descriptor(k + head * D, [N, D], [D, 1], [BN, D])
    values = tl.make_tensor_descriptor(v + head * D, [N, D], [D, 1], [BN, D])
    biases = tl.make_tensor_descriptor(bias, [N, N], [N, 1], [BM, BN])
    query = tl.load(q + rows(top, N, BM, D))
    peak, total, acc = start_softmax(BM, D)
    for left in range(0, N, BN):
        scores = tl.dot(query, keys.load([left, 0]).T) * 0.125 + biases.load([top, left])
        peak, total, acc = accumulate(scores, values.load([left, 0]), peak, total, acc)
    tl.store(out + rows(top, N, BM, D), acc / total[:, None])


@sweep(biased, tiles(), [(32, 2048), *OTHER_SIZES[1:]], held_out=True)
def bias_tma(H, N):
    return (*heads(H, N, 128, 4), rand(N, N), N, 128), blocks(H, N)


@triton.jit
def chunked(q, k, v, out, N, D: tl.constexpr, BM: tl.constexpr, BV: tl.constexpr):
    token = tl.arange(0, BM)
    state = tl.zeros((D, BV), tl.float32)
    for top in range(0, N, BM):
        query, key = tl.load(q + rows(top, N, BM, D)), tl.load(k + rows(top, N, BM, D))
        part = (tl.program_id(1) * N + top + token[:, None]) * D
        part += tl.program_id(0) * BV + tl.arange(0, BV)
        value = tl.load(v + part)
        scores = tl.where(token[:, None] >= token, tl.dot(query, key.T), 0.0)
        result = tl.dot(scores.to(tl.float16), value, tl.dot(query, state.to(tl.float16)))
        tl.store(out + part, result * 0.01)
        state = tl.dot(key.T, value, state)


@sweep(
    chunked,
    product(BM=(16, 32, 64), BV=(32, 64, 128), num_warps=(4, 8), num_stages=(1, 2, 3)),
    OTHER_SIZES,
    held_out=True,
)
def linear_attention(H, N):
    return (*heads(H, N, 128, 4), N, 128), blocks(H, 128, "BV")
