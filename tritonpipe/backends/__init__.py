"""The back ends. Other packages ask these functions, and name no vendor."""

from collections.abc import Iterable
from functools import cache

from tritonpipe.backends.ascend import Ascend
from tritonpipe.backends.contract import Backend, IrKind, Metric, Syntax
from tritonpipe.backends.cuda import Cuda
from tritonpipe.backends.hip import Hip
from tritonpipe.backends.triton import TEXT
from tritonpipe.model.errors import unknown
from tritonpipe.model.location import Location
from tritonpipe.model.target import Device, Target
from tritonpipe.toolchains.distribution import Distribution

BACKENDS: dict[str, Backend] = {backend.name: backend for backend in (Cuda(), Hip(), Ascend())}
"""Where several would do, the first is taken."""


def backend_named(name: str) -> Backend:
    if name not in BACKENDS:
        raise unknown("back end", name, BACKENDS)
    return BACKENDS[name]


def backend_of(target: Target) -> Backend:
    return backend_named(target.backend)


def parse_target(text: str, location: Location | None = None) -> Target:
    """Reads our spelling or a vendor's, in either case."""
    if target := target_if_any(text):
        return target
    lower = text.strip().lower()
    alike = [name for name in common_targets() if lower and lower in name.lower()]
    error = unknown("target", text, alike or common_targets(), location)
    error.hint = error.hint or f"targets are written as {either(example_targets())}"
    raise error


def target_if_any(text: str) -> Target | None:
    readings = (backend.target(text.strip().lower()) for backend in BACKENDS.values())
    return next(filter(None, readings), None)


def devices() -> dict[str, Device]:
    return {device.name: device for backend in BACKENDS.values() for device in backend.devices}


def device_named(text: str, location: Location | None = None) -> Device:
    if (name := text.strip().upper()) in devices():
        return devices()[name]
    error = unknown("device", text, devices(), location)
    error.hint = f"times can be estimated for {either(devices())}"
    raise error


def common_targets() -> list[str]:
    return [name for backend in BACKENDS.values() for name in backend.common_targets]


def example_targets() -> list[str]:
    return [backend.example for backend in BACKENDS.values()]


def either(choices: Iterable[str]) -> str:
    """`a, b or c`."""
    *others, last = choices
    return f"{', '.join(others)} or {last}" if others else last


def requirement_in(product: str, release: str, place: Location | None = None) -> str:
    """For the compiler in a release of a vendor's product, such as CANN."""
    (distribution,) = (known for known in distributions() if known.product == product)
    return distribution.requirement_in(release, place)


def torch_devices() -> list[str]:
    return sorted({backend.runtime.device for backend in BACKENDS.values()})


def distributions() -> list[Distribution]:
    return list({found: None for backend in BACKENDS.values() for found in backend.distributions})


def compiler_stage_names() -> list[str]:
    return list({name: None for backend in BACKENDS.values() for name in backend.usable_stages})


def ir_kinds() -> dict[str, IrKind]:
    stages = (stage for backend in BACKENDS.values() for stage in backend.usable_stages.values())
    kinds = [stage.produces for stage in stages]
    return {kind.name: kind for kind in (*kinds, TEXT)}


def metrics() -> dict[str, Metric]:
    """In the order of the reports' columns."""
    return {metric.name: metric for name in sorted(BACKENDS) for metric in BACKENDS[name].metrics}


def budgeted_metrics() -> list[str]:
    """A budget is an upper limit, so it suits only those of which less is better."""
    return sorted(name for name, metric in metrics().items() if not metric.is_share)


@cache
def syntax_of(kind: str | None) -> Syntax | None:
    """None for a binary, and for a stage that makes only findings."""
    return ir_kinds()[kind].syntax if kind else None
