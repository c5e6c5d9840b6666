"""An attention kernel whose IR grows with `COPIES`, for `analysis_scaling.py`.

Its i64 positions, paged keys, strided scale and unaligned values give each copy findings, so
reporting is timed too.
"""

import triton
import triton.language as tl


@triton.jit
def attention(q, k, v, pages, scales, out, length, step, COPIES: tl.constexpr, B: tl.constexpr):
    lanes = tl.arange(0, B)
    rows = tl.program_id(0).to(tl.int64) * B + lanes
    tile = lanes[:, None] * B + lanes[None, :]
    for head in tl.static_range(COPIES):
        query = tl.load(q + head * B * B + tile)
        top = tl.full((B,), -1e30, tl.float32)
        total = tl.zeros((B,), tl.float32)
        result = tl.zeros((B, B), tl.float32)
        for start in range(0, length, B):
            page = tl.load(pages + start + lanes)
            key = tl.load(k + page[:, None] * B + lanes[None, :])
            scores = tl.dot(query, tl.trans(key)) * tl.load(scales + lanes * step)[None, :]
            scores = tl.where((rows >= start)[:, None], scores, -1e30)
            new_top = tl.maximum(top, tl.max(scores, 1))
            weights = tl.exp(scores - new_top[:, None])
            decay = tl.exp(top - new_top)
            total = total * decay + tl.sum(weights, 1)
            values = tl.load(v + start * B + tile)
            result = result * decay[:, None] + tl.dot(weights.to(tl.float16), values)
            top = new_top
        tl.store(out + head * B * B + tile, result / total[:, None])
