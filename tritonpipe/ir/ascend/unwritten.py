"""Buffers whose contents go to GM though nothing has written them."""

from tritonpipe.ir.ascend.hivm import STORE, lies_in
from tritonpipe.ir.bindings import Operation
from tritonpipe.ir.operations import users

_VIEWS = ("cast", "collapse_shape", "expand_shape", "reinterpret_cast", "subview")


def unwritten_stores(alloc: Operation) -> list[Operation]:
    """The stores from the buffer of a `memref.alloc` in UB, if nothing else uses that buffer."""
    stores, views = [], [alloc.result] if lies_in(alloc.result, "ub") else []
    while views:
        for user in users(views.pop()):
            if user.name == STORE:
                stores.append(user)
            elif user.name.removeprefix("memref.") in _VIEWS:
                views.append(user.result)
            elif user.name != "annotation.mark":
                return []
    return stores
