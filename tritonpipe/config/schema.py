"""The keys of a pipeline file. Validation and the JSON Schema both come from these classes."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from tritonpipe.backends import budgeted_metrics, devices, either, example_targets, torch_devices
from tritonpipe.config.pipeline import FailOn
from tritonpipe.model.finding import Severity

FORMAT_VERSION = 1

Word = str | int | float | bool
Seconds = Annotated[float, Meta(gt=0, description="Seconds that a stage may take.")]
Mebibytes = Annotated[int, Meta(gt=0, description="MiB of memory that a stage may take.")]
Variables = Annotated[dict[str, Word], Meta(description="Environment variables for compilers.")]
TargetPatterns = Annotated[
    list[str], Meta(description="Only these targets: names, globs, or back ends.")
]


def _doc(text: str) -> Meta:
    return Meta(description=text)


class _Section(Struct, forbid_unknown_fields=True, rename="kebab", kw_only=True):
    pass


Count = Annotated[int, Meta(ge=0)]


class TensorSection(_Section):
    """What a pointer points to. Sizes count elements."""

    shape: list[Count]
    strides: Annotated[list[Count], _doc("By default, those of a contiguous tensor.")] = []
    offset: Annotated[Count, _doc("Where it starts in its storage.")] = 0
    storage: Annotated[str, _doc("Tensors with the same name here share an allocation.")] = ""
    storage_bytes: Annotated[Count, _doc("By default, just enough for its tensors.")] = 0
    dtype: Annotated[str, _doc("By default, the signature's.")] = ""


class _LaunchKeys(_Section):
    args: Annotated[dict[str, Any], _doc("Run-time values.")] = {}
    tensors: Annotated[
        dict[str, TensorSection | list[Count]], _doc("For each pointer, its tensor or a shape.")
    ] = {}
    grid: Annotated[list[int | str], _doc("Arithmetic over args and constexprs, by axis.")] = []


class LaunchSection(_LaunchKeys):
    """One launch. What it leaves out is as in the kernel's entry."""

    args: Annotated[dict[str, int | float | bool], _doc("Its scalar arguments.")] = {}
    site: Annotated[str, _doc("The line that makes it, as FILE:LINE.")] = ""
    count: Annotated[int, Meta(gt=0, description="How many times it is made.")] = 1


class TimingSection(_Section):
    """What an autotuner does about the tensors that its timing runs change."""

    restores: Annotated[list[str], _doc("Its reset_to_zero and restore_value.")] = []
    has_hooks: Annotated[bool, _doc("Whether it has a pre_hook or a post_hook.")] = False


class KernelKeys(_LaunchKeys):
    """How to compile a kernel."""

    name: Annotated[str, _doc("The jobs' name. By default, the function's.")] = ""
    signature: Annotated[
        dict[str, Any], _doc('Types by argument, such as "*fp32:16". ":1" means equal to 1.')
    ] = {}
    constexprs: Annotated[dict[str, Any], _doc("Compile-time values.")] = {}
    options: Annotated[dict[str, Any], _doc("The back end's options, such as num_warps.")] = {}
    launches: Annotated[list[LaunchSection], _doc("Its launches, if it has several.")] = []
    omitted_launches: Annotated[Count, _doc("How many more a capture saw.")] = 0
    autotune_groups: Annotated[
        list[str], _doc("Entries of one kernel that share a name here are an autotuner's configs.")
    ] = []
    autotune_timing: Annotated[TimingSection | None, _doc("Set if an autotuner times it.")] = None
    generated_from: Annotated[
        list[str] | None, _doc("If torch.compile wrote it, the model's lines, as FILE:LINE.")
    ] = None
    matrix: Annotated[dict[str, list[Any]], _doc("Constexprs and options to sweep.")] = {}
    exclude: Annotated[list[dict[str, Any]], _doc("Cells of the matrix to leave out.")] = []
    ir: Annotated[dict[str, str], _doc("Files that stand in for stages' outputs, by stage.")] = {}
    env: Variables = {}
    targets: TargetPatterns = []


class KernelSection(KernelKeys, kw_only=True):
    """Where a kernel is, and how to compile it."""

    source: Annotated[str, _doc("A Python file, a capture, an IR file or a folder.")]
    function: Annotated[str, _doc("The @triton.jit function. Without it, a script is run.")] = ""
    argv: Annotated[list[Word], _doc("A script's arguments.")] = []


class StageSection(_Section):
    """A stage, or changes to an inherited one. null drops an inherited stage."""

    uses: Annotated[str, _doc("A compiler's stage, a pass's name, or a pass's file.")] = ""
    run: Annotated[list[Word], _doc("A command, with {input} and {output}. No shell.")] = []
    passes: Annotated[list[str], _doc("MLIR passes to run, spelled as for `opt`.")] = []
    edits: Annotated[list[dict[str, Any]], _doc("Changes to the back end's passes.")] = []
    needs: Annotated[list[str], _doc("The stages whose output it reads.")] = []
    settings: Annotated[dict[str, Any], _doc("Options, or flags.")] = field(
        name="with", default_factory=dict
    )
    produces: Annotated[str, _doc("The kind of IR that a command or a pass list makes.")] = ""
    targets: TargetPatterns = []
    timeout: Seconds | None = None
    memory: Mebibytes | None = None


class RulesSection(_Section):
    """Which findings are reported, and with which severity."""

    select: list[str] = []
    ignore: list[str] = []
    severity: dict[str, Severity] = {}


class PipelineFile(_Section):
    """A tritonpipe pipeline."""

    version: Annotated[int, _doc("The format's version, which is 1.")] = FORMAT_VERSION
    extends: Annotated[list[str], _doc("A back end's name, or another pipeline's path.")] = []
    targets: Annotated[list[str], _doc(f"Such as {either(example_targets())}.")] = []
    device: Annotated[str, _doc(f"Estimate times on an {either(devices())}.")] = ""
    toolchains: Annotated[
        list[str], _doc("Requirements such as triton==3.6.0, interpreters, or programs.")
    ] = []
    cann: Annotated[list[str | float], _doc("The CANN releases whose compilers to use.")] = []
    torch_device: Annotated[str, _doc(f"What scripts see: {either(torch_devices())}.")] = ""
    kernels: list[KernelSection | str] = []
    stages: dict[str, StageSection | None] = {}
    rules: RulesSection = field(default_factory=RulesSection)
    budgets: Annotated[
        dict[str, list[int | float | str]],
        _doc("The most that a job may use, or its growth, as +10%."),
    ] = {}
    env: Variables = {}
    timeout: Seconds | None = None
    memory: Mebibytes | None = None
    max_jobs: Annotated[int, Meta(gt=0)] | None = None
    fail_on: FailOn | None = None


def json_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(PipelineFile)
    for section in schema["$defs"].values():
        section["properties"] = {
            name: _or_single(member) for name, member in section["properties"].items()
        }
    budgets = schema["$defs"]["PipelineFile"]["properties"]["budgets"]
    budgets["propertyNames"] = {"enum": budgeted_metrics()}
    schema["$defs"]["PipelineFile"]["patternProperties"] = {"^x-": {}}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _or_single(schema: dict[str, Any]) -> dict[str, Any]:
    """A single value may stand where a list goes."""
    if isinstance(values := schema.get("additionalProperties"), dict):
        return schema | {"additionalProperties": _or_single(values)}
    if schema.get("type") != "array":
        return schema
    about = {"description": schema["description"]} if "description" in schema else {}
    items = schema.get("items", {})
    return about | {"anyOf": [{"type": "array", "items": items}, items]}
