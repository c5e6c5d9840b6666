"""Gathers what the planner has to know: toolchains, kernels, passes and options."""

import itertools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from tritonpipe.backends import backend_of, distributions
from tritonpipe.config.pipeline import Entry, Pipeline
from tritonpipe.execution.build import Build
from tritonpipe.execution.checks import check_after_loading, check_before_loading
from tritonpipe.execution.plugins import with_plugins
from tritonpipe.execution.probes import Probes
from tritonpipe.graph import jobs
from tritonpipe.graph.action import PassDescription, TargetSetup
from tritonpipe.graph.binding import bind, entered_at, without_ttir
from tritonpipe.graph.launches import with_whole_launches
from tritonpipe.graph.plan import Options, Plan, PlannedJob, Route, distinct_actions
from tritonpipe.graph.selection import Selection
from tritonpipe.graph.signature import completed
from tritonpipe.model.bundle import Value
from tritonpipe.model.digest import digest
from tritonpipe.model.errors import InputError
from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Job, Kernel
from tritonpipe.model.location import Location
from tritonpipe.model.rules import STOOD_IN
from tritonpipe.model.target import Target
from tritonpipe.sources import writes
from tritonpipe.sources.context import Context, Loaded, Testing, Workers
from tritonpipe.sources.load import load
from tritonpipe.store.store import Store
from tritonpipe.toolchains.environment import compiler_variables
from tritonpipe.toolchains.find import Choice, find, pinned
from tritonpipe.toolchains.fingerprint import file_digest
from tritonpipe.toolchains.toolchain import Toolchain

Toolchains = tuple[Toolchain, ...]


