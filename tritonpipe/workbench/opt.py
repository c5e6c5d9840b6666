"""Runs named passes on a module, as triton-opt does."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from tritonpipe.backends import backend_of, ir_kinds, parse_target
from tritonpipe.backends.triton import MLIR
from tritonpipe.execution.findings import failure_help
from tritonpipe.execution.session import Session
from tritonpipe.graph.action import Action
from tritonpipe.graph.binding import pass_action
from tritonpipe.graph.plan import Options, PlannedJob, Route
from tritonpipe.model.errors import InputError, TritonpipeError
from tritonpipe.model.failure import Failure
from tritonpipe.model.finding import Finding, Severity
from tritonpipe.model.kernel import Job, Kernel
from tritonpipe.model.location import Location
from tritonpipe.model.printed_locations import diagnostics_in, quoted
from tritonpipe.store.records import Record
from tritonpipe.toolchains.environment import compiler_variables
from tritonpipe.toolchains.find import available
from tritonpipe.workbench.debug_info import without_locations
from tritonpipe.workbench.opt_arguments import OptArguments, read_pipeline
from tritonpipe.workbench.toolbox import ALIGNMENT, kind_of, toolbox_for
from tritonpipe.worker.analyze.messages import PrintAlignment
from tritonpipe.worker.compile.ir_text import modernized
from tritonpipe.worker.compile.messages import PassGroup, RunPassList, Translate
from tritonpipe.worker.compile.passes.spelling import Call
from tritonpipe.worker.rpc.messages import File, Input, Request

SPLIT_MARKER = "// -----\n"

_SPLIT = re.compile(r"^[ \t]*// -----[ \t]*$", re.MULTILINE)
_RESOURCES = re.compile(
    r'\{-#\s*external_resources.*?pipeline: "((?:[^"\\]|\\.)*)".*?#-\}', re.DOTALL
)
_ORIGIN = re.compile(r"^// Made by Triton ([\d.]+)\S* for (\S+)$", re.MULTILINE)
_SCRATCH_INPUT = re.compile(r'(?:^|(?<="))/[^"\n]*?/task/input0-ir\.mlir', re.MULTILINE)
_SEVERITIES: dict[str, Severity] = {"error": "error", "warning": "warning"}
# They have the same dialects, so nothing in a module tells one from the other.
_ALIKE_KINDS = {"frontend", "ttir"}


@dataclass
class OptResult:
    """What came of one module."""

    text: str = ""
    """The module after the last pass. Empty if one failed."""
    remarks: list[Finding] = field(default_factory=list)
    """What analyses have to say of each value."""
    log: str = ""
    """The compilers' remarks and warnings."""
    findings: list[Finding] = field(default_factory=list)
    failure: Failure | None = None
    unreadable: bool = False
    """Whether the failure is that the input does not parse or verify."""

    @property
    def diagnostics(self) -> list[Finding]:
        """All that was said about a line, by the compilers too."""
        said = diagnostics_in(self.log + (self.failure.log if self.failure else ""))
        return [
            *self.remarks,
            *self.findings,
            *(
                Finding("compiler", _SEVERITIES.get(severity, "note"), location, message)
                for location, severity, message in said
                if not message.startswith("see current operation")
            ),
        ]


class _Failed(Exception):
    def __init__(self, record: Record) -> None:
        self.record = record


def run_opt(session: Session, arguments: OptArguments, text: str) -> Iterator[OptResult]:
    """A result for the module, or with `split`, for each."""
    if resources := _RESOURCES.search(text):
        text = text.replace(resources[0], "")
    if arguments.run_reproducer:
        if resources is None:
            raise InputError("this file holds no reproducer's pipeline", Location(arguments.file))
        arguments = _reproducing(arguments, resources[1], text)
    lines_before = 0
    for part in _SPLIT.split(text) if arguments.split else [text]:
        # Blank lines in front keep the line numbers of diagnostics true.
        yield _Run(session, arguments, "\n" * lines_before + part).result()
        lines_before += part.count("\n")


