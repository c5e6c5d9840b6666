"""Only calls Ascend's compilers, in turn: `python peer_ascend.py SWEEP.json BISHENGIR_COMPILE`."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import kernels
from sweeps import variants
from triton._C.libtriton import ir
from triton.backends.ascend.compiler import AscendAttrsDescriptor
from triton.backends.compiler import GPUTarget
from triton.compiler.compiler import ASTSource, make_backend

# triton-ascend's own flags, and those without which there is no HIVM to read.
FLAGS = [
    "--enable-auto-multi-buffer=true",
    "--enable-auto-bind-sub-block=true",
    "--enable-debug-info=true",
    "--enable-hfusion-compile=true",
    "--enable-hivm-compile=true",
    "--enable-triton-kernel-compile=true",
    "--save-temps=.",
    "--enable-memory-display",
    "--mlir-print-ir-before=convert-hivm-to-std",
    "--mlir-print-ir-tree-dir=dump",
    "--mlir-print-debuginfo",
]

pipeline = json.loads(Path(sys.argv[1]).read_text())
(kernel,), (chip,) = pipeline["kernels"], pipeline["targets"]
backend = make_backend(GPUTarget("npu", chip, 0))
types = {name: kind.removesuffix(":16") for name, kind in kernel["signature"].items()}
divisible = AscendAttrsDescriptor.from_hints(dict.fromkeys(range(len(types)), 16))

for constexprs, given in variants(pipeline):
    options = backend.parse_options(given)
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    source = ASTSource(getattr(kernels, kernel["function"]), types, constexprs, divisible)
    codegen = backend.get_codegen_implementation()
    module = source.make_ir(options, codegen, backend.get_module_map(), context)
    stages, metadata = {}, {"hash": "0", "target": backend.target, **vars(options)}
    backend.add_stages(stages, options)
    ttadapter = stages["ttadapter"](stages["ttir"](module, metadata), metadata)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.mlir").write_text(ttadapter)
        command = [sys.argv[2], "k.mlir", f"--target={chip}", *FLAGS, "-o", "k.o"]
        # Without CANN it exits with 1, once it has written the HIVM.
        subprocess.run(command, cwd=folder, capture_output=True)
        assert Path(folder, "module.hivm.opt.mlir").exists()
