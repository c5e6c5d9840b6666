"""What each GPU allows a kernel, as its vendor documents it."""

from functools import cache

from tritonpipe.model.target import Target

_SHARED_KIB = {
    48: ("cuda:5?", "cuda:6?"),
    64: ("cuda:75", "hip:gfx90?", "hip:gfx94?", "hip:gfx1[01]??", "hip:gfx120?"),
    96: ("cuda:70", "cuda:72"),
    99: ("cuda:86", "cuda:89", "cuda:120", "cuda:121"),
    160: ("hip:gfx950",),
    163: ("cuda:80", "cuda:87"),
    227: ("cuda:90", "cuda:100", "cuda:101", "cuda:103", "cuda:110"),
    320: ("hip:gfx1250",),
}


@cache
def shared_memory_limit(target: Target) -> int | None:
    """The bytes of shared memory (LDS on AMD) that one program may use, if the chip is known."""
    return next((kib * 1024 for kib, chips in _SHARED_KIB.items() if target.matches(chips)), None)