def _reproducing(arguments: OptArguments, pipeline: str, text: str) -> OptArguments:
    """Our own reproducers also say where they failed, which holds unless a flag says otherwise."""
    calls = [*read_pipeline(pipeline.replace('\\"', '"')), *arguments.calls]
    if (origin := _ORIGIN.search(text)) is None:
        return replace(arguments, calls=calls)
    target, toolchains = arguments.target or parse_target(origin[2]), arguments.toolchains
    if not toolchains:
        triton = backend_of(target).distributions[0]
        default = available(triton)
        is_default = default and default.version.startswith(origin[1])
        toolchains = [] if is_default else [f"{triton.name}=={origin[1]}"]
    return replace(arguments, calls=calls, target=target, toolchains=toolchains)


class _Run:
    """One module on its way through the passes, each group of which is a stage of the graph."""

    def __init__(self, session: Session, arguments: OptArguments, text: str) -> None:
        self._session = session
        self._arguments = arguments
        self._toolbox = toolbox_for(session, arguments, text)
        self._setup = self._toolbox.setup
        self._name = "<stdin>" if arguments.file == "-" else arguments.file
        self._forms = {"ir": modernized(text, self._setup.triton.version)}
        """`ir` is generic, `text` is ordinary, and `plain` is ordinary with no locations."""
        self._result = OptResult()

    def result(self) -> OptResult:
        try:
            self._run_passes()
            self._result.text = self._translated() if self._arguments.translate_to else self._text()
        except _Failed as failed:
            self._result.failure = self._described(failed.record)
            self._result.unreadable = failed.record.outcome == "unreadable"
        return self._result

    def _run_passes(self) -> None:
        calls = self._arguments.calls
        if not (self._arguments.dump_each and calls):
            self._run(calls)
            return
        for call in calls:
            self._run([call])
            self._result.log += f"// -----// IR Dump After {call.name} //----- //\n{self._text()}"

    def _run(self, calls: list[Call]) -> None:
        """Passes of the compilers that follow one another go to them together."""
        native = self._toolbox.catalogue.names
        for is_native, group in itertools.groupby(calls, lambda call: call.name in native):
            if is_native:
                self._run_native(list(group))
                continue
            for call in group:
                self._have_compiler_read()
                if call.name == ALIGNMENT:
                    self._print_alignment()
                else:
                    self._run_python(call)
        self._have_compiler_read()

    def _have_compiler_read(self) -> None:
        """Verifies IR that no compiler has printed, and brings it into every form."""
        if "plain" not in self._forms:
            self._run_native([])

    def _run_native(self, calls: list[Call]) -> None:
        catalogue = self._toolbox.catalogue
        groups = catalogue.groups([(call, None) for call in calls], kind_of(self._forms["ir"]))
        if groups[-1].program is None and len(catalogue.tools) > 1:
            # The libtriton that comes with such programs prints only with locations.
            groups.append(PassGroup(catalogue.tools[1].program, ()))
        request = RunPassList(
            self._setup.target,
            tuple(groups),
            produces="mlir",
            for_terminal=True,
            allow_unregistered=self._arguments.allow_unregistered,
        )
        self._forms = self._forms_in(self._in_toolchain(request))
        self._result.log += self._forms.pop("log")

    def _print_alignment(self) -> None:
        if (kind := kind_of(self._forms["ir"])) not in ("ttir", "ttgir"):
            raise InputError(f"{ALIGNMENT} reads ttir or ttgir, and this module is {kind}")
        action = Action(name=ALIGNMENT, request=PrintAlignment())
        self._result.remarks += self._run_stage(action, kind, "plain").findings

    def _run_python(self, call: Call) -> None:
        stage, described = self._toolbox.python_pass(call)
        kind, (wanted, *others) = kind_of(self._forms["ir"]), described.declared.reads
        fits = [choice for choice in wanted if choice == kind or {choice, kind} == _ALIKE_KINDS]
        if others or not fits:
            reads = " and ".join(map(" or ".join, described.declared.reads))
            hint = f"`tritonpipe check --select {call.name}` compiles what it needs"
            raise InputError(f"{call.name} reads {reads}, and this module is {kind}", hint=hint)
        # It was asked for by name, so it runs whatever the target, and with nothing failed.
        action = pass_action(stage, described, ir_kinds()[fits[0]], self._setup)
        record = self._run_stage(replace(action, skip="", runs_when="succeeded"), fits[0])
        self._result.findings += record.findings
        self._forms = self._forms_in(record) or self._forms

    def _translated(self) -> str:
        goal, target = self._arguments.translate_to, self._setup.target
        stages = [kind.name for kind in self._setup.backend.kinds if not kind.is_mlir]
        if goal not in stages:
            raise InputError(f"{target} has no {goal}", hint="name a chip with a second --target")
        if (kind := kind_of(self._forms["ir"])) != "ttgir":
            hint = f"add -convert-triton-to-tritongpu='target={target}'"
            raise InputError(f"only ttgir can be lowered, and this module is {kind}", hint=hint)
        request = Translate(target, tuple(stages[: stages.index(goal) + 1]))
        return self._forms_in(self._in_toolchain(request))["text"]

    def _text(self) -> str:
        if not self._arguments.generic:
            return self._forms["text" if self._arguments.locations else "plain"]
        generic = self._forms["ir"]
        return generic if self._arguments.locations else without_locations(generic, MLIR)

    def _in_toolchain(self, request: Request[None]) -> Record:
        action = Action(name="opt", request=request, toolchains=self._setup.toolchains)
        return self._run_stage(action, "mlir")

    def _run_stage(self, action: Action, kind: str, *more_forms: str) -> Record:
        """Runs the module through a job that has only this stage."""
        files = {role: File(".mlir", self._forms[role].encode()) for role in ("ir", *more_forms)}
        job = Job(
            kernel=Kernel(name=self._name, location=Location(self._name)),
            target=self._setup.target,
            toolchain=str(self._setup.triton),
            cell={},
            constexprs={},
            options={},
        )
        planned = PlannedJob(
            job=job,
            route=Route((replace(action, given=Input(kind, is_mlir=True, files=files)),)),
            env=compiler_variables(),
            options=Options({}, {}),
            stage_options={},
            history_key="opt",
        )
        record = self._session.records_of(planned)[action.name]
        if record.failure:
            raise _Failed(record)
        return record

    def _forms_in(self, record: Record) -> dict[str, str]:
        """In IR the file's name is escaped, and in the log it is not."""
        paths = {role: Path(self._session.store.path(blob)) for role, blob in record.files.items()}
        escaped = quoted(self._name)[1:-1]
        return {
            role: self._renamed(path.read_bytes().decode(), "" if role == "log" else escaped)
            for role, path in paths.items()
        }

    def _renamed(self, text: str, name: str = "") -> str:
        """With the user's file in place of the worker's copy, which the compiler names."""
        return _SCRATCH_INPUT.sub(lambda _: name or self._name, text)

    def _described(self, record: Record) -> Failure:
        assert record.failure is not None
        failure, place = record.failure, record.failure.location
        if self._arguments.allow_unregistered and "unregistered dialect" in failure.message:
            help = f"{self._setup.triton} has no such switch in its wheel, and triton 3.9 has"
            failure = replace(failure, help=help)
        reproducer = self._forms_in(record).get("reproducer")
        return Failure(
            self._renamed(failure.message),
            place and replace(place, file=self._renamed(place.file)),
            self._renamed(failure.log),
            failure_help(failure, reproducer and self._saved(reproducer)),
        )

    def _saved(self, reproducer: str) -> str:
        if (path := self._arguments.reproducer) is None:
            store = self._session.store
            return store.path(store.put(File(".mlir", reproducer.encode())))
        write_text(path, reproducer)
        return path


def write_text(path: str, text: str) -> None:
    """Not atomically, since the path may well be /dev/null."""
    try:
        Path(path).write_text(text, "utf-8")
    except OSError as error:
        raise TritonpipeError(f"cannot write {path}: {error.strerror}") from None
