"""Starts a worker and supervises it: `python start.py CHANNEL_FD SCRATCH [IMPORT_PATH...]`.

A compiler that hangs holds the GIL, so the worker cannot notice that tritonpipe has gone. This
process does: its standard input closes however tritonpipe ends, `kill -9` included.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import importlib.util
import os
import shutil
import signal
import socket
import sys
import threading


def _work(channel: socket.socket, import_path: list[str]) -> None:
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # Imports make many objects and no garbage.
    gc.set_threshold(20_000)
    sys.path[:0] = import_path
    _import_package()
    importlib.import_module("tritonpipe.worker.rpc.serve").serve(channel)


def _import_package() -> None:
    """By its path, since the folder around it may hold another Triton than the toolchain's."""
    path = os.path.abspath(os.path.join(__file__, "../../../__init__.py"))
    spec = importlib.util.spec_from_file_location("tritonpipe", path)
    assert spec is not None and spec.loader is not None
    package = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)


def _announce_exit(worker: int, channel: socket.socket) -> None:
    status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    with contextlib.suppress(OSError):
        channel.sendall(b'{"exited": %d}\n' % status)


def main() -> None:
    descriptor, scratch, *import_path = sys.argv[1:]
    channel = socket.socket(fileno=int(descriptor))
    channel.set_inheritable(False)
    # Python put this file's folder first, where our modules would hide others of the same name.
    with contextlib.suppress(ValueError):
        sys.path.remove(os.path.dirname(os.path.realpath(__file__)))
    worker = os.fork()
    if worker == 0:
        os.setpgid(0, 0)
        return _work(channel, import_path)
    os.setpgid(worker, worker)
    watcher = threading.Thread(target=_announce_exit, args=(worker, channel))
    watcher.start()
    # A byte asks only for the kill, and leaves the scratch folder to be read.
    os.read(0, 1)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(worker, signal.SIGKILL)
    watcher.join()
    with contextlib.suppress(OSError):
        channel.shutdown(socket.SHUT_WR)
    sys.stdin.buffer.read()
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    main()
