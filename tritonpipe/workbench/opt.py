"""Runs named passes on a module, as triton-opt does."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from tritonpipe.execution.findings import failure_help
from tritonpipe.execution.session import Session
from tritonpipe.graph.binding import PASS_HANDLER
from tritonpipe.graph.pass_lists import LIST_HANDLER
from tritonpipe.model.errors import InputError, TritonpipeError
from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location
from tritonpipe.model.result import Failure
from tritonpipe.model.target import Target
from tritonpipe.model.task import Answer, File, Input, Task
from tritonpipe.toolchains.environment import compiler_variables
from tritonpipe.toolchains.find import available
from tritonpipe.toolchains.toolchain import host_interpreter
from tritonpipe.toolchains.worker.ir_text import modernized, quoted
from tritonpipe.toolchains.worker.passes.spelling import Call
from tritonpipe.workbench.debug_info import ANY_MLIR, without_locations
from tritonpipe.workbench.opt_arguments import OptArguments, read_pipeline
from tritonpipe.workbench.toolbox import ALIGNMENT, kind_of, toolbox_for

SPLIT_MARKER = "// -----\n"

_SPLIT = re.compile(r"^[ \t]*// -----[ \t]*$", re.MULTILINE)
_RESOURCES = re.compile(
    r'\{-#\s*external_resources.*?pipeline: "((?:[^"\\]|\\.)*)".*?#-\}', re.DOTALL
)
_ORIGIN = re.compile(r"^// Made by Triton ([\d.]+)\S* for (\S+)$", re.MULTILINE)
_SCRATCH_INPUT = re.compile(r'(?:^|(?<="))/[^"\n]*?/task/input0-ir\.mlir', re.MULTILINE)
_DIAGNOSTIC = re.compile(
    r'^(?:loc\(")?(.+?)"?:(\d+):\d+\)?: (error|warning|note|remark): (.*)', re.MULTILINE
)
# They have the same dialects, so nothing in a module tells one from the other.
_ALIKE_KINDS = {"frontend", "ttir"}


@dataclass
class Outcome:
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
        said = _DIAGNOSTIC.findall(self.log + (self.failure.log if self.failure else ""))
        return [
            *self.remarks,
            *self.findings,
            *(
                Finding(
                    rule="compiler",
                    severity=severity.replace("remark", "note"),
                    location=Location(file, int(line)),
                    message=message,
                )
                for file, line, severity, message in said
                if not message.startswith("see current operation")
            ),
        ]


class _Failed(Exception):
    def __init__(self, answer: Answer) -> None:
        self.answer = answer


def run_opt(session: Session, arguments: OptArguments, text: str) -> Iterator[Outcome]:
    """An outcome for the module, or with `split`, for each."""
    if resources := _RESOURCES.search(text):
        text = text.replace(resources[0], "")
    if arguments.run_reproducer:
        if resources is None:
            raise InputError("this file holds no reproducer's pipeline", Location(arguments.file))
        arguments = _reproducing(arguments, resources[1], text)
    lines_before = 0
    for part in _SPLIT.split(text) if arguments.split else [text]:
        # Blank lines in front keep the line numbers of diagnostics true.
        yield _Run(session, arguments, "\n" * lines_before + part).outcome()
        lines_before += part.count("\n")


def _reproducing(arguments: OptArguments, pipeline: str, text: str) -> OptArguments:
    """Our own reproducers also say where they failed, which holds unless a flag says otherwise."""
    calls = [*read_pipeline(pipeline.replace('\\"', '"')), *arguments.calls]
    if (origin := _ORIGIN.search(text)) is None:
        return replace(arguments, calls=calls)
    target, toolchains = arguments.target or Target.parse(origin[2]), arguments.toolchains
    if not toolchains and target.backend != "ascend":
        default = available("triton")
        is_default = default and default.version.startswith(origin[1])
        toolchains = [] if is_default else [f"triton=={origin[1]}"]
    return replace(arguments, calls=calls, target=target, toolchains=toolchains)


class _Run:
    """One module on its way through the passes. Between tools it travels in generic form."""

    def __init__(self, session: Session, arguments: OptArguments, text: str) -> None:
        self._session = session
        self._arguments = arguments
        self._toolbox = toolbox_for(session, arguments, text)
        self._name = "<stdin>" if arguments.file == "-" else arguments.file
        self._forms = {"ir": modernized(text, self._toolbox.triton.version)}
        """`ir` is generic, `text` is ordinary, and `plain` is ordinary with no locations."""
        self._outcome = Outcome()

    def outcome(self) -> Outcome:
        try:
            self._run_passes()
            self._outcome.text = (
                self._translated() if self._arguments.translate_to else self._text()
            )
        except _Failed as failed:
            self._outcome.failure = self._described(failed.answer)
            self._outcome.unreadable = failed.answer.outcome == "unreadable"
        return self._outcome

    def _run_passes(self) -> None:
        calls = self._arguments.calls
        if not (self._arguments.dump_each and calls):
            self._run(calls)
            return
        for call in calls:
            self._run([call])
            self._outcome.log += f"// -----// IR Dump After {call.name} //----- //\n{self._text()}"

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
        segments = catalogue.segments([(call, None) for call in calls], kind_of(self._forms["ir"]))
        if self._toolbox.target.backend == "ascend" and segments[-1][0] == "triton":
            # triton-ascend's library prints only with locations.
            segments.append(("triton-adapter-opt", []))
        answer = self._in_toolchain(
            LIST_HANDLER,
            segments=segments,
            stage="mlir",
            plain=True,
            allow_unregistered=self._arguments.allow_unregistered,
        )
        self._outcome.log += self._renamed(answer.value)
        self._forms = self._forms_in(answer)

    def _print_alignment(self) -> None:
        if (kind := kind_of(self._forms["ir"])) not in ("ttir", "ttgir"):
            raise InputError(f"{ALIGNMENT} reads ttir or ttgir, and this module is {kind}")
        handler = "tritonpipe.workbench.alignment:print_alignment"
        answer = self._in_host(handler, kind, {"plain": self._forms["plain"]})
        self._outcome.remarks += (
            Finding(rule=ALIGNMENT, severity="note", location=Location(file, line), message=words)
            for file, line, words in answer.value
        )

    def _run_python(self, call: Call) -> None:
        described = self._toolbox.python_pass(call)
        kind, (wanted, *others) = kind_of(self._forms["ir"]), described.reads
        fits = [each for each in wanted if each == kind or {each, kind} == _ALIKE_KINDS]
        if others or not fits:
            reads = " and ".join(map(" or ".join, described.reads))
            hint = f"`tritonpipe check --select {call.name}` compiles what it needs"
            raise InputError(f"{call.name} reads {reads}, and this module is {kind}", hint=hint)
        arguments = {"reference": described.reference, "version": described.version}
        answer = self._in_host(PASS_HANDLER, fits[0], arguments | {"settings": call.options})
        self._outcome.findings += answer.findings
        self._forms = self._forms_in(answer) or self._forms

    def _translated(self) -> str:
        goal, target = self._arguments.translate_to, self._toolbox.target
        stages = {"cuda": ["llir", "ptx"], "hip": ["llir", "amdgcn"]}.get(target.backend, [])
        if goal not in stages:
            raise InputError(f"{target} has no {goal}", hint="name a chip with a second --target")
        if (kind := kind_of(self._forms["ir"])) != "ttgir":
            hint = f"add -convert-triton-to-tritongpu='target={target}'"
            raise InputError(f"only ttgir can be lowered, and this module is {kind}", hint=hint)
        answer = self._in_toolchain(
            ".passes.lists:translate", stages=stages[: stages.index(goal) + 1]
        )
        return self._forms_in(answer)["text"]

    def _text(self) -> str:
        if not self._arguments.generic:
            return self._forms["text" if self._arguments.locations else "plain"]
        generic = self._forms["ir"]
        return generic if self._arguments.locations else without_locations(generic, ANY_MLIR)

    def _in_toolchain(self, handler: str, **arguments: Any) -> Answer:
        if bishengir := self._toolbox.toolchains.get("ascendnpu-ir"):
            arguments["folder"] = bishengir.folder
        interpreter = self._toolbox.triton.interpreter(compiler_variables())
        return _succeeded(self._session.call(interpreter, self._task(handler, "mlir", arguments)))

    def _in_host(self, handler: str, kind: str, arguments: dict[str, Any]) -> Answer:
        return _succeeded(
            self._session.call(host_interpreter(), self._task(handler, kind, arguments))
        )

    def _task(self, handler: str, kind: str, arguments: dict[str, Any]) -> Task:
        module = File(".mlir", self._forms["ir"].encode())
        facts = {"definition": msgspec.to_builtins(Location(self._name)), "grid": None}
        return Task(
            handler=handler,
            arguments=arguments | {"target": self._toolbox.target},
            facts=facts | {name: {} for name in ("signature", "constexprs", "args", "env")},
            inputs=(Input(stage="opt", kind=kind, files={"ir": module}),),
        )

    def _forms_in(self, answer: Answer) -> dict[str, str]:
        name = quoted(self._name)[1:-1]
        return {
            role: self._renamed(file.content.decode(), name) for role, file in answer.files.items()
        }

    def _renamed(self, text: str, name: str = "") -> str:
        """With the user's file in place of the worker's copy, which the compiler names."""
        return _SCRATCH_INPUT.sub(lambda _: name or self._name, text)

    def _described(self, answer: Answer) -> Failure:
        assert answer.failure is not None
        failure, place = answer.failure, answer.failure.location
        if self._arguments.allow_unregistered and "unregistered dialect" in failure.message:
            help = f"{self._toolbox.triton} has no such switch in its wheel, and triton 3.9 has"
            failure = msgspec.structs.replace(failure, help=help)
        reproducer = self._forms_in(answer).get("reproducer")
        return Failure(
            self._renamed(failure.message),
            place and msgspec.structs.replace(place, file=self._renamed(place.file)),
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


def _succeeded(answer: Answer) -> Answer:
    if answer.failure:
        raise _Failed(answer)
    return answer