class Preparation:
    """Makes the plan of one pipeline."""

    def __init__(
        self,
        pipeline: Pipeline,
        selection: Selection,
        store: Store,
        probes: Probes,
        workers: Workers,
        testing: Callable[[Target, Toolchains], Testing | None] = lambda *_: None,
    ) -> None:
        self._workers = workers
        self._testing = testing
        self._builds_made: dict[tuple[Target, Toolchains], Build] = {}
        self._complaints: dict[Toolchain, str] = {}
        self._seen: Counter[str] = Counter()
        self._pipeline = with_plugins(pipeline, probes)
        self._selection = selection
        self._store = store
        self._probes = probes
        self._env = compiler_variables() | pipeline.env
        self._choices = [
            Choice(text, distributions(), place) for text, place in pipeline.toolchains.items()
        ]
        self._find = cache(partial(find, choices=self._choices))
        self._targets = [target for target in pipeline.targets if selection.has_target(target)]

    def plan(self) -> Plan:
        check_before_loading(self._pipeline, self._selection)
        builds = self._builds()
        check_after_loading(self._pipeline, self._selection, builds, self._probes)
        kernels = [kernel for build in builds for kernel in build.loaded.kernels]
        planned = [job for build in builds for job in self._jobs(build)]
        if kernels and not planned:
            raise InputError("no job is left after the filters and `exclude`")
        # Targets take turns, so that a kernel's jobs stand together.
        order = {
            name: at for at, name in enumerate(dict.fromkeys(kernel.name for kernel in kernels))
        }
        planned.sort(key=lambda one: order[one.job.name])
        loaded_notes = (note for build in builds for note in build.loaded.notes)
        passed_over = (_passed_over(*pair) for pair in self._complaints.items() if pair[1])
        notes = {digest(note): note for note in (*passed_over, *writes.merged(loaded_notes))}
        files = [file for build in builds for file in build.loaded.files]
        files += [file for action in distinct_actions(planned) for file in action.files]
        watched = frozenset([*self._pipeline.files, *files])
        tests = tuple(test for build in builds for test in build.loaded.tests)
        return Plan(self._pipeline, tuple(planned), tuple(notes.values()), watched, tests)

    def job_of(self, kernel: Kernel, target: Target, toolchains: Toolchains) -> PlannedJob:
        """For a kernel with no matrix, which need not be among the pipeline's."""
        build = replace(self._build(target, toolchains), loaded=Loaded((kernel,)))
        (planned,) = self._jobs(build)
        return planned

    def toolchains(self, target: Target) -> list[Toolchains]:
        """Every combination of the toolchains that the target needs."""
        tritons, *others = map(self._find, backend_of(target).distributions)
        return list(itertools.product([self._working(one, target) for one in tritons], *others))

    def _working(self, triton: Toolchain, target: Target) -> Toolchain:
        """The pinned one, in place of one that was merely found and that fails its probe."""
        if triton.origin != "this interpreter":
            return triton
        if triton not in self._complaints:
            self._complaints[triton] = self._probes.complaint(triton, target, self._env)
        if not self._complaints[triton]:
            return triton
        return pinned(backend_of(target).distributions[0])

    def load(self, target: Target, toolchains: Toolchains) -> Loaded:
        suited = [entry for entry in self._pipeline.kernels if jobs.suits(entry, target)]
        entries = [entry for entry in suited if isinstance(entry, Entry)]
        context = Context(
            target=target,
            toolchain=toolchains[0],
            env=self._env,
            limits=self._pipeline.limits,
            store=self._store,
            workers=self._workers,
            overlay=self._pipeline.overlay,
            afresh="frontend" in self._selection.force,
            allow_writes=self._pipeline.allow_writes,
            torch_device=self._pipeline.torch_device,
            testing=self._testing(target, toolchains),
        )
        loaded = load(entries, context) if entries else Loaded()
        if loaded.tests:
            from tritonpipe.sources.testing import with_note_if_idle

            loaded = with_note_if_idle(loaded)
        kernels = [*loaded.kernels, *(entry for entry in suited if isinstance(entry, Kernel))]
        return replace(
            loaded, kernels=tuple(kernel for kernel in kernels if jobs.suits(kernel, target))
        )

    def _builds(self) -> list[Build]:
        """A cold start waits for three imports, of Triton, MLIR and the user's module, at once."""
        wanted = [
            (target, toolchains)
            for target in self._targets
            for toolchains in self.toolchains(target)
        ]
        threads = ThreadPoolExecutor(2)
        try:
            passes = threads.submit(lambda: list(map(self._passes, self._targets)))
            names = threads.submit(lambda: [self._option_names(*pair) for pair in wanted])
            loads = [self.load(*pair) for pair in wanted]
            described = dict(zip(self._targets, passes.result(), strict=True))
            option_names = names.result()
        finally:
            threads.shutdown(wait=False)
        return [
            Build(*self._route(target, toolchains, described[target]), known, loaded)
            for (target, toolchains), known, loaded in zip(wanted, option_names, loads, strict=True)
        ]

    def _build(self, target: Target, toolchains: Toolchains) -> Build:
        if (target, toolchains) not in self._builds_made:
            setup, route = self._route(target, toolchains, self._passes(target))
            known = self._option_names(target, toolchains)
            self._builds_made[target, toolchains] = Build(setup, route, known)
        return self._builds_made[target, toolchains]

    def _passes(self, target: Target) -> Mapping[str, PassDescription]:
        return self._probes.describe_passes(self._pipeline.stages[target], target)

    def _route(
        self, target: Target, toolchains: Toolchains, passes: Mapping[str, PassDescription]
    ) -> tuple[TargetSetup, Route]:
        stages = self._pipeline.stages[target]
        catalogue = None
        if any(stage.passes or stage.edits for stage in stages):
            catalogue = self._probes.pass_catalogue(target, toolchains, lists_under=self._env)
        setup = TargetSetup(target, toolchains, passes, self._pipeline.limits, catalogue)
        return setup, Route(bind(stages, setup))

    def _option_names(self, target: Target, toolchains: Toolchains) -> frozenset[str]:
        triton = toolchains[0]
        (defaults,) = self._probes.resolve_options(triton, target, self._env, [{}])
        return frozenset(defaults.values)

    def _label(self, setup: TargetSetup) -> str:
        """Two builds of one version are told apart by their folders."""
        chosen = {one for choice in self.toolchains(setup.target) for one in choice}
        namesakes = Counter(map(str, chosen))
        return ", ".join(
            f"{one} in {one.folder}" if namesakes[str(one)] > 1 else str(one)
            for one in setup.toolchains
        )

    def _jobs(self, build: Build) -> Iterator[PlannedJob]:
        setup = build.setup
        label = self._label(setup)
        pairs = zip(setup.backend.distributions, setup.toolchains, strict=True)
        release = "".join(known.release_with(toolchain.version) for known, toolchain in pairs)
        wanted = setup.backend.distributions[0]
        is_named = any(wanted in choice.distributions for choice in self._choices)
        is_assumed = not is_named and setup.triton.origin != "this interpreter"
        whole = {False: build.route, True: Route(without_ttir(build.route.actions))}
        shared = {gluon: self._selection.applied_to(route) for gluon, route in whole.items()}
        by_env: dict[tuple[tuple[str, str], ...], list[tuple[Job, Route]]] = defaultdict(list)
        for loaded in filter(self._selection.has_kernel, build.loaded.kernels):
            kernel = with_whole_launches(completed(loaded))
            stages = {action.name for action in build.route.actions}
            files = kernel.ir | {
                name: path for name, path in self._selection.ir.items() if name in stages
            }
            route = shared[kernel.is_gluon]
            if files:
                actions = entered_at(
                    whole[kernel.is_gluon].actions, replace(kernel, ir=files), setup
                )
                route = self._selection.applied_to(Route(actions))
            expanded = jobs.expand(kernel, setup.target, label, build.option_names)
            env = tuple(sorted((self._env | kernel.env).items()))
            chosen = filter(self._selection.has_job, expanded)
            by_env[env] += [
                (replace(job, release=release, is_toolchain_assumed=is_assumed), route)
                for job in chosen
            ]
        for env, routed in by_env.items():
            yield from self._with_options(build, dict(env), routed)

    def _with_options(
        self,
        build: Build,
        env: dict[str, str],
        routed: list[tuple[Job, Route]],
    ) -> Iterator[PlannedJob]:
        overrides: dict[str, dict[str, Value]] = {"": {}}
        overrides |= {
            action.name: {
                n: value for n, value in action.options.items() if n in build.option_names
            }
            for action in build.route.actions
            if action.options
        }
        sets = [job.options | own for job, _ in routed for own in overrides.values()]
        target, triton = build.setup.target, build.setup.triton
        answers = zip(sets, self._probes.resolve_options(triton, target, env, sets), strict=True)
        device = self._pipeline.device
        for job, route in routed:
            options = {}
            for name, (given, resolution) in zip(overrides, answers, strict=False):
                if resolution.error and not job.kernel.recorded:
                    raise self._bad_options(job, name, resolution.error)
                options[name] = Options(given, _with_files(resolution.values or given, given))
            declared = job.kernel.declared or job.kernel.location
            name = digest(declared.file, job.kernel.location.file, job.name, target, job.cell)
            self._seen[name] += 1
            yield PlannedJob(
                job=job,
                route=route,
                env=env,
                options=options.pop(""),
                stage_options=options,
                history_key=digest(name, self._seen[name]),
                device=device if device and device.target == target.name else None,
            )

    def _bad_options(self, job: Job, stage_name: str, error: str) -> InputError:
        if stage_name:
            stage = next(
                stage for stage in self._pipeline.stages[job.target] if stage.name == stage_name
            )
            return InputError(error, stage.place_of("with"))
        blamed = next((name for name in job.options if name in error), "")
        section = "matrix" if blamed in job.cell else "options"
        place = job.kernel.keys.get(f"{section}.{blamed}") or job.kernel.place_of(section)
        return InputError(f"{error} ({job.name}, {job.target})", place)


def _passed_over(toolchain: Toolchain, complaint: str) -> Finding:
    return Finding(
        rule=STOOD_IN,
        severity="note",
        location=Location(os.path.join(toolchain.folder, "__init__.py")),
        message=f"this environment's {toolchain} failed a first probe, so the pinned one was used",
        details=(complaint,),
        help="set TRITONPIPE_PINNED=1 to skip the probe",
    )


def _with_files(resolved: dict[str, Value], given: dict[str, Value]) -> dict[str, Value]:
    """A library to link counts by its content. So does the file in `--options-file=FILE`."""
    contents: dict[str, Value] = {}
    for option, value in given.items():
        if option == "extern_libs" and isinstance(value, dict):
            contents[option] = {lib: [path, file_digest(Path(path))] for lib, path in value.items()}
        elif isinstance(value, str) and (files := re.findall(r"(?<![^\s=,])/[^\s,]+", value)):
            contents[option] = [value, *(file_digest(Path(file)) for file in files)]
    return resolved | contents if contents else resolved
