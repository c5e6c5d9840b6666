"""Compiles on a Dask cluster. Tasks carry their files, so its workers need share no folder."""

from concurrent.futures import Future
from functools import cache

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

_SECONDS_TO_CONNECT = 15


class Cluster:
    """Python passes, commands and other requests for this machine's files run on `local`."""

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

    def submit(self, task: Task[None]) -> "Future[Answer[None]]":
        if not task.toolchains or task.request.is_local:
            return self._local.submit(task)
        answer: Future[Answer[None]] = Future()
        remote = self._client.submit(compile_here, task, code_digest(task.request), pure=False)
        remote.add_done_callback(lambda done: self._collect(done, answer))
        return answer

    def close(self) -> None:
        self._client.close()

    def _collect(self, remote: distributed.Future, answer: "Future[Answer[None]]") -> None:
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
