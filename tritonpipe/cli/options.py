"""The flags that commands share. Each group reaches a command as one argument."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import click
from msgspec import Struct
from msgspec.structs import replace

from tritonpipe.backends import (
    common_targets,
    devices,
    either,
    example_targets,
    requirement_in,
    torch_devices,
)
from tritonpipe.config.catalogue import builtin_passes, installed_passes, rule_names
from tritonpipe.config.document import Document
from tritonpipe.config.entries import absolute_toolchain, existing_path, is_pattern, target_patterns
from tritonpipe.config.inserted_passes import python_pass
from tritonpipe.config.load import build_pipeline, load_pipeline, with_view
from tritonpipe.config.pipeline import Entry, Pipeline, Rules, Stage
from tritonpipe.execution.session import Session
from tritonpipe.graph.plan import Plan
from tritonpipe.graph.selection import Selection
from tritonpipe.model.base_dir import BASE_DIR, base_dir, set_base_dir
from tritonpipe.model.bundle import Value
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.finding import SEVERITIES
from tritonpipe.model.kernel import Kernel
from tritonpipe.toolchains.task import Limits

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
_SCRIPT_ARGUMENTS = "tritonpipe.script_arguments"
_CHOICES: dict[str, Callable[[], Iterable[str]]] = {
    "TARGET": common_targets,
    "RULE": rule_names,
}


def group(name: str, shape: type[Struct], *options: Decorator) -> Decorator:
    """Adds `options` to a command, and hands their values to it as one `shape` called `name`."""
    fields = shape.__struct_fields__

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def gather(**values: Any) -> Any:
            own = {field: values.pop(field) for field in fields if field in values}
            return command(**values, **{name: shape(**own)})

        decorated: Callable[..., Any] = gather
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


class TakesScriptArguments(click.Command):
    """A command that passes what follows `--` to the scripts that it runs."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta[_SCRIPT_ARGUMENTS] = tuple(args[end + 1 :])
        return super().parse_args(ctx, args[:end])


def pairs(_: click.Context, option: click.Parameter, texts: Sequence[str]) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise click.BadParameter(f"'{text}' is not of the form {option.metavar}")
    return dict(text.split("=", 1) for text in texts)


def _values(ctx: click.Context, option: click.Parameter, texts: Sequence[str]) -> dict[str, Value]:
    written = pairs(ctx, option, texts)
    return {name: Document(text, option.opts[-1]).value for name, text in written.items()}


def names(_: click.Context, __: click.Parameter, texts: Sequence[str]) -> tuple[str, ...]:
    """A repeatable flag also takes names between commas."""
    return tuple(name.strip() for text in texts for name in text.split(",") if name.strip())


