"""How triton-ascend 3.2.1 and later differ from 3.2.0, in what users write."""

import re
from pathlib import Path

NEWER_OPTIONS = (
    "add_auto_scheduling",
    "auto_blockify_size",
    "auto_tile_and_bind_subblock",
    "auto_vectorize_v2_max_fused_ops_num",
    "bisheng_options",
    "disable_fma",
    "disable_size_align_for_cast",
    "disable_tightly_coupled_buffer_reuse",
    "enable_auto_vectorize_v2",
    "enable_bishengir_simt_optimization",
    "enable_cce_vf_auto_sync",
    "enable_cce_vf_remove_membar",
    "enable_drop_unit_dims",
    "enable_flatten",
    "enable_mask_fallback_conversion",
    "enable_mixed_cv",
    "enable_simt_reorder_instruction",
    "enable_sync_block_lock",
    "enable_ubuf_saving",
    "enable_vf_fusion",
    "hfusion_enable_multiple_consumer_fusion",
    "mix_mode",
    "optimize_dynamic_offset",
    "prevec_max_fused_ops_num",
    "shared_mem_dynamic_size",
    "simt_stack_limit",
    "use_bytecode",
    "vf_merge_level",
)
_NEWER_MODULE = re.compile(rb"\b(extra(\.| import )cann|triton\.extension)\b")


def in_users_spelling(text: str, file: str) -> str:
    """Advice or code for 3.2.0, respelled if this file or this environment has a later release."""
    if "extra.ascend" in text and (_uses_newer_modules(Path(file)) or _has_newer_release()):
        return text.replace("extra.ascend", "extra.cann")
    return text


def _uses_newer_modules(path: Path) -> bool:
    return path.is_file() and _NEWER_MODULE.search(path.read_bytes()) is not None


def _has_newer_release() -> bool:
    from importlib.metadata import distributions

    versions = (found.version for found in distributions(name="triton-ascend"))
    return any(tuple(map(int, re.findall(r"\d+", text)[:3])) > (3, 2, 0) for text in versions)
