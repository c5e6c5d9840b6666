"""NVIDIA's GPUs."""

import re
from dataclasses import replace
from types import MappingProxyType

from tritonpipe.backends.contract import IrKind, Syntax
from tritonpipe.backends.gpu import LLIR, STAGES_TO_LLVM, Gpu, GpuBackend, gpu_chip
from tritonpipe.backends.triton import TritonStage
from tritonpipe.model.target import Device, Target, TritonTarget
from tritonpipe.worker.compile.messages import AssemblePtx, CompileStage, Disassemble

# By compute capability, as NVIDIA documents them.
_CHIPS = {
    "5?": Gpu("Tesla M60", 16, 48),
    "6?": Gpu("Tesla P100", 56, 48),
    "70": Gpu("Tesla V100", 80, 96),
    "72": Gpu("Xavier", 8, 96),
    "75": Gpu("Tesla T4", 40, 64),
    "80": Gpu("NVIDIA A100", 108, 163),
    "86": Gpu("NVIDIA A10", 72, 99),
    "87": Gpu("Orin", 16, 163),
    "89": Gpu("NVIDIA L40S", 142, 99),
    "90": Gpu("NVIDIA H100", 132, 227),
    "100": Gpu("NVIDIA B200", 148, 227),
    "101": Gpu("NVIDIA Thor", 20, 227),
    "103": Gpu("NVIDIA B300", 148, 227),
    "110": Gpu("NVIDIA Thor", 20, 227),
    "120": Gpu("NVIDIA GeForce RTX 5090", 170, 99),
    "121": Gpu("NVIDIA GB10", 48, 99),
    "*": Gpu("NVIDIA GPU", 80, None),
}
_TENSOR_MEMORY_COLUMNS = {"100": 512, "101": 512, "103": 512, "107": 576, "110": 512}
_CORE_THREADS = {"75": 1024} | dict.fromkeys(("86", "87", "89", "101", "110", "120", "121"), 1536)
_CORE_PROGRAMS = dict.fromkeys(("75", "86", "87"), 16) | dict.fromkeys(
    ("89", "101", "110", "120", "121"), 24
)
_LAST_MINORS = {5: 3, 6: 2, 7: 5, 8: 9, 9: 0, 10: 7, 11: 0, 12: 1}

_PTX_SYNTAX = Syntax(
    locations="directives",
    lexer="ptx",
    debug_line=r"\s*\.(loc|file)\s|\$L__(tmp|func_begin|func_end)\d+:",
    # %tid.x and the like are the hardware's.
    local_name=r"%(?:r|rd|rs|rq|f|fd|h|hh|p)\d+\b",
    before_kernel_name=r"\.visible \.entry ",
    parse_error=r"\.ptx, line (?P<line>\d+); (?:error|fatal) *: (?P<message>.+)",
)
PTX = IrKind("ptx", _PTX_SYNTAX, (".ptx",))
CUBIN = IrKind("cubin", None)
SASS = IrKind(
    "sass",
    Syntax(
        locations="directives",
        debug_line=r"\s*\.(loc|file)\s",
        local_name=r"\bU?[RP]\d+\b|\.L_x_\d+",
    ),
)


class Cuda(GpuBackend):
    name = "cuda"
    example = "cuda:90"
    opt_target = "cuda:80"
    common_targets = tuple(f"cuda:{arch}" for arch in (75, 80, 86, 89, 90, 100, 120))
    stages = STAGES_TO_LLVM | {
        "triton.ptx": TritonStage(LLIR, PTX, CompileStage),
        "triton.cubin": TritonStage(PTX, CUBIN, AssemblePtx),
    }
    views = MappingProxyType({"triton.sass": TritonStage(CUBIN, SASS, Disassemble)})
    ir_mark = r'\.target = "cuda:|\bnvidia_mma\b|\bnvptx64\b|\bptx_kernel\b'
    # Both in the SXM form. The clock is the highest that they reach.
    devices = (
        Device("H100", "cuda:90", cores=132, hertz=1.98e9, memory_bytes_per_second=3.35e12),
        Device("H200", "cuda:90", cores=132, hertz=1.98e9, memory_bytes_per_second=4.8e12),
    )
    launch_options = (
        *("maxnreg", "launch_pdl", "num_consumer_groups", "num_buffers_warp_spec"),
        "num_ldmatrixes",
    )
    recorded_options = ("maxnreg", "enable_reflect_ftz")
    option_defaults = MappingProxyType({"num_warps": 4, "num_stages": 3})
    inductor_asserts = True
    autotuner_skips_kinds = (CUBIN.name,)  # PTXASError

    def target(self, text: str) -> Target | None:
        match = re.fullmatch(r"(?:cuda:|(?:cuda:)?sm_?)([1-9][0-9]?)\.?([0-9])a?", text)
        if match is None or int(match[2]) > _LAST_MINORS.get(int(match[1]), -1):
            return None
        arch = match[1] + match[2]
        chip = gpu_chip(_CHIPS, arch, (int(match[1]), int(match[2])))
        reserved = 1024 if int(arch) >= 80 else 0
        chip = replace(
            chip,
            tensor_memory_columns=_TENSOR_MEMORY_COLUMNS.get(arch),
            max_grid=(2**31 - 1, 65535, 65535),
            max_cluster=16,
            core_threads=_CORE_THREADS.get(arch, 2048),
            core_programs=_CORE_PROGRAMS.get(arch, 32),
            # Before Volta, one program could not have all of a core's, which varies by product.
            core_shared_bytes=chip.shared_bytes + reserved
            if chip.shared_bytes and int(arch) >= 70
            else None,
            reserved_shared_bytes=reserved,
            core_registers=65536,
        )
        return Target(self.name, arch, f"cuda:{arch}", TritonTarget("cuda", int(arch), 32), chip)