def completing(choices: Callable[[], Iterable[str]]) -> Callable[..., list[str]]:
    """What the shell offers for a value that need not be one of `choices`."""

    def complete(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
        return sorted(choice for choice in choices() if choice.lower().startswith(typed.lower()))

    return complete


def _many(*flags: str, metavar: str, help: str, callback: Any = names) -> Decorator:
    completion = completing(_CHOICES[metavar]) if metavar in _CHOICES else None
    return click.option(
        *flags,
        metavar=metavar,
        multiple=True,
        callback=callback,
        help=help,
        shell_complete=completion,
    )


class Machine(Struct, frozen=True):
    """Where the work runs, and where it is kept."""

    cache_dir: str | None = None
    jobs: int | None = None
    scheduler: str | None = None

    def session(self) -> Session:
        return Session(self.cache_dir, self.jobs, self.scheduler)


def _set_base_dir(context: click.Context, _: click.Parameter, folder: str | None) -> None:
    if folder:
        context.call_on_close(functools.partial(set_base_dir, base_dir()))
        set_base_dir(folder)


cache_dir_option = click.option(
    "--cache-dir", type=click.Path(file_okay=False), help="Where results are kept."
)
machine_options = group(
    "machine",
    Machine,
    cache_dir_option,
    click.option(
        "--base-dir",
        type=click.Path(exists=True, file_okay=False),
        envvar=BASE_DIR,
        callback=_set_base_dir,
        expose_value=False,
        help="Keep paths under it relative, so that a copy elsewhere is cached too.",
    ),
    click.option("-j", "--jobs", type=click.IntRange(1), help="Compiles at once [all cores]."),
    click.option("--scheduler", metavar="ADDRESS", help="Compile on this Dask cluster."),
)


class Inputs(Struct, frozen=True):
    """What to compile, and which of its jobs."""

    target: tuple[str, ...] = ()
    device: str | None = None
    toolchain: tuple[str, ...] = ()
    cann: tuple[str, ...] = ()
    torch_device: str | None = None
    kernel: tuple[str, ...] = ()
    where: dict[str, Value] = {}
    set: dict[str, Value] = {}
    ir: dict[str, str] = {}
    load_pass_plugin: tuple[str, ...] = ()
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    severity: dict[str, Any] = {}
    timeout: float | None = None
    memory: int | None = None
    max_jobs: int | None = None
    allow_writes: bool = False

    def plan(self, session: Session, paths: Sequence[str], view: str | None = None) -> Plan:
        return session.plan(with_view(self.pipeline(paths), view), self.selection())

    def pipeline(self, paths: Sequence[str], overlay: Mapping[str, str] | None = None) -> Pipeline:
        """The pipeline in one YAML file, or the built-in ones over any other paths."""
        if len(paths) == 1 and paths[0].lower().endswith((".yaml", ".yml")):
            return self.pipeline_file(paths[0], overlay)
        if not self._exact_targets and not self.device:
            hint = "such as " + either(f"--target {example}" for example in example_targets())
            why = ": a glob only chooses among a pipeline file's" if self.target else ""
            raise InputError(f"name a target to compile for{why}", hint=hint)
        context = click.get_current_context(silent=True)
        argv = context.meta.get(_SCRIPT_ARGUMENTS, ()) if context else ()
        entries = [Entry(source=existing_path(path, ".", None), argv=argv) for path in paths]
        return self._adjusted(build_pipeline(self._exact_targets, entries, self.device))

    def pipeline_file(self, path: str, overlay: Mapping[str, str] | None = None) -> Pipeline:
        file = existing_path(path, ".", None)
        return self._adjusted(load_pipeline(file, self._exact_targets, overlay, self.device))

    def selection(self, until: Sequence[str] = (), force: Sequence[str] = ()) -> Selection:
        return Selection(
            kernels=self.kernel,
            targets=target_patterns(list(self.target), None),
            where=self.where,
            until=tuple(until),
            force=tuple(force),
            ir={stage: existing_path(path, ".", None) for stage, path in self.ir.items()},
        )

    @property
    def _exact_targets(self) -> list[str]:
        return [written for written in self.target if not is_pattern(written)]

    def _adjusted(self, pipeline: Pipeline) -> Pipeline:
        limits = pipeline.limits
        toolchains = dict.fromkeys(map(absolute_toolchain, self.toolchain)) or pipeline.toolchains
        if self.cann:
            chosen = [requirement_in("CANN", release) for release in self.cann]
            # The flag replaces the pipeline's choice of that one compiler.
            name = "" if self.toolchain else chosen[0].partition("=")[0]
            kept = {text: at for text, at in toolchains.items() if text.partition("=")[0] != name}
            toolchains = kept | dict.fromkeys(chosen)
        return replace(
            pipeline,
            kernels=tuple(map(self._with_values_set, pipeline.kernels)),
            toolchains=toolchains,
            plugins=tuple(map(_plugin, self.load_pass_plugin)),
            torch_device=self.torch_device or pipeline.torch_device,
            rules=self._rules(pipeline.rules),
            limits=Limits(self.timeout or limits.seconds, self.memory or limits.memory_mib),
            max_jobs=self.max_jobs or pipeline.max_jobs,
            allow_writes=self.allow_writes,
        )

    def _with_values_set(self, entry: Entry | Kernel) -> Entry | Kernel:
        swept = {name: [value] for name, value in self.set.items() if name in entry.matrix}
        return replace(entry, constexprs=entry.constexprs | self.set, matrix=entry.matrix | swept)

    def _rules(self, written: Rules) -> Rules:
        for level in self.severity.values():
            if level not in SEVERITIES:
                raise unknown("severity", level, SEVERITIES)
        return Rules(
            select=self.select or written.select,
            ignore=(*(rule for rule in written.ignore if rule not in self.select), *self.ignore),
            severity=written.severity | self.severity,
            keys=dict.fromkeys([*self.select, *self.ignore, *self.severity]) | written.keys,
        )


def _plugin(text: str) -> Stage:
    if (stage := python_pass(text, ".", None)) is None:
        error = unknown("Python pass", text, [*dict(builtin_passes()), *installed_passes()])
        error.hint = error.hint or "name a pass's .py file, or an installed pass"
        raise error
    return stage


_JOB_OPTIONS = (
    _many("-t", "--target", metavar="TARGET", help=f"{', '.join(example_targets())}, or a glob."),
    click.option(
        "--device",
        metavar="NAME",
        shell_complete=completing(devices),
        help=f"Estimate times on an {either(devices())}.",
    ),
    _many(
        "--toolchain",
        metavar="SPEC",
        help="triton==3.6.0, an interpreter, or a compiler's program.",
        callback=None,
    ),
    _many("--cann", metavar="VERSION", help="Use the compiler of CANN 8.5, 9.0 or 9.1 [9.1]."),
    click.option(
        "--torch-device",
        type=click.Choice(torch_devices()),
        help="The device that scripts see [npu, if they import torch_npu].",
    ),
    _many("-k", "--kernel", metavar="NAME", help="Only the kernels that match this glob."),
    _many("--where", metavar="NAME=VALUE", help="Only jobs with this config.", callback=_values),
    _many("--set", metavar="NAME=VALUE", help="Set a constexpr or an option.", callback=_values),
    _many("--ir", metavar="STAGE=FILE", help="Continue from IR that you edited.", callback=pairs),
    _many(
        "--load-pass-plugin", metavar="FILE.py", help="Also run this pass of yours.", callback=None
    ),
    click.option("--timeout", type=click.FloatRange(0, min_open=True), help="Seconds per stage."),
    click.option("--memory", type=click.IntRange(1), help="MiB per stage."),
    click.option("--max-jobs", type=click.IntRange(1), help="Refuse more jobs than this."),
    click.option("--allow-writes", is_flag=True, help="Let your Python change real files."),
)
_RULE_OPTIONS = (
    _many("--select", metavar="RULE", help="Report only these rules."),
    _many("--ignore", metavar="RULE", help="Do not report these rules."),
    _many("--severity", metavar="RULE=LEVEL", help="Set a rule's severity.", callback=pairs),
)
job_options = group("inputs", Inputs, *_JOB_OPTIONS)
job_and_rule_options = group("inputs", Inputs, *_JOB_OPTIONS, *_RULE_OPTIONS)
paths_argument = click.argument("paths", nargs=-1, required=True, type=click.Path())
