"""Launches that Triton's JIT refuses though the kernel compiles, or that are in doubt."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from tritonpipe.backends import backend_of
from tritonpipe.graph.plan import PlannedJob
from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Job
from tritonpipe.model.launch import Condition
from tritonpipe.model.location import Location
from tritonpipe.model.rules import NOT_CHECKED, REFUSED_LAUNCH


def refused_launches(planned: PlannedJob, metrics: Mapping[str, float]) -> Iterator[Finding]:
    """One for each line that launches the job, with every reason."""
    job = planned.job
    by_site: dict[Location, list[Condition]] = defaultdict(list)
    newer: dict[Location, list[str]] = defaultdict(list)
    made_up: dict[Location, list[str]] = defaultdict(list)
    for condition in job.kernel.conditions:
        if not _applies(condition, planned, metrics):
            continue
        site = condition.site or job.kernel.location
        if condition.kind == "made-up-number":
            made_up[site].append(condition.name)
        elif condition.kind == "keyword" and condition.name in backend_of(job.target).newer_options:
            newer[site].append(condition.name)
        elif condition.kind == "wrapped":
            yield _wrapped(condition.name, site, job)
        else:
            by_site[site].append(condition)
    yield from (_made_up(names, site) for site, names in made_up.items())
    for site, names in newer.items():
        yield Finding(
            rule=NOT_CHECKED,
            severity="note",
            location=site,
            message=f"{job.name} was compiled without {', '.join(names)}, "
            "which only a newer release takes",
            help="install that release beside tritonpipe, or name its Python with --toolchain",
            data={"options": names},
        )
    for site, conditions in by_site.items():
        reasons, errors, remedies = zip(*(_words(one, job) for one in conditions), strict=True)
        yield Finding(
            rule=REFUSED_LAUNCH,
            severity="error",
            location=site,
            message=", and ".join(reasons),
            details=(f"this launch raises {errors[0]}; {job.name} was checked as if it did not",),
            help="; ".join(remedies),
            data={"reasons": [{"kind": one.kind, "name": one.name} for one in conditions]},
        )


def _wrapped(name: str, site: Location, job: Job) -> Finding:
    return Finding(
        rule=NOT_CHECKED,
        severity="warning",
        location=site,
        message=f"only a newer release takes a tl.constexpr as an argument, so {job.name} "
        "was checked with its value",
        help=f"pass its `.value` as {name}: with this release, the launch raises TypeError",
    )


def _made_up(names: list[str], site: Location) -> Finding:
    return Finding(
        rule=NOT_CHECKED,
        severity="warning",
        location=site,
        message=f"this launch may differ on a device, since 1 was used for {', '.join(names)}",
        details=("if its grid or sizes follow from that, so do its findings and its status",),
        help="write the device's value in its place, or record the launches on a device",
        data={"names": names},
    )


def _applies(condition: Condition, planned: PlannedJob, metrics: Mapping[str, float]) -> bool:
    job, options = planned.job, planned.options
    match condition.kind:
        case "keyword":
            # Options that the back end refused are left as given, and tell nothing of its names.
            is_unknown = (
                options.resolved != options.given and condition.name not in options.resolved
            )
            misspelt = (note.data.get("keyword") for note in job.kernel.notes)
            return is_unknown and condition.name not in misspelt
        case "callable" | "wrapped":
            return not backend_of(job.target).takes_callable_constexprs
        case "no-allocator":
            return metrics.get("global_scratch_bytes", 0) > 0
        case _:
            return True


def _words(condition: Condition, job: Job) -> tuple[str, str, str]:
    """What is wrong, the exception, and what to write instead."""
    name = condition.name
    match condition.kind:
        case "keyword":
            return (
                f"{job.target} has no option '{name}'",
                "KeyError" if name in job.kernel.options else "an error",
                f"leave out {name}, or pass it only on a back end that has it",
            )
        case "callable" | "wrapped":
            return (
                f"{job.target} takes no function as the value of '{name}'",
                "TypeError",
                f"pass {name} as a plain string or number, and choose by it inside the kernel",
            )
        case "host-tensor":
            runtime = backend_of(job.target).runtime
            return (
                f"'{name}' is a tensor on the CPU",
                # triton-ascend 3.2.0 does not look, and leaves the fault to the device.
                "an error" if runtime.extension else "ValueError",
                f'make {name} with `device="{runtime.device}"`, '
                f'or pass the result of its `.to("{runtime.device}")`',
            )
        case _:
            device = backend_of(job.target).runtime.device
            return (
                "this kernel needs scratch memory, and no allocator is set",
                "RuntimeError",
                "before it, call `triton.set_allocator(lambda size, alignment, stream: "
                f'torch.empty(size, dtype=torch.int8, device="{device}"))`',
            )
