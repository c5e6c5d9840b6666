"""Compiles on a Dask cluster. Tasks carry their files, so its workers need share no folder."""

from concurrent.futures import Future
from functools import cache

from msgspec.structs import replace

from tritonpipe.execution.executor import Needs
from tritonpipe.execution.pool import LocalPool
from tritonpipe.model.errors import InputError, ToolchainError, TritonpipeError
from tritonpipe.model.result import Failure
from tritonpipe.model.task import Answer, Task
from tritonpipe.toolchains.find import Choice, available
from tritonpipe.toolchains.fingerprint import worker_digest
from tritonpipe.toolchains.toolchain import Toolchain

try:
    import distributed
except ImportError:
    raise InputError(
        "--scheduler needs Dask", hint="install tritonpipe with its `distributed` extra"
    ) from None

_SECONDS_TO_CONNECT = 15


class Cluster:
    """Python passes, commands and CANN's hivmc are this machine's files, so they run on `local`."""

    def __init__(self, address: str, local: LocalPool) -> None:
        self._local = local
        self._address = address
        try:
            # The client would take a whole time-out to refuse a misspelt address.
            distributed.comm.resolve_address(address)
            self._client = distributed.Client(
                address, timeout=_SECONDS_TO_CONNECT, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at '{address}': {error}") from None
        try:
            self._client.wait_for_workers(1, timeout=_SECONDS_TO_CONNECT)
        except TimeoutError:
            self.close()
            raise InputError(f"the Dask scheduler at {address} has no workers") from None
        self.slots: int = sum(self._client.nthreads().values())

    def submit(self, needs: Needs, task: Task) -> "Future[Answer]":
        if not needs.toolchains or "hivmc" in task.arguments:
            return self._local.submit(needs, task)
        answer: Future[Answer] = Future()
        remote = self._client.submit(compile_here, needs, task, worker_digest(), pure=False)
        remote.add_done_callback(lambda done: self._collect(done, answer))
        return answer

    def close(self) -> None:
        self._client.close()

    def _collect(self, remote: distributed.Future, answer: "Future[Answer]") -> None:
        """Dask itself hands the tasks of a worker that dies to the others."""
        try:
            answer.set_result(remote.result())
        except distributed.KilledWorker:
            failure = Failure("every Dask worker that took this stage died")
            answer.set_result(Answer(outcome="killed", failure=failure, repeatable=False))
        except TritonpipeError as error:
            answer.set_exception(error)
        except Exception as error:
            message = f"the Dask cluster at {self._address} failed: {error!r}"
            hint = "its scheduler and workers need the same tritonpipe; finished stages are cached"
            answer.set_exception(TritonpipeError(message, hint=hint))


def compile_here(needs: Needs, task: Task, client_code: str) -> Answer:
    """Runs on a Dask worker, with that machine's copies of the client's toolchains."""
    if client_code != worker_digest():
        raise ToolchainError("a Dask worker has another version of tritonpipe than this one")
    own = tuple(map(_own_copy, needs.toolchains))
    if "folder" in task.arguments:
        task = replace(task, arguments=task.arguments | {"folder": own[-1].folder})
    return _pool().call(replace(needs, toolchains=own).interpreter(), task)


@cache
def _pool() -> LocalPool:
    return LocalPool()


@cache
def _own_copy(wanted: Toolchain) -> Toolchain:
    found = available(wanted.kind)
    if found is None or found.fingerprint != wanted.fingerprint:
        same_place = wanted.folder if wanted.kind == "ascendnpu-ir" else wanted.python
        spec = same_place if wanted.origin == "named" else f"{wanted.kind}=={wanted.version}"
        found = Choice(spec).toolchain(wanted.kind)
    if found.fingerprint != wanted.fingerprint:
        raise ToolchainError(
            f"a Dask worker's {found} is not the same build as the one here",
            hint="use the same wheel, on the same kind of processor, on every machine",
        )
    return found
