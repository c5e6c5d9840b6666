"""The operations of ttir and ttgir that reach global memory, and the order of their operands."""

from typing import NamedTuple


class Form(NamedTuple):
    """What an operation does, and which groups of its operands are which."""

    verb: str
    address: int
    mask: int | None
    base: int | None = None
    """The one pointer of an AMD buffer operation, whose `address` is then offsets from it."""


FORMS = {
    "tt.load": Form("load", address=0, mask=1),
    "tt.store": Form("store", address=0, mask=2),
    "tt.atomic_rmw": Form("atomic", address=0, mask=2),
    "tt.atomic_cas": Form("atomic", address=0, mask=None),
    "ttg.async_copy_global_to_local": Form("load", address=0, mask=2),
    "amdg.buffer_load": Form("load", address=1, mask=3, base=0),
    "amdg.buffer_load_to_local": Form("load", address=2, mask=3, base=1),
    "amdg.buffer_store": Form("store", address=2, mask=4, base=1),
    "amdg.buffer_atomic_rmw": Form("atomic", address=1, mask=4, base=0),
    "amdg.buffer_atomic_cas": Form("atomic", address=1, mask=None, base=0),
}

LOADED = {name for name, form in FORMS.items() if form.verb != "store"} | {"ttg.local_load"}
"""The operations whose results come from memory. A pipelined load arrives through shared memory."""
