"""What the model knows of a launch. It holds counts, and no times."""

from dataclasses import dataclass, field


@dataclass
class Stretch:
    """One run of a function's or a loop's body, less the loops inside.

    An instruction counts once for each warp that runs it.
    """

    runs: float
    """By an average program."""
    most_runs: float
    """By the program that runs it most."""
    warps: int
    team: int = 0
    """Under warp specialization, teams other than 0 run side by side."""

    arithmetic: float = 0
    indexing: float = 0
    """Instructions on integers and addresses."""
    special: float = 0
    """Instructions for the unit that has `exp2`, `rsqrt` and the like."""
    group_flops: float = 0
    """Of `wgmma`. Flops are weighted so that fp16's count once."""
    warp_flops: float = 0
    """Of the older `mma`."""
    operand_bytes: float = 0
    """What `wgmma` reads from shared memory."""
    shared_bytes: float = 0
    """What threads move to and from shared memory."""
    transposed: float = 0
    """Instructions that write single elements there, and conflict in its banks."""
    requests: float = 0
    """Lines of 128 bytes that the warps' global accesses look up in L1."""
    l2_bytes: float = 0
    l2_lines: float = 0
    written_lines: float = 0
    atomic_bytes: float = 0

    load_waits: int = 0
    """How often the program stops until a load is back."""
    product_waits: int = 0
    barriers: int = 0
    shuffles: int = 0
    """Those that wait for each other."""
    prefetched: int = 0
    """How many trips' loads a pipelined loop keeps in flight."""
    overlaps: bool = False
    """Whether the tensor cores go on with one trip's product during the next."""


@dataclass
class Work:
    programs: int
    stretches: list[Stretch] = field(default_factory=list)
    read_bytes: float = 0
    """From device memory, by the whole launch, if each byte comes once."""
    written_bytes: float = 0
    reread_bytes: float = 0
    """What a program reads a second time, in another loop."""
