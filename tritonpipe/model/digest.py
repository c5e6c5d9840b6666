"""Content hashes."""

from hashlib import sha256

import msgspec

from tritonpipe.model.portable import portable

_ENCODER = msgspec.msgpack.Encoder(order="deterministic")


def digest_bytes(content: bytes | memoryview) -> str:
    return sha256(content).hexdigest()[:32]


def digest(*values: object) -> str:
    """A hash of plain data, in which 1, 1.0 and True differ.

    The order of a dict's keys does not count, and nor does the place of the base directory.
    """
    return digest_bytes(portable(_ENCODER.encode(values), _ENCODER))
