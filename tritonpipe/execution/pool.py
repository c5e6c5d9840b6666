"""Warm workers on this machine."""

import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import msgspec

from tritonpipe.backends import backend_of
from tritonpipe.toolchains.task import Task
from tritonpipe.toolchains.toolchain import Interpreter, interpreter_for
from tritonpipe.worker.compile.messages import CompilerRequest
from tritonpipe.worker.rpc.messages import Answer, Input, Reply

if TYPE_CHECKING:
    from tritonpipe.toolchains.process import Worker

_IDLE_WORKERS_PER_SLOT = 4


class LocalPool:
    """A worker starts when a task first needs it, and then stays for the next."""

    def __init__(self, slots: int | None = None) -> None:
        self.slots = slots or len(os.sched_getaffinity(0))
        self._compilers = ThreadPoolExecutor(self.slots, "tritonpipe")
        # Passes are many and brief. In the compilers' queue, they would leave cores idle.
        self._passes = ThreadPoolExecutor((self.slots + 1) // 2, "tritonpipe-passes")
        self._lock = threading.Lock()
        self._idle: list[tuple[Interpreter, Worker]] = []
        self._busy: set[Worker] = set()
        self._closed = False

    def submit(self, tasks: Sequence[Task[None]]) -> "Future[list[Answer[None]]]":
        threads = self._compilers if tasks[0].toolchains else self._passes
        first = threads.submit(self._run, tasks)
        if not any(task.follow_up for task in tasks):
            return first
        whole: Future[list[Answer[None]]] = Future()

        def finish() -> None:
            try:
                whole.set_result(list(map(self._followed_up, tasks, first.result())))
            except BaseException as error:
                whole.set_exception(error)

        # Among the passes, a follow-up needs no worker of its own.
        first.add_done_callback(lambda _: self._passes.submit(finish))
        return whole

    def call(self, task: Task[Reply]) -> Answer[Reply]:
        """Runs a task now, on the caller's thread."""
        return self._followed_up(task, *self._run([task]))

    def _followed_up(self, task: Task[Reply], answer: Answer[Reply]) -> Answer[Reply]:
        if task.follow_up is None or not answer.files or not answer.repeatable:
            return answer
        published = Input("", is_mlir=True, files=answer.files)
        more = self.call(
            Task(task.follow_up, env=task.env, inputs=(published,), limits=task.limits)
        )
        if more.failure:
            return Answer(outcome=more.outcome, failure=more.failure, repeatable=False)
        return replace(
            answer,
            files=answer.files | more.files,
            metrics=answer.metrics | more.metrics,
            seconds=answer.seconds + more.seconds,
        )

    def _run(self, tasks: Sequence[Task[Reply]]) -> list[Answer[Reply]]:
        """If one of them ends its worker, the rest go to another."""
        answers: list[Answer[Reply]] = []
        is_in_doubt = False
        while rest := tasks[len(answers) :]:
            with self._lent(_interpreter_of(rest[0]), may_be_used=not is_in_doubt) as worker:
                answers += worker.run_in_turn(rest)
            # What filled the memory may be left from an earlier task.
            is_in_doubt = answers[-1].outcome == "out-of-memory" and worker.has_answered
            if is_in_doubt:
                answers.pop()
        return answers

    @contextmanager
    def _lent(self, interpreter: Interpreter, may_be_used: bool) -> Iterator["Worker"]:
        worker = self._take(interpreter, may_be_used)
        try:
            yield worker
        except BaseException:
            worker.kill()
            raise
        finally:
            self._give_back(interpreter, worker)

    @contextmanager
    def fresh(self, interpreter: Interpreter) -> Iterator["Worker"]:
        """For a user's Python, which leaves a worker unfit for anything else."""
        with self._lent(interpreter, may_be_used=False) as worker:
            yield worker
            worker.kill()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            idle = [worker for _, worker in self._idle]
            self._idle.clear()
            for worker in (*idle, *self._busy):
                worker.kill()
        for threads in (self._compilers, self._passes):
            threads.shutdown(cancel_futures=True)
        for worker in idle:
            worker.close()

    def _take(self, interpreter: Interpreter, may_be_used: bool) -> "Worker":
        from tritonpipe.toolchains.process import Worker

        with self._lock:
            if self._closed:
                raise CancelledError
            fitting = [at for at, (its, _) in enumerate(self._idle) if its == interpreter]
            worker = (
                self._idle.pop(fitting[-1])[1] if fitting and may_be_used else Worker(interpreter)
            )
            self._busy.add(worker)
            return worker

    def _give_back(self, interpreter: Interpreter, worker: "Worker") -> None:
        with self._lock:
            self._busy.remove(worker)
            if worker.alive:
                self._idle.append((interpreter, worker))
                if len(self._idle) <= self.slots * _IDLE_WORKERS_PER_SLOT:
                    return
                _, worker = self._idle.pop(0)
        worker.close()


def _interpreter_of(task: Task[Any]) -> Interpreter:
    interpreter = interpreter_for(task.toolchains, task.env)
    if isinstance(task.request, CompilerRequest) and task.toolchains:
        target = task.request.target
        if backend_of(target).remembers_chip(task.toolchains[0]):
            return msgspec.structs.replace(interpreter, chip=str(target))
    return interpreter
