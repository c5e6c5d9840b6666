"""Everything that `opt` can run on one module: a target's tools, and the Python passes."""

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial
from pathlib import Path

from tritonpipe.backends import BACKENDS, backend_of, distributions, parse_target, target_if_any
from tritonpipe.backends.contract import Backend
from tritonpipe.backends.triton import TTIR
from tritonpipe.config.catalogue import (
    builtin_passes,
    installed_passes,
    pass_docstring,
    pass_reference,
)
from tritonpipe.config.entries import absolute_toolchain, existing_path
from tritonpipe.config.pipeline import Stage
from tritonpipe.execution.session import Session
from tritonpipe.graph.action import PassDescription, TargetSetup
from tritonpipe.graph.pass_catalogue import unknown_pass
from tritonpipe.model.errors import InputError
from tritonpipe.model.target import Target
from tritonpipe.sources.ir_outline import outline
from tritonpipe.toolchains.find import Choice, available, find
from tritonpipe.workbench.opt_arguments import FLAGS, OptArguments
from tritonpipe.worker.compile.messages import PassInfo
from tritonpipe.worker.compile.passes.spelling import Call
from tritonpipe.worker.rpc.messages import Program

ALIGNMENT = "test-print-alignment"

_NAMED_CHIP = re.compile(r"""(?:target|arch|name)"? ?= ?"?([\w:]+)""")


class Toolbox:
    def __init__(
        self, session: Session, arguments: OptArguments, choices: list[Choice], target: Target
    ) -> None:
        self.target = target
        self._session = session
        self._arguments = arguments
        needed = backend_of(target).distributions
        self.setup = TargetSetup(target, tuple(find(one, choices)[0] for one in needed))
        self.catalogue = session.probes.pass_catalogue(target, self.setup.toolchains)

    @property
    def names(self) -> set[str]:
        return self.catalogue.names | self._python_passes.keys() | {ALIGNMENT}

    def python_pass(self, call: Call) -> tuple[Stage, PassDescription]:
        """The stage that a pipeline would have for this call."""
        uses = self._python_passes[call.name]
        if uses == call.name and not pass_reference(uses, self.setup.backend):
            raise InputError(f"{call.name} is not a pass for {self.target}")
        stage = Stage(name=call.name, uses=uses, settings=call.options)
        return stage, self._session.probes.describe_passes([stage], self.target)[stage.name]

    def program_for(self, calls: Sequence[Call], text: str) -> Program | None:
        """The one program that has every pass, unless libtriton is to run them."""
        able = [tool for tool in self.catalogue.tools if all(c.name in tool.passes for c in calls)]
        # Tools come in the order of lowering, so the last knows most of the later dialects.
        return able[0 if re.search(TTIR.dialect, text) else -1].program if able else None

    def lacks(self, calls: Sequence[Call]) -> list[str]:
        # Python passes are slow to list, so they are looked at only if a name is left over.
        foreign = [call.name for call in calls if call.name not in self.catalogue.names]
        return [name for name in foreign if name not in self.names]

    @cached_property
    def _python_passes(self) -> dict[str, str]:
        """What a stage's `uses` would say, by the pass's name."""
        paths = [existing_path(path, ".", None) for path in self._arguments.plugins]
        stages = [Stage(name=path, uses=path) for path in paths]
        described = self._session.probes.describe_passes(stages, self.target)
        plugins = {plugin.declared.name: path for path, plugin in described.items()}
        return {name: name for name in (*dict(builtin_passes()), *installed_passes())} | plugins


class Toolboxes:
    """Those of one command. Finding toolchains takes longer than most parts of a split file do."""

    def __init__(self, session: Session, arguments: OptArguments) -> None:
        self._arguments = arguments
        self._choices = [
            Choice(absolute_toolchain(spec), distributions()) for spec in arguments.toolchains
        ]
        self.of = cache(partial(Toolbox, session, arguments, self._choices))

    def first(self, text: str) -> Toolbox:
        """Whatever the passes."""
        arguments = self._arguments
        return self.of(arguments.target or _implied_target(arguments, self._choices, text))

    def fitting(self, text: str) -> Toolbox:
        """The first back end's, unless the target, the toolchain, the IR or a pass says not."""
        toolbox, arguments = self.first(text), self._arguments
        if not (lacking := toolbox.lacks(arguments.calls)):
            return toolbox
        known = toolbox.names
        is_guess = not arguments.target and toolbox.setup.backend not in _with_own_tools()
        others = [] if arguments.toolchains or not is_guess else _with_own_tools()
        readers = [one for one in others if any(kind.name == kind_of(text) for kind in one.kinds)]
        # A name that nothing here knows is no reason to install a back end's toolchains.
        for backend in filter(_is_installed, readers):
            other = self.of(parse_target(backend.opt_target))
            if not (still := other.lacks(arguments.calls)):
                return other
            known |= other.names
            if known.issuperset(lacking):
                message = f"{still[0]} is a pass of {toolbox.setup.triton}, "
                message += f"and {lacking[0]} is {backend.name.capitalize()}'s"
                raise InputError(message, hint="pipe one `tritonpipe opt` into another")
            lacking = [name for name in lacking if name not in known]
        error = unknown_pass(lacking[0], [*known, *FLAGS])
        if not is_guess:
            error.message += f" for {toolbox.target}"
        for backend in itertools.filterfalse(_is_installed, readers):
            error.hint += (
                f"; if it is one of {backend.name.capitalize()}'s, "
                f"--target={backend.opt_target} installs their tools"
            )
        raise error


def kind_of(text: str) -> str:
    """A module with no kernel in it, as many tests have, goes to Triton."""
    try:
        return outline(Path("module.mlir"), text).stage
    except InputError:
        return "ttir"


def listing(session: Session, arguments: OptArguments) -> Iterator[str]:
    """The passes of the target's tools or, with no target, of all that are installed."""
    toolboxes = Toolboxes(session, arguments)
    targets = [toolboxes.first("").target]
    if not arguments.target and not arguments.toolchains:
        installed = filter(_is_installed, _with_own_tools())
        targets += [parse_target(backend.opt_target) for backend in installed]
    for target in targets:
        toolbox = toolboxes.of(target)
        for tool in toolbox.catalogue.tools:
            yield f"{tool.name if tool.program else toolbox.setup.triton}:"
            for name, info in sorted(tool.passes.items()):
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


def _with_own_tools() -> list[Backend]:
    """The back ends that compile with another Triton than the first one does."""
    first, *others = BACKENDS.values()
    return [backend for backend in others if backend.distributions != first.distributions]


def _implied_target(arguments: OptArguments, choices: list[Choice], text: str) -> Target:
    """It serves only to choose tools and fill in options. The passes judge a name themselves."""
    kind = kind_of(text)
    chosen = {offered for choice in choices for offered in choice.distributions}
    reading = [
        backend for backend in BACKENDS.values() if any(made.name == kind for made in backend.kinds)
    ]
    fitting = [backend for backend in reading if chosen.intersection(backend.distributions)]
    backend = (fitting or reading)[0]
    names = _NAMED_CHIP.findall(" ".join([*map(str, arguments.calls), text]))
    named = filter(None, map(target_if_any, dict.fromkeys(names)))
    alike = (chip for chip in named if backend_of(chip).distributions == backend.distributions)
    return next(alike, None) or parse_target(backend.opt_target)


def _is_installed(backend: Backend) -> bool:
    return all(map(available, backend.distributions))
