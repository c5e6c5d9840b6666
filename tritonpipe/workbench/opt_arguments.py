"""triton-opt's command line. Passes and flags look alike in it, and take one dash or two."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tritonpipe.backends import BACKENDS, parse_target
from tritonpipe.graph.pass_catalogue import read_call
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.target import Target
from tritonpipe.worker.compile.passes.spelling import Call, parse_pipeline

_SWITCHES = {
    "allow-unregistered-dialect": "allow_unregistered",
    "debug": "debug",
    "dump-pass-pipeline": "dump_pipeline",
    "list": "list_passes",
    "list-passes": "list_passes",
    "mlir-pretty-debuginfo": "pretty_locations",
    "mlir-print-debuginfo": "locations",
    "mlir-print-ir-after-all": "dump_each",
    "mlir-print-local-scope": "local_scope",
    "mlir-print-op-generic": "generic",
    "mlir-use-nameloc-as-prefix": "named_values",
    "run-reproducer": "run_reproducer",
    "split-input-file": "split",
}
_VALUES = {
    "o": "output",
    "cache-dir": "cache_dir",
    "mlir-pass-pipeline-crash-reproducer": "reproducer",
}
_REPEATABLE = ("pass-pipeline", "target", "toolchain", "load-pass-plugin")
# Passes always run one at a time, and the IR is always verified after each.
_WITHOUT_EFFECT = ("mlir-disable-threading", "verify-each", "mlir-pass-pipeline-local-reproducer")

_OTHER_FLAGS = ("mlir-", "debug-only")
_VERIFY = "verify-diagnostics"

FLAGS = (_VERIFY, *_SWITCHES, *_VALUES, *_REPEATABLE, *_WITHOUT_EFFECT)


@dataclass
class OptArguments:
    file: str = "-"
    output: str = "-"
    calls: list[Call] = field(default_factory=list)
    target: Target | None = None
    translate_to: str | None = None
    toolchains: list[str] = field(default_factory=list)
    plugins: list[str] = field(default_factory=list)
    """Files that hold Python passes."""
    cache_dir: str | None = None
    reproducer: str | None = None
    allow_unregistered: bool = False
    debug: bool = False
    dump_pipeline: bool = False
    list_passes: bool = False
    local_scope: bool = False
    named_values: bool = False
    pretty_locations: bool = False
    locations: bool = False
    dump_each: bool = False
    generic: bool = False
    run_reproducer: bool = False
    split: bool = False
    verify: str | None = None
    """`all`, or `only-expected`."""
    for_program: list[str] = field(default_factory=list)
    """The passes and MLIR's own flags, as an `-opt` program takes them."""
    other_flags: list[str] = field(default_factory=list)
    """Those of them that only such a program has."""

    @property
    def name(self) -> str:
        return "<stdin>" if self.file == "-" else self.file


def parse_arguments(words: Sequence[str]) -> OptArguments:
    arguments = OptArguments()
    files = []
    remaining = iter(words)
    for word in remaining:
        name, equals, value = word.lstrip("-").partition("=")
        if word == "-" or not word.startswith("-"):
            files.append(word)
        elif name in _SWITCHES:
            setattr(arguments, _SWITCHES[name], value.lower() not in ("false", "0"))
            arguments.for_program.append(word)
        elif name == _VERIFY:
            arguments.verify = value or "all"
            arguments.for_program.append(word)
        elif name in _VALUES:
            setattr(arguments, _VALUES[name], value if equals else _next_word(word, remaining))
        elif name in _REPEATABLE:
            _add(arguments, name, value if equals else _next_word(word, remaining))
        elif name in _WITHOUT_EFFECT:
            continue
        elif name.startswith(_OTHER_FLAGS):
            arguments.other_flags.append(name)
            arguments.for_program.append(word)
        else:
            arguments.calls.append(read_call(word, None))
            arguments.for_program.append(
                f"--{name}={value}" if equals else arguments.calls[-1].flag
            )
    if len(files) > 1:
        hint = "a pass's options follow an `=`, in quotes: -tritongpu-pipeline='num-stages=2'"
        raise InputError(f"opt reads one file, and was given {' and '.join(files)}", hint=hint)
    arguments.file = files[0] if files else "-"
    return arguments


def read_pipeline(text: str) -> list[Call]:
    try:
        return parse_pipeline(text)
    except ValueError as error:
        raise InputError(f"cannot read the pass pipeline: {error}") from None


def _translations() -> dict[str, str]:
    """The kinds of text that MLIR is lowered to. triton-translate has its own name for one."""
    made = (kind for backend in BACKENDS.values() for kind in backend.kinds)
    lowered = {kind.name: kind.name for kind in made if kind.syntax and not kind.is_mlir}
    return {"llvmir": "llir"} | lowered


def _next_word(flag: str, remaining: Iterator[str]) -> str:
    if (word := next(remaining, None)) is None:
        raise InputError(f"{flag} needs a value")
    return word


def _add(arguments: OptArguments, flag: str, value: str) -> None:
    if flag == "pass-pipeline":
        arguments.calls += read_pipeline(value)
        arguments.for_program.append(f"--{flag}={value}")
    elif flag == "toolchain":
        arguments.toolchains.append(value)
    elif flag == "load-pass-plugin":
        arguments.plugins.append(value)
    elif value in _translations():
        arguments.translate_to = _translations()[value]
    elif value.startswith("ll"):
        raise unknown("target", value, _translations())
    else:
        arguments.target = parse_target(value)
