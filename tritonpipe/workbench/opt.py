"""Runs named passes on a module, as triton-opt does."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tritonpipe.backends import backend_of, ir_kinds, parse_target
from tritonpipe.backends.triton import MLIR
from tritonpipe.execution.judging.failures import failure_help
from tritonpipe.execution.session import Session
from tritonpipe.graph.action import Action
from tritonpipe.graph.binding import pass_action
from tritonpipe.graph.plan import Options, PlannedJob, Route
from tritonpipe.model.errors import InputError, TritonpipeError
from tritonpipe.model.failure import Failure
from tritonpipe.model.kernel import Job, Kernel
from tritonpipe.model.location import Location
from tritonpipe.model.printed_locations import quoted, without_excerpts
from tritonpipe.store.records import Record
from tritonpipe.toolchains.environment import compiler_variables
from tritonpipe.toolchains.find import available
from tritonpipe.workbench.debug_info import (
    with_aliases_inlined,
    with_pretty_locations,
    without_locations,
)
from tritonpipe.workbench.opt_arguments import OptArguments, read_pipeline
from tritonpipe.workbench.opt_defaults import with_defaults
from tritonpipe.workbench.opt_program import in_one_program
from tritonpipe.workbench.opt_result import OptResult, renamed
from tritonpipe.workbench.toolbox import ALIGNMENT, Toolbox, Toolboxes, kind_of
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
_DIAGNOSTICS = {"MLIR_ENABLE_DIAGNOSTICS": "warnings,remarks"}
_DEBUG = {"TRITON_ENABLE_LLVM_DEBUG": "1"}
# They have the same dialects, so nothing in a module tells one from the other.
_ALIKE_KINDS = {"frontend", "ttir"}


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
    toolboxes = Toolboxes(session, arguments)
    if whole := in_one_program(session, arguments, toolboxes, text):
        yield whole
        return
    if arguments.other_flags:
        hint = "only a back end's -opt program takes it, where that has every pass"
        raise InputError(f"the wheel has no switch for {arguments.other_flags[0]}", hint=hint)
    lines_before = 0
    for part in _SPLIT.split(text) if arguments.split else [text]:
        # Blank lines in front keep the line numbers of diagnostics true.
        yield _Run(session, arguments, toolboxes.fitting(part), "\n" * lines_before + part).result()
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

    def __init__(
        self, session: Session, arguments: OptArguments, toolbox: Toolbox, text: str
    ) -> None:
        self._session = session
        self._arguments = arguments
        self._toolbox = toolbox
        self._setup = self._toolbox.setup
        self._name = arguments.name
        self._forms = {"ir": modernized(text, self._setup.triton.version)}
        """`ir` is generic, `text` is ordinary, and `plain` is ordinary with no locations."""
        self._result = OptResult()

    def result(self) -> OptResult:
        try:
            self._run_passes()
            self._result.text = self._translated() if self._arguments.translate_to else self._text()
        except _Failed as failed:
            self._result.failure = self._described(failed.record)
            said = self._forms_in(failed.record).get("log")
            self._result.said = said or self._result.failure.log
            self._result.unreadable = failed.record.outcome == "unreadable"
        return self._result

    def _run_passes(self) -> None:
        calls = self._arguments.calls
        if self._arguments.dump_pipeline:
            passes = ",".join(map(str, calls))
            self._result.notices = (
                f"Pass Manager with {len(calls)} passes:\nbuiltin.module({passes})\n"
            )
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
        has_chip = bool(self._arguments.target) or "ttg.target" in self._forms["ir"]
        library = catalogue.tools[0].passes
        calls = [with_defaults(call, library.get(call.name), has_chip) for call in calls]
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
        arguments = self._arguments
        if not (arguments.generic or arguments.named_values or arguments.locations):
            text = self._forms["plain"]
        else:
            text = self._forms["ir" if arguments.generic else "text"]
            text = text if arguments.locations else without_locations(text, MLIR)
        text = with_pretty_locations(text) if arguments.pretty_locations else text
        return with_aliases_inlined(text) if arguments.local_scope else text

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
            env=_DIAGNOSTICS | compiler_variables() | (_DEBUG if self._arguments.debug else {}),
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
            role: renamed(path.read_bytes().decode(), self._name if role == "log" else escaped)
            for role, path in paths.items()
        }

    def _described(self, record: Record) -> Failure:
        assert record.failure is not None
        failure, place = record.failure, record.failure.location
        if self._arguments.allow_unregistered and "unregistered dialect" in failure.message:
            help = f"{self._setup.triton} has no switch for unregistered dialects"
            failure = replace(failure, help=help)
        # Our own error quotes the line, so the parser's copy of it says nothing more.
        log = (
            without_excerpts(failure.log).rstrip()
            if record.outcome == "unreadable"
            else failure.log
        )
        reproducer = self._forms_in(record).get("reproducer")
        return Failure(
            renamed(failure.message, self._name),
            place and replace(place, file=renamed(place.file, self._name)),
            renamed(log, self._name),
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
