from dataclasses import dataclass

from tritonpipe.analysis import Artifact, Finding, Location, Pass, Related, Unit
from tritonpipe.ir import AxisAnalysis, ancestors, element_type, producer, shape, user_location


@dataclass(frozen=True)
class WideLoad(Pass):
    """A load of many elements."""

    name = "wide-load"
    reads = "ttir|ttgir"
    targets = ("cuda:*", "hip:*", "Ascend910B*")
    least: int = 4096

    def run(self, unit: Unit):
        (artifact,) = unit.inputs
        assert isinstance(artifact, Artifact) and isinstance(unit.definition, Location)
        for load in unit.module.walk("tt.load"):
            if shape(load.result)[0] < self.least:
                continue
            facts = {
                "artifact": [artifact.kind, artifact.outcome, artifact.failure, *artifact.metrics],
                "text": "tt.load" in artifact.text and "ir" in artifact.files,
                "target": [str(unit.target), unit.target.backend, unit.target.arch],
                "job": [unit.signature, unit.constexprs, unit.args, unit.grid],
                "options": [unit.option("num_stages"), unit.option("no_such_option")],
                "env": unit.env["TRITON_DEFAULT_FP_FUSION"],
                "contiguity": unit.module.analysis(AxisAnalysis)[load.operands[0]].contiguity,
                "around": [op.name for op in (producer(load.operands[0]), *ancestors(load))],
                "line": user_location(load).line,
            }
            finding = self.finding(
                load,
                f"a wide load of {element_type(load.result)}",
                help="load less",
                details=["it is wide"],
                data=facts,
                related=[Related(unit.definition, "the kernel")],
                cost=1,
                caret="load",
            )
            assert isinstance(finding, Finding)
            yield finding
