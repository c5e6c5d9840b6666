"""Compares a rewrite's ttir with the original's, and its HIVM with its ttir."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from tritonpipe.emulator.divergence.variants import Replay
from tritonpipe.emulator.errors import EmulationError, NotEmulated, TimedOut
from tritonpipe.emulator.hivm import HivmKernel
from tritonpipe.emulator.memory import Memory
from tritonpipe.ir import Module, Operation, user_location
from tritonpipe.worker.prove import differences
from tritonpipe.worker.prove.data import Recipe
from tritonpipe.worker.prove.differences import Rerun, mismatches
from tritonpipe.worker.prove.messages import Case, CaseResult, CompareKernels, Comparison, Part
from tritonpipe.worker.prove.runs import SECONDS, Reference, Runner, best_reference, reference
from tritonpipe.worker.rpc.context import TaskContext

_WRITES = ("tt.store", "tt.atomic_rmw", "tt.atomic_cas", "tt.descriptor_store")


class _Differs(Exception):
    pass


def compare(request: CompareKernels, _: TaskContext) -> Comparison:
    try:
        comparer = _Comparer(request)
    except EmulationError as error:
        return Comparison((CaseResult(skipped=error.message),) * len(request.cases))
    results: list[CaseResult] = []
    # The smallest comes first, since it shows most differences soonest.
    for case in reversed(request.cases):
        try:
            with np.errstate(all="ignore"):
                results.insert(0, comparer.result(case))
        except _Differs as difference:
            sizes = case.before.launch.args.items()
            at = ", ".join(f"{name}={value}" for name, value in sizes if type(value) is int)
            return Comparison((), difference=f"{difference}{at and f' ({at})'}")
    return Comparison(tuple(results), (*comparer.gaps, *comparer.unreached_writes()))


class _Comparer:
    def __init__(self, request: CompareKernels) -> None:
        self._request = request
        self._before, self._after = Runner(request.before), Runner(request.after)
        self._writers: set[Operation] = set()
        self.gaps: dict[str, None] = {}
        self._hivm: HivmKernel | None = None
        try:
            if request.after.hivm:
                self._hivm = HivmKernel(Module(request.after.hivm))
        except NotEmulated as error:
            self.gaps[f"its HIVM, since {error.message}"] = None

    def result(self, case: Case) -> CaseResult:
        try:
            expected = best_reference(self._before, case)
            if self._request.corrects_results and expected.memory.faults:
                return CaseResult(skipped="the original goes out of bounds")
            if not expected.activity.writers:
                return CaseResult(skipped="the original writes nothing")
            if not expected.memory.written:
                return CaseResult(skipped="the original writes only outside its tensors")
            if not expected.activity.numbers:
                return CaseResult(skipped="the original writes only NaN")
            got, is_exact = self._rewrite(case, expected)
        except EmulationError as error:
            return CaseResult(skipped=error.message)
        edges = list(self._with_edge_values(case, expected))
        return CaseResult(
            is_exact=is_exact and all(edges),
            ran_edge_values=bool(edges),
            ran_hivm=self._check_hivm(case, expected.recipe, got),
        )

    def unreached_writes(self) -> Iterator[str]:
        writes = (op for op in self._before.ttir.module.walk() if op.name in _WRITES)
        places = (user_location(op) for op in writes if op not in self._writers)
        for line in sorted({place.line for place in places if place}) if self._writers else ():
            yield f"the write on line {line}, which no run reached"

    def _with_edge_values(self, case: Case, plain: Reference) -> Iterator[bool]:
        """For each flavour that the original can run on, whether the rewrite gave the same bits."""
        request = self._request
        for flavour in case.flavours:
            recipe = replace(
                plain.recipe, flavour=flavour, markers=request.markers, is_moderate=request.reorders
            )
            with suppress(EmulationError):
                expected = reference(self._before, case.before, recipe)
                if _faults(expected.memory) <= _faults(plain.memory):
                    yield self._rewrite(case, expected)[1]

    def _rewrite(self, case: Case, expected: Reference) -> tuple[Memory, bool]:
        """What the rewrite leaves in memory, and whether that is the same in every bit."""
        try:
            got = self._after.run(case.after, expected.recipe)
        except (NotEmulated, TimedOut):
            raise
        except EmulationError as error:
            raise _Differs(f"the rewrite fails: {error.message}") from None
        for kind, argument in _faults(got) - _faults(expected.memory):
            raise _Differs(f"a {kind} of the rewrite is outside `{argument}`")
        found = mismatches(expected.memory, got)
        is_exact = not found
        if self._request.tolerance:
            differences.allow_tolerance(found, self._request.tolerance)
        if self._request.reorders:
            rerun = _rerun(self._before, case.before, expected.recipe)
            differences.allow_rounding(found, rerun, approximates=False)
        for mismatch in filter(len, found):
            raise _Differs(str(mismatch))
        self._writers |= expected.activity.writers
        for fault in expected.memory.faults:
            if fault.kind != "load" and not fault.argument and fault.location:
                self.gaps[f"the write on line {fault.location.line}, which is in no tensor"] = None
        return got, is_exact

    def _check_hivm(self, case: Case, recipe: Recipe, expected: Memory) -> bool:
        """False if it did not run."""
        if self._hivm is None:
            return False
        try:
            got = self._after.run(case.after, recipe, kernel=self._hivm)
        except NotEmulated as error:
            self.gaps[f"its HIVM, since {error.message}"] = None
            return False
        except TimedOut:
            self.gaps["its HIVM at the larger sizes, which takes too long"] = self._hivm = None
            return False
        except EmulationError as error:
            raise _Differs(f"the new HIVM fails: {error.message}") from None
        # Ascend reads past a tensor to pad its rows, which is harmless.
        for kind, argument in _faults(got) - _faults(expected):
            if kind != "load":
                raise _Differs(f"the new HIVM writes outside `{argument}`")
        found, rerun = mismatches(expected, got), _rerun(self._after, case.after, recipe)
        differences.allow_rounding(found, rerun, approximates=True)
        differences.allow_undefined(found, rerun)
        for mismatch in filter(len, found):
            if not self._matches_original_hivm(case, recipe, got):
                raise _Differs(f"in the new HIVM, {mismatch}")
            self.gaps["why its HIVM differs from its ttir, just as the original's does"] = None
        return True

    def _matches_original_hivm(self, case: Case, recipe: Recipe, got: Memory) -> bool:
        with suppress(EmulationError):
            if self._request.before.hivm:
                old = HivmKernel(Module(self._request.before.hivm))
                return not mismatches(self._before.run(case.before, recipe, kernel=old), got)
        return False


def _faults(memory: Memory) -> set[tuple[str, str]]:
    return {(fault.kind, fault.argument) for fault in memory.faults}


def _rerun(runner: Runner, part: Part, recipe: Recipe) -> Rerun:
    fresh = Memory(part.launch.tensors, fill=recipe.fill)
    replay = Replay(runner.ttir, part.launch, runner.signature, fresh, SECONDS)
    return partial(replay.run, programs=part.programs)
