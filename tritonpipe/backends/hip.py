"""AMD's GPUs."""

import re
from dataclasses import replace
from types import MappingProxyType

from tritonpipe.backends.contract import IrKind, Syntax
from tritonpipe.backends.gpu import LLIR, STAGES_TO_LLVM, Gpu, GpuBackend, gpu_chip
from tritonpipe.backends.triton import TritonStage
from tritonpipe.model.target import Target, TritonTarget
from tritonpipe.worker.capture.messages import Runtime
from tritonpipe.worker.compile.messages import CompileStage, EmitAmdgcn

# As AMD documents them. Their shared memory is the LDS.
_CHIPS = {
    "gfx908": Gpu("AMD Instinct MI100", 120, 64),
    "gfx90a": Gpu("AMD Instinct MI210", 104, 64),
    "gfx90?": Gpu("AMD Instinct MI50", 60, 64),
    "gfx94?": Gpu("AMD Instinct MI300X", 304, 64),
    "gfx950": Gpu("AMD Instinct MI355X", 256, 160),
    "gfx10??": Gpu("AMD Radeon RX 6900 XT", 40, 64),
    "gfx11??": Gpu("AMD Radeon RX 7900 XTX", 48, 64),
    "gfx120?": Gpu("AMD Radeon RX 9070 XT", 32, 64),
    "gfx1250": Gpu("AMD GPU", 80, 320),
    "*": Gpu("AMD GPU", 80, None),
}
_MODELS = "90[024689ac]|94[012]|950|10[13][0-6]|11[057][0-4]|12[05][01]|1310"

_AMDGCN_SYNTAX = Syntax(
    locations="directives",
    lexer="amdgpu",
    comment=";",
    debug_line=r"\s*\.(loc|file|cfi_\w+)\b|\.Ltmp\d+:",
    before_kernel_name=r"\.amdhsa_kernel ",
)
AMDGCN = IrKind("amdgcn", _AMDGCN_SYNTAX, (".amdgcn",))
HSACO = IrKind("hsaco", None)


class Hip(GpuBackend):
    name = "hip"
    example = "hip:gfx942"
    common_targets = tuple(f"hip:gfx{model}" for model in ("90a", "942", "950", "1100", "1201"))
    stages = STAGES_TO_LLVM | {
        "triton.amdgcn": TritonStage(LLIR, AMDGCN, EmitAmdgcn),
        "triton.hsaco": TritonStage(AMDGCN, HSACO, CompileStage),
    }
    runtime = Runtime(torch_versions={"cuda": None, "hip": "6.4"}, marks_small_buffers=True)
    ir_mark = r'\.target = "hip:|\bamd_(mfma|wmma)\b|\bamdgcn-amd\b|\bamdgpu_kernel\b'
    launch_options = ("waves_per_eu", "matrix_instr_nonkdim", "kpack", "schedule_hint")
    recorded_options = (*launch_options, "allow_flush_denorm")
    option_defaults = MappingProxyType({"num_warps": 4, "num_stages": 2})

    def target(self, text: str) -> Target | None:
        if (match := re.fullmatch(rf"(?:hip:)?(gfx(?:{_MODELS}))", text)) is None:
            return None
        arch = match[1]
        triton = TritonTarget("hip", arch, 64 if arch.startswith("gfx9") else 32)
        chip = gpu_chip(_CHIPS, arch, (int(arch[3:-2]), int(arch[-2])))
        # As `hipModuleLaunchKernel` checks them.
        grid = (2**31 - 1, 65536, 65536)
        threads = 2560 if re.fullmatch("gfx90[^a]", arch) else 2048
        # RDNA's core is a pair of compute units, and one program can use half of its LDS.
        is_rdna = triton.warp_size == 32 and arch != "gfx1250"
        lds = chip.shared_bytes and chip.shared_bytes * (2 if is_rdna else 1)
        chip = replace(
            chip,
            max_grid=grid,
            max_grid_threads=2**32 - 1,
            core_threads=threads,
            core_shared_bytes=lds,
        )
        return Target(self.name, arch, f"hip:{arch}", triton, chip)
