"""A worker's end of its socket.

Requests come pickled. Answers go back as JSON, which the main process checks against the reply's
class, so that no object of the user's or of the compiler's can get there.
"""

from __future__ import annotations

import fcntl
import json
import pickle
import socket
import threading
from collections.abc import Iterator
from typing import cast

from tritonpipe.worker.rpc.messages import Envelope, Question, Reply


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._incoming = connection.makefile("rb")
        self._lock = threading.Lock()

    def envelopes(self) -> Iterator[Envelope]:
        while self._incoming.peek(1):
            yield from pickle.load(self._incoming)

    def send(self, message: object) -> None:
        self._connection.sendall(as_json_line(message))

    def ask(self, question: Question[Reply]) -> Reply:
        """Threads and forked processes share the socket, and take turns."""
        with self._lock:
            fcntl.lockf(self._connection, fcntl.LOCK_EX)
            try:
                self.send({"asks": type(question).__name__, "question": question})
                return cast(Reply, pickle.load(self._incoming))
            finally:
                fcntl.lockf(self._connection, fcntl.LOCK_UN)


def as_json_line(message: object) -> bytes:
    return json.dumps(message, default=vars).encode() + b"\n"
