"""A worker process, seen from outside."""

import json
import os
import pickle
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import msgspec

from tritonpipe.model.errors import ToolchainError
from tritonpipe.model.failure import Failure, Outcome
from tritonpipe.toolchains.environment import worker_environment
from tritonpipe.toolchains.fingerprint import PACKAGE_FOLDER
from tritonpipe.toolchains.task import Answerers, Limits, Task
from tritonpipe.toolchains.toolchain import Interpreter
from tritonpipe.worker.rpc.messages import (
    CRASH_REPORT,
    JOURNAL,
    PUBLISHED,
    Answer,
    CrashReport,
    Envelope,
    File,
    Reply,
    reply_type,
)

_START = PACKAGE_FOLDER / "worker/rpc/start.py"
_SECONDS_BETWEEN_CHECKS = 0.5
_LOG_TAIL_BYTES = 20_000
_READ_BYTES = 1 << 16
# A compiler raises these on itself. Any other signal came from outside.
_CRASH_SIGNALS = {signal.SIGABRT, signal.SIGSEGV, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP}


class _WorkerLost(Exception):
    def __init__(self, outcome: Outcome, message: str, help: str = "") -> None:
        self.outcome, self.message, self.help = outcome, message, help


class Worker:
    """Runs one task at a time. Whatever a task does to the process, `run` returns an answer."""

    def __init__(self, interpreter: Interpreter) -> None:
        self.alive = True
        self.has_answered = False
        self.scratch = Path(tempfile.mkdtemp(prefix="tritonpipe-"))
        self._log = (self.scratch / "log").open("a+b", buffering=0)
        self._channel, theirs = socket.socketpair()
        self._unread = bytearray()
        arguments = [str(theirs.fileno()), str(self.scratch), *interpreter.import_path]
        with theirs:
            self._process = subprocess.Popen(
                [interpreter.python, str(_START), *arguments],
                stdin=subprocess.PIPE,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                env=worker_environment(dict(interpreter.env), self.scratch),
                start_new_session=True,
            )

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, task: Task[Reply], answerers: Answerers | None = None) -> Answer[Reply]:
        (answer,) = self.run_in_turn([task], answerers)
        return answer

    def run_in_turn(
        self, tasks: Sequence[Task[Reply]], answerers: Answerers | None = None
    ) -> list[Answer[Reply]]:
        """Only the last task may leave files. If one ends the worker, the rest get no answer."""
        folder = self.scratch / "task"
        answers: list[Answer[Reply]] = []
        started = time.monotonic()
        try:
            folder.mkdir(exist_ok=True)
            self._send([_envelope(task, folder) for task in tasks])
            for task in tasks:
                answers.append(self._answer_of(task, answerers or {}))
                self.has_answered, started = True, time.monotonic()
            answers[-1] = replace(answers[-1], files=_published(folder) | _journal(folder))
        except _WorkerLost as lost:
            self.kill_and_wait()
            answers.append(self._after_loss(lost, folder, time.monotonic() - started))
        except OSError as error:
            raise ToolchainError(
                f"cannot use the temporary folder {self.scratch.parent}: {error.strerror}",
                hint="free some space there, or set TMPDIR",
            ) from None
        finally:
            with suppress(OSError):
                _empty(folder)
        return answers

    def printed(self) -> str:
        """The end of what the last task wrote to standard output and standard error."""
        start = max(0, os.fstat(self._log.fileno()).st_size - _LOG_TAIL_BYTES)
        return os.pread(self._log.fileno(), _LOG_TAIL_BYTES, start).decode("utf-8", "replace")

    def kill_and_wait(self) -> None:
        """Ends the worker and all that it started. Its scratch folder stays."""
        self.alive = False
        assert self._process.stdin is not None
        with suppress(OSError, ValueError):  # It may have been killed already.
            os.write(self._process.stdin.fileno(), b"\0")
            while self._read():
                pass

    def kill(self) -> None:
        """It does not wait, and the scratch folder goes. Any thread may call this."""
        self.alive = False
        assert self._process.stdin is not None
        self._process.stdin.close()

    def close(self) -> None:
        self.kill()
        self._process.wait()
        self._channel.close()
        self._log.close()

    def _answer_of(self, task: Task[Reply], answerers: Answerers) -> Answer[Reply]:
        while "asks" in (received := self._receive(task.limits)):
            self._send(_answer_to(received, answerers))
        shape = cast(Any, Answer)[reply_type(task.request)]
        return cast(Answer[Reply], msgspec.convert(received, shape))

    def _after_loss(self, lost: _WorkerLost, folder: Path, seconds: float) -> Answer[Any]:
        advice, files = _crash_report(folder)
        help = "; ".join(filter(None, (advice, lost.help)))
        return Answer(
            outcome=lost.outcome,
            failure=Failure(lost.message, log=self.printed(), help=help),
            files=files | _journal(folder),
            repeatable=False,
            seconds=seconds,
        )

    def _send(self, message: object) -> None:
        # If the worker is gone, the reply says how it ended.
        with suppress(ConnectionError):
            self._channel.sendall(pickle.dumps(message, protocol=4))

    def _receive(self, limits: Limits) -> dict[str, Any]:
        deadline = time.monotonic() + limits.seconds
        while (end := self._unread.find(b"\n")) < 0:
            self._wait_for_reply(deadline, limits)
            if not (more := self._read()):
                raise _how_it_ended(self._process.wait())
            self._unread += more
        reply: dict[str, Any] = json.loads(self._unread[:end])
        del self._unread[: end + 1]
        if "exited" in reply:
            raise _how_it_ended(reply["exited"])
        return reply

    def _wait_for_reply(self, deadline: float, limits: Limits) -> None:
        channel = select.poll()
        channel.register(self._channel, select.POLLIN)
        while not channel.poll(
            1000 * max(0, min(_SECONDS_BETWEEN_CHECKS, deadline - time.monotonic()))
        ):
            if time.monotonic() >= deadline:
                message = f"timed out after {limits.seconds:g} s"
                raise _WorkerLost("timed-out", message, "raise `timeout` or --timeout")
            if self._resident_mib() > limits.memory_mib:
                message = f"used more than {limits.memory_mib} MiB of memory"
                raise _WorkerLost("out-of-memory", message, "raise `memory` or --memory")

    def _read(self) -> bytes:
        """Empty once the worker has gone."""
        with suppress(ConnectionError):
            return self._channel.recv(_READ_BYTES)
        return b""

    def _resident_mib(self) -> int:
        import psutil

        with suppress(psutil.Error):
            family = psutil.Process(self._process.pid).children(recursive=True)
            return sum(member.memory_info().rss for member in family) >> 20
        return 0


