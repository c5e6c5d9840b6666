"""triton-opt's defaults for the options of passes, which the wheel does not tell.

An option that is not here gets the value that the back end passes. That is right for those that
describe the chip, where the module or a flag names one.
"""

from tritonpipe.worker.compile.messages import PassInfo
from tritonpipe.worker.compile.passes.spelling import Call, parse_options

_DEFAULTS = {
    "convert-builtin-func-to-llvm": "ftz=true",
    "convert-proton-to-protongpu": "granularity=warp max-shared-mem-size=32768 "
    "scratch-mem-size=32768 scratch-mem-alignment=128",
    "convert-triton-amdgpu-to-llvm": "ftz=true",
    "tritonamdgpu-block-pingpong": "num-stages=2",
    "tritonamdgpu-convert-buffer-ops": "allow-buffer-atomics=true analyze-small-tensor-ofst=false",
    "tritonamdgpu-pipeline": "use_async_copy=false use_pingpong=false",
    "tritonamdgpu-schedule-loops": "num_stages=2",
    "tritongpu-F32DotTC": "emu-tf32=false",
    "tritongpu-assign-latencies": "num-stages=3",
    "tritongpu-automatic-warp-specialization": "num-stages=3",
    "tritongpu-hoist-tmem-alloc": "post-pipeline=false",
    "tritongpu-optimize-dot-operands": "hoist-layout-conversion=true",
    "tritongpu-pipeline": "num-stages=3",
}
_WITH_NO_CHIP = {
    "triton-nvidia-gpu-fence-insertion": "compute-capability=90",
    "triton-nvidia-gpu-proxy-fence-insertion": "compute-capability=90",
}


def with_defaults(call: Call, info: PassInfo | None, has_chip: bool) -> Call:
    """`info` is libtriton's, and says which options this version has."""
    table = _DEFAULTS if has_chip else _DEFAULTS | _WITH_NO_CHIP
    defaults = parse_options(table.get(call.name, ""))
    known = {name: value for name, value in defaults.items() if info and name in info.options}
    return Call(call.name, known | call.options)
