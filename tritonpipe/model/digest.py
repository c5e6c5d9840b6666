"""Content hashes."""

from hashlib import sha256

import msgspec

_encode = msgspec.msgpack.Encoder(order="deterministic").encode


def digest_bytes(content: bytes | memoryview) -> str:
    return sha256(content).hexdigest()[:32]


def digest(*values: object) -> str:
    """A hash of plain data. The order of a dict's keys does not count; 1, 1.0 and True differ."""
    return digest_bytes(_encode(values))
