"""What only a GPU build of torch decides while it traces, and that changes Inductor's kernels."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch._prims_common import suggest_memory_format

aten = torch.ops.aten
_LIBRARY = torch.library.Library("aten", "IMPL")
_HALVES = (torch.float16, torch.bfloat16)
_LARGEST_FLASH_HEAD = 256
_ALIGNMENT_BYTES = 16


def install() -> None:
    attention = aten.scaled_dot_product_attention.default
    attention.py_impl(torch._C.DispatchKey.AutogradCUDA)(_attention)
    if not torch.backends.cuda.is_built():
        # With no CUDA kernel, autograd takes this apart instead of using its own derivative.
        _LIBRARY.impl("_fused_rms_norm", lambda *_: NotImplemented, "CUDA", with_keyset=True)
    torch._C._select_conv_backend = lambda *_, **__: None
    torch._C._conv_determine_backend_memory_format = _convolution_layout


def _attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    """A GPU has fused kernels for most cases. Without them Inductor would generate a softmax."""
    inputs = (query, key, value)
    fuses = query.dtype in (*_HALVES, torch.float32) and all(map(_suits_fused_kernels, inputs))
    is_flash = query.dtype in _HALVES and attn_mask is None
    is_flash = is_flash and query.size(-1) == value.size(-1) <= _LARGEST_FLASH_HEAD
    if fuses and is_flash and torch.backends.cuda.flash_sdp_enabled():
        flash = aten._scaled_dot_product_flash_attention
        return flash(*inputs, dropout_p, is_causal, scale=scale)[0]
    if attn_mask is not None and attn_mask.dtype == torch.bool:
        attn_mask = torch.where(attn_mask, query.new_zeros(()), query.new_full((), -math.inf))
    if fuses and key.size(1) == query.size(1) and torch.backends.cuda.mem_efficient_sdp_enabled():
        bias = None if attn_mask is None else attn_mask.expand(*query.shape[:3], key.size(2))
        trains = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in inputs)
        efficient = aten._scaled_dot_product_efficient_attention
        return efficient(*inputs, bias, trains, dropout_p, is_causal, scale=scale)[0]
    return aten._scaled_dot_product_attention_math(
        *inputs, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
    )[0]


def _suits_fused_kernels(tensor: Any) -> bool:
    row_bytes = tensor.size(-1) * tensor.element_size()
    return bool(tensor.dim() == 4 and tensor.stride(-1) == 1 and row_bytes % _ALIGNMENT_BYTES == 0)


def _convolution_layout(tensor: Any, weight: Any, _: Any) -> Any:
    """cuDNN puts the channels last if either operand has them there."""
    layouts = {suggest_memory_format(tensor), suggest_memory_format(weight)}
    return next(iter(layouts - {torch.contiguous_format}), torch.contiguous_format)
