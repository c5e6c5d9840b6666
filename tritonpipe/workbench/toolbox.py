"""Everything that `opt` can run on one module: a target's tools, and the Python passes."""

import difflib
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from tritonpipe.config.catalogue import (
    builtin_passes,
    installed_passes,
    pass_docstring,
    pass_reference,
)
from tritonpipe.config.entries import absolute_toolchain, existing_path
from tritonpipe.config.pipeline import Stage
from tritonpipe.execution.session import Session
from tritonpipe.graph.action import PassDescription
from tritonpipe.graph.pass_catalogue import PassInfo, unknown_pass
from tritonpipe.model.errors import InputError
from tritonpipe.model.target import Target
from tritonpipe.sources.ir_outline import outline
from tritonpipe.toolchains.find import KINDS_FOR, Choice, available, find
from tritonpipe.toolchains.toolchain import Toolchain
from tritonpipe.toolchains.worker.passes.spelling import Call
from tritonpipe.workbench.opt_arguments import FLAGS, OptArguments

ALIGNMENT = "test-print-alignment"

_GPU = Target("cuda", "80")
_ASCEND = Target("ascend", "Ascend910B3")
_NAMED_GPU = re.compile(r"""(?:target|arch|name)"? ?= ?"?(cuda:\d+|(?:hip:)?gfx\w+)""")
_SURELY_A_TYPO = 0.85


class Toolbox:
    def __init__(self, session: Session, arguments: OptArguments, target: Target) -> None:
        self.target = target
        self._session = session
        self._arguments = arguments
        choices = _choices(arguments)
        self.toolchains = {kind: find(kind, choices)[0] for kind in KINDS_FOR[target.backend]}
        self.catalogue = session.probes.pass_catalogue(target, self.toolchains)

    @property
    def triton(self) -> Toolchain:
        return next(iter(self.toolchains.values()))

    @property
    def names(self) -> set[str]:
        return self.catalogue.names | self._python_passes.keys() | {ALIGNMENT}

    def python_pass(self, call: Call) -> PassDescription:
        uses = self._python_passes[call.name]
        if uses == call.name and not pass_reference(uses, self.target.backend):
            raise InputError(f"{call.name} is not a pass for {self.target}")
        stage = Stage(name=call.name, uses=uses, settings=call.options)
        return self._session.probes.describe_pass(stage, self.target)

    def lacks(self, calls: Sequence[Call]) -> list[str]:
        # Python passes are slow to list, so they are looked at only if a name is left over.
        foreign = [call.name for call in calls if call.name not in self.catalogue.names]
        return [name for name in foreign if name not in self.names]

    @cached_property
    def _python_passes(self) -> dict[str, str]:
        """What a stage's `uses` would say, by the pass's name."""
        paths = [existing_path(path, ".", None) for path in self._arguments.plugins]
        describe = self._session.probes.describe_pass
        plugins = {describe(Stage(name=path, uses=path), self.target).name: path for path in paths}
        return {name: name for name in (*dict(builtin_passes()), *installed_passes())} | plugins


def toolbox_for(session: Session, arguments: OptArguments, text: str) -> Toolbox:
    """The GPU tools, unless the target, the toolchain, the IR or a pass says Ascend."""
    target = arguments.target or _implied_target(arguments, text)
    toolbox = Toolbox(session, arguments, target)
    if not (lacking := toolbox.lacks(arguments.calls)):
        return toolbox
    known = toolbox.names
    if not arguments.target and target.backend != "ascend" and _worth_trying(lacking[0], known):
        ascend = Toolbox(session, arguments, _ASCEND)
        if not (still := ascend.lacks(arguments.calls)):
            return ascend
        known |= ascend.names
        if known.issuperset(lacking):
            message = f"{still[0]} is a pass of {toolbox.triton}, and {lacking[0]} is Ascend's"
            raise InputError(message, hint="pipe one `tritonpipe opt` into another")
        lacking = [name for name in lacking if name not in known]
    error = unknown_pass(lacking[0], [*known, *FLAGS])
    if arguments.target or target.backend == "ascend":
        error.message += f" for {target}"
    raise error


def kind_of(text: str) -> str:
    """A module with no kernel in it, as many tests have, goes to Triton."""
    try:
        return outline(Path("module.mlir"), text).stage
    except InputError:
        return "ttir"


def listing(session: Session, arguments: OptArguments) -> Iterator[str]:
    """The passes of the target's tools or, with no target, of all that are installed."""
    targets = [arguments.target or _implied_target(arguments, "")]
    if not arguments.target and not arguments.toolchains and _has_ascend():
        targets.append(_ASCEND)
    for target in targets:
        toolbox = Toolbox(session, arguments, target)
        for tool, passes in toolbox.catalogue.tools.items():
            yield f"{toolbox.triton if tool == 'triton' else tool}:"
            for name, info in sorted(passes.items()):
                yield from _entry(name, info)
    yield "Python:"
    yield from _entry(ALIGNMENT, PassInfo(summary="Prints the axis analysis of every value."))
    for name, path in sorted(dict(builtin_passes()).items()):
        yield from _entry(name, PassInfo(summary=pass_docstring(path).partition("\n")[0]))
    for name, reference in sorted(installed_passes().items()):
        yield from _entry(name, PassInfo(summary=reference))


def _entry(name: str, info: PassInfo) -> Iterator[str]:
    yield f"  --{name:<48} {info.summary}".rstrip()
    yield from (f"      {option}=<{kind}>" for option, kind in info.options.items())
    yield from (f"      {option}={value} (fixed)" for option, value in info.fixed.items())


def _choices(arguments: OptArguments) -> list[Choice]:
    return [Choice(absolute_toolchain(spec)) for spec in arguments.toolchains]


def _implied_target(arguments: OptArguments, text: str) -> Target:
    kinds = {kind for choice in _choices(arguments) for kind in choice.kinds}
    if kind_of(text) in ("ttadapter", "hivm") or (kinds and "triton" not in kinds):
        return _ASCEND
    named = _NAMED_GPU.search(" ".join([*map(str, arguments.calls), text]))
    try:
        return Target.parse(named[1]) if named else _GPU
    except InputError:
        # It serves only to fill in options, and the passes will judge the name themselves.
        return _GPU


def _worth_trying(name: str, known: set[str]) -> bool:
    """A slip of the finger should not install Ascend's toolchains."""
    return _has_ascend() or not difflib.get_close_matches(name, known, cutoff=_SURELY_A_TYPO)


def _has_ascend() -> bool:
    return all(map(available, KINDS_FOR["ascend"]))
