"""How triton-ascend 3.2.1 and later differ from 3.2.0, in what users write."""

import re
from pathlib import Path

from tritonpipe.model.failure import Failure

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

_ON_3_5 = "a triton-ascend that is based on Triton 3.5"
_FROM_3_2_1 = "triton-ascend 3.2.1 or later"
# By 3.2.0's words. Each was read from the source of the vendor's release/3.2.1 or main.
_NEEDS = {
    r"'triton\.language' has no attribute '(bitonic_merge|condition|constexpr_type|map_elementwise"
    r"|reduce_or|slice|target_info|tuple|tuple_type)'": rf"tl.\1 needs {_ON_3_5}",
    r"'tensor' object has no attribute '(gather|item|reduce_or)'": rf"`.\1()` needs {_ON_3_5}",
    **{
        rf"\b{function}\(\) got an unexpected keyword argument '({keywords})'": (
            rf"tl.{function}(\1=) needs {_ON_3_5}"
        )
        for function, keywords in {
            "cumsum": "dtype",
            "device_assert": "mask",
            "dot_scaled": "fast_math",
            "histogram": "mask",
            "make_tensor_descriptor": "padding_option",
            "ravel": "can_reorder",
            "softmax": "dim|keep_dims",
            "sum": "dtype",
        }.items()
    },
    r"node type: ListComp": f"a list comprehension needs {_ON_3_5}",
    r"has no (@triton.constexpr_function|aggregates)": rf"it has \1, and so needs {_ON_3_5}",
    r"takes no tuple arguments, and ('\w+')": rf"the tuple \1 needs {_ON_3_5}",
    r"'hf32' must be used with f32": f"hf32 with other types than fp32 needs {_FROM_3_2_1}",
    r"only support ReinterpretCastOp and scf": f"this block pointer needs {_FROM_3_2_1}",
}
# `unsupported` gives a spelling of these that every release takes, so GPU code still gets that.
_NEEDS_IN_NEWER_CODE = {
    r"chained boolean operators": f"`a and b and c`, with no parentheses, needs {_ON_3_5}",
    r"'constexpr' has no len\(\)": f"a list as an argument of a function needs {_ON_3_5}",
}

# The tests of main launch kernels on which 3.2.0's adapter says these.
_MENDED_IN_ADAPTER = re.compile(
    r"strides must not be zero|expected offsets to be non-negative|deinterleave offset"
    r"|extractSizes\.back|'memref\.subview' op operation destroyed"
    r"|unresolved materialization from \(\) to 'tensor<1x\w+>'"
)
# They also have more forms of Ascend's own assembly. Unlike a GPU's, it is in capitals.
_OWN_ASSEMBLY = re.compile(rb"""\basm *= *["']+\s*[A-Z]{2,}[ .]""")


def beyond_3_2_0(stage: str, failure: Failure, file: str) -> str:
    """Why a refusal by 3.2.0 need not hold for the user's release, or nothing if it does."""
    is_newer_code = _has(Path(file), _NEWER_MODULE)
    for words, needs in (_NEEDS | (_NEEDS_IN_NEWER_CODE if is_newer_code else {})).items():
        if said := re.search(words, failure.message):
            return said.expand(needs)
    is_mended = _MENDED_IN_ADAPTER.search(failure.message) or _has(Path(file), _OWN_ASSEMBLY)
    if stage == "ttadapter" and (is_newer_code or is_mended):
        return f"triton-ascend 3.2.0 fails on it, and a newer release may not: {failure.message}"
    return ""


def in_users_spelling(text: str, file: str) -> str:
    """Advice or code for 3.2.0, respelled if this file or this environment has a later release."""
    if "extra.ascend" in text and (_has(Path(file), _NEWER_MODULE) or _has_newer_release()):
        return text.replace("extra.ascend", "extra.cann")
    return text


def _has(path: Path, pattern: re.Pattern[bytes]) -> bool:
    return path.is_file() and pattern.search(path.read_bytes()) is not None


def _has_newer_release() -> bool:
    from importlib.metadata import distributions

    versions = (found.version for found in distributions(name="triton-ascend"))
    return any(tuple(map(int, re.findall(r"\d+", text)[:3])) > (3, 2, 0) for text in versions)