def _answer_to(received: dict[str, Any], answerers: Answerers) -> object:
    (kind,) = (kind for kind in answerers if kind.__name__ == received["asks"])
    return answerers[kind](msgspec.convert(received["question"], kind))


def _how_it_ended(status: int) -> _WorkerLost:
    if status >= 0:
        return _WorkerLost("crashed", f"the process exited with status {status}")
    name = signal.Signals(-status).name
    if -status in _CRASH_SIGNALS:
        return _WorkerLost("crashed", f"the process crashed with {name}")
    return _WorkerLost("killed", f"the process was killed by {name}")


def _envelope(task: Task[Any], folder: Path) -> Envelope:
    """The task with its files written out, since compilers want paths."""
    inputs = []
    for position, given in enumerate(task.inputs):
        stem = f"{folder}/input{position}-"
        paths = {role: _on_disk(file, stem + role) for role, file in given.files.items()}
        inputs.append(replace(given, files=paths))
    return Envelope(
        request=task.request,
        inputs=tuple(inputs),
        facts=task.facts,
        options=task.options,
        toolchain_folders={toolchain.name: toolchain.folder for toolchain in task.toolchains},
        folder=str(folder),
        seconds=task.limits.seconds,
    )


def _on_disk(file: File | str, stem: str) -> str:
    if isinstance(file, str):
        return file
    Path(stem + file.suffix).write_bytes(file.content)
    return stem + file.suffix


def _published(folder: Path) -> dict[str, File]:
    paths = (folder / name for name in sorted(os.listdir(folder)) if name.startswith(PUBLISHED))
    return {
        path.stem.removeprefix(PUBLISHED): File(path.suffix, path.read_bytes()) for path in paths
    }


def _empty(folder: Path) -> None:
    """Making it again would cost as much as a pass."""
    for entry in os.scandir(folder):
        (shutil.rmtree if entry.is_dir(follow_symlinks=False) else os.unlink)(entry)


def _journal(folder: Path) -> dict[str, File]:
    with suppress(FileNotFoundError):
        return {JOURNAL: File(".jsonl", (folder / JOURNAL).read_bytes())}
    return {}


def _crash_report(folder: Path) -> tuple[str, dict[str, File]]:
    """The advice and the files that a handler left. It may have died while it wrote them."""
    with suppress(FileNotFoundError, msgspec.DecodeError):
        report = msgspec.json.decode((folder / CRASH_REPORT).read_bytes(), type=CrashReport)
        return report.help, {"reproducer": File(".mlir", report.reproducer.encode())}
    return "", {}
