"""Compiles on a Dask cluster. Tasks carry their files, so its workers need share no folder."""

import asyncio
import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import cache, partial

from msgspec.structs import replace

from tritonpipe.backends import distributions
from tritonpipe.execution.pool import LocalPool
from tritonpipe.model.errors import InputError, ToolchainError, TritonpipeError
from tritonpipe.model.failure import Failure
from tritonpipe.toolchains.find import Choice, available
from tritonpipe.toolchains.fingerprint import code_digest
from tritonpipe.toolchains.task import Task
from tritonpipe.toolchains.toolchain import Toolchain
from tritonpipe.worker.rpc.messages import Answer

try:
    import distributed
except ImportError:
    raise InputError(
        "--scheduler needs Dask", hint="install tritonpipe with its `distributed` extra"
    ) from None

_Answers = Future[list[Answer[None]]]
_SECONDS_OF_PATIENCE = 15
_SECONDS_BETWEEN_CHECKS = 1
# Before Python 3.11, asyncio has a class of its own.
_TIMEOUTS = (TimeoutError, asyncio.TimeoutError)


class Cluster:
    """Python passes, commands and other requests for this machine's files run on `local`."""

    def __init__(self, address: str, local: LocalPool) -> None:
        self._local = local
        self._address = address
        self._lock = threading.Lock()
        self._waiting: dict[_Answers, distributed.Future] = {}
        self._closed = threading.Event()
        # Dask logs a traceback for each fault that we go on to report.
        self._quiet = ExitStack()
        self._quiet.enter_context(distributed.utils.silence_logging_cmgr(logging.CRITICAL + 1))
        try:
            # The client would take a whole time-out to refuse a misspelt address.
            distributed.comm.resolve_address(address)
            self._client = distributed.Client(
                address, timeout=_SECONDS_OF_PATIENCE, set_as_default=False
            )
        except (OSError, ValueError, *_TIMEOUTS) as error:
            self._quiet.close()
            raise InputError(f"cannot reach a Dask scheduler at '{address}': {error}") from None
        try:
            self.slots = self._wait_for_threads()
        except TritonpipeError:
            self.close()
            raise
        threading.Thread(target=self._watch, daemon=True).start()

    def submit(self, tasks: Sequence[Task[None]]) -> _Answers:
        if not tasks[0].toolchains or tasks[0].request.is_local:
            return self._local.submit(tasks)
        (task,) = tasks
        try:
            remote = self._client.submit(compile_here, task, code_digest(task.request), pure=False)
        except Exception:
            if self._client.status == "running":
                raise
            raise self._lost_scheduler() from None
        answer: _Answers = Future()
        with self._lock:
            self._waiting[answer] = remote
        remote.add_done_callback(partial(self._collect, answer))
        return answer

    def close(self) -> None:
        self._closed.set()
        with self._quiet, suppress(OSError, *_TIMEOUTS):
            self._client.close(timeout=2)

    def _collect(self, answer: _Answers, remote: distributed.Future) -> None:
        """Fetching a result whose worker has just died may never end, and must not hold up exit."""

        def fetch() -> None:
            self._settle(answer, self._outcome(remote))

        if not self._closed.is_set():
            threading.Thread(target=fetch, daemon=True).start()

    def _outcome(self, remote: distributed.Future) -> Answer[None] | TritonpipeError:
        """Dask itself hands the tasks of a worker that dies to the others."""
        try:
            answer: Answer[None] = remote.result()
        except distributed.KilledWorker:
            failure = Failure("every Dask worker that took this stage died")
            return Answer(outcome="killed", failure=failure, repeatable=False)
        except TritonpipeError as error:
            return error
        except (Exception, asyncio.CancelledError) as error:
            # A connection can break before the client learns that its scheduler has gone.
            is_cut_off = isinstance(error, OSError) and remote.status != "error"
            if self._client.status != "running" or remote.cancelled() or is_cut_off:
                return self._lost_scheduler()
            message = f"the Dask cluster at {self._address} failed: {error!r}"
            hint = "its scheduler and workers need the same tritonpipe; finished stages are cached"
            return TritonpipeError(message, hint=hint)
        return answer

    def _settle(self, answer: _Answers, outcome: Answer[None] | Exception) -> None:
        with self._lock:
            if self._waiting.pop(answer, None) is None:
                return
        if isinstance(outcome, Exception):
            answer.set_exception(outcome)
        else:
            answer.set_result([outcome])

    def _watch(self) -> None:
        """Dask would wait for ever for a new worker, or for a scheduler that has gone silent."""
        while not self._closed.wait(_SECONDS_BETWEEN_CHECKS):
            try:
                if self._waiting:
                    self._wait_for_threads()
            except TritonpipeError as error:
                for answer in list(self._waiting):
                    self._settle(answer, error)

    def _wait_for_threads(self) -> int:
        """A worker that has died may be started again."""
        deadline = time.monotonic() + _SECONDS_OF_PATIENCE
        while time.monotonic() < deadline and not self._closed.is_set():
            try:
                ask = self._client.scheduler.ncores
                threads = self._client.sync(ask, callback_timeout=_SECONDS_OF_PATIENCE)
            except (Exception, asyncio.CancelledError):
                raise self._lost_scheduler() from None
            if threads:
                return int(sum(threads.values()))
            self._closed.wait(_SECONDS_BETWEEN_CHECKS / 4)
        raise InputError(
            f"the Dask scheduler at {self._address} has no workers",
            hint="start one and run again; finished stages are cached",
        )

    def _lost_scheduler(self) -> TritonpipeError:
        return TritonpipeError(
            f"lost the Dask scheduler at {self._address}",
            hint="start it and run again; finished stages are cached",
        )


def compile_here(task: Task[None], client_code: str) -> Answer[None]:
    """Runs on a Dask worker, with that machine's copies of the client's toolchains."""
    if client_code != code_digest(task.request):
        raise ToolchainError("a Dask worker has another version of tritonpipe than this one")
    return _pool().call(replace(task, toolchains=tuple(map(_own_copy, task.toolchains))))


@cache
def _pool() -> LocalPool:
    return LocalPool()


@cache
def _own_copy(wanted: Toolchain) -> Toolchain:
    distribution = next(known for known in distributions() if known.name == wanted.name)
    found = available(distribution)
    if found is None or found.fingerprint != wanted.fingerprint:
        same_place = wanted.folder if distribution.program else wanted.python
        spec = same_place if wanted.origin == "named" else f"{wanted.name}=={wanted.version}"
        found = Choice(spec, distributions()).toolchain(distribution)
    if found.fingerprint != wanted.fingerprint:
        raise ToolchainError(
            f"a Dask worker's {found} is not the same build as the one here",
            hint="use the same wheel, on the same kind of processor, on every machine",
        )
    return found
