"""Helpers for the tests of `fix`."""

import ast
import shutil
import textwrap

from support import CASES
from tritonpipe.backends import parse_target
from tritonpipe.cli.options import Inputs
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.workspace import Workspace
from tritonpipe.fixes.proof.trials import TrialRunner
from tritonpipe.fixes.repair import Repair
from tritonpipe.model.bundle import Bundle
from tritonpipe.model.kernel import Job, Kernel
from tritonpipe.model.launch import Launch
from tritonpipe.model.location import Location
from tritonpipe.model.result import JobResult

IMPORTS = "import triton\nimport triton.language as tl\n\n\n"
NPU = "Ascend910B3"


def copied(case, folder):
    """A copy of a case that may be written to, with the files beside it."""
    shutil.copytree((CASES / case).parent, folder, dirs_exist_ok=True)
    return folder / (CASES / case).name


def runner_of(session, path, *targets, kernels=()):
    inputs = Inputs(target=targets, kernel=kernels)
    return TrialRunner(
        session, lambda overlay: inputs.pipeline([str(path)], overlay), inputs.selection()
    )


def fix(session, path, *targets, kernels=(), unsafe=False, migrate=False):
    """What the command does, on warm workers."""
    return Repair(runner_of(session, path, *targets, kernels=kernels), unsafe).run(migrate)


def rules(results):
    return {finding.rule for result in results for finding in result.findings}


def uncompiled_site(folder, text, configs=({"BLOCK": 1024},), n=2**30, grid=None):
    """The launch of `kernel` in some text, for tests of what is only read and edited."""
    path, text = str(folder / "script.py"), IMPORTS + textwrap.dedent(text).lstrip("\n")
    (folder / "script.py").write_text(text, "utf-8")
    nodes = list(ast.walk(ast.parse(text)))
    definitions = {
        node.name: {"kind": "function", "file": path, "line": node.lineno, "source": ""}
        for node in nodes
        if isinstance(node, ast.FunctionDef) and node.decorator_list
    }
    line = definitions["kernel"]["line"]
    launches = [
        node.lineno
        for node in nodes
        if isinstance(node, ast.Call) and ast.unparse(node.func).startswith("kernel[")
    ]
    bundle = Bundle(
        version=1, name="kernel", file=path, line=line, parameters=(), definitions=definitions
    )

    def result(config):
        constexprs = {name: value for name, value in config.items() if name.isupper()}
        kernel = Kernel(
            name="kernel",
            location=Location(path, line),
            declared=Location(path, min(launches, default=line)),
            bundle=bundle,
            signature={"x": "*fp32:16", "out": "*fp32:16", "n": "i32"},
            constexprs=constexprs,
            args={"n": n},
            recorded=True,
        )
        job = Job(
            kernel=kernel,
            target=parse_target(NPU),
            toolchain="",
            cell={},
            constexprs=constexprs,
            options={name: value for name, value in config.items() if name.islower()},
            launches=(Launch(grid=grid or (-(-n // config["BLOCK"]),), args={"n": n}),),
        )
        return JobResult(job=job, stages=(), findings=(), metrics={})

    return Site(Workspace(), tuple(map(result, configs)))


def edited(site, edits):
    return site.workspace.edited(edits).source(site.kernel.location.file).text
