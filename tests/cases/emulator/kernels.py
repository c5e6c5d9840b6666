"""Kernels for the emulator's tests of memory, control flow and errors."""

import triton
import triton.language as tl


@triton.jit
def copy(x, out, n, shift, BLOCK: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + at + shift, mask=at < n, other=-1)  # copy's load
    tl.store(out + at, values)  # copy's store


@triton.jit
def wrapping_offsets(x, out, start):
    tl.store(out + tl.arange(0, 4), tl.load(x + (start + tl.arange(0, 4))))


@triton.jit
def through_table(table, out):
    source = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tl.store(out + tl.program_id(0) * 4 + tl.arange(0, 4), tl.load(source + tl.arange(0, 4)))


@triton.jit
def either(x, y, out, shift):
    at = tl.arange(0, 4)
    base = x
    if tl.program_id(0) % 2:
        base = y
    mixed = tl.where(at < 3, base + at, y + at + shift)
    tl.store(out + tl.program_id(0) * 4 + at, tl.load(mixed))


@triton.jit
def reinterpret(x, out):
    halves = (x + 1).to(tl.pointer_type(tl.int16)) + 1
    tl.store(out + tl.arange(0, 2), tl.load(halves.to(tl.pointer_type(tl.int32)) + tl.arange(0, 2)))


@triton.jit
def tiles(x, out, rows, columns, row_step, column_step, HOLES: tl.constexpr):
    i = tl.program_id(0) * 4 + tl.arange(0, 4)[:, None]
    j = tl.program_id(1) * 8 + tl.arange(0, 8)[None, :]
    inside = (i < rows) & (j < columns) & ((i + j) % HOLES != HOLES - 1)
    values = tl.load(x + i * row_step + j * column_step, mask=inside)
    tl.store(out + i * columns + j, values + 1, mask=inside)


@triton.jit
def from_neighbour(x, distance):
    at = tl.program_id(0) * 4 + tl.arange(0, 4)
    tl.store(x + at + distance, tl.load(x + at) + 1)


@triton.jit
def two_stores(x):
    tl.store(x + tl.program_id(0), 1)
    tl.store(x + tl.program_id(0) + 1, 2)


@triton.jit
def one_store(x, step):
    tl.store(x + tl.program_id(0) * step + tl.arange(0, 4), tl.program_id(0))


@triton.jit
def tickets(counter, out, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out + tl.program_id(0) * BLOCK + at, tl.atomic_add(counter + at % 2, 1))


@triton.jit
def bitwise_atomics(x, out):
    value = tl.load(x + tl.program_id(0))
    tl.atomic_and(out, value)
    tl.atomic_or(out + 1, value)
    tl.atomic_xor(out + 2, value)
    tl.atomic_xchg(out + 3, value)


@triton.jit
def grid_barrier(x, arrived, out, expected):
    program, programs = tl.program_id(0), tl.num_programs(0)
    tl.store(x + program, program * 10)
    tl.atomic_add(arrived, 1)
    while tl.load(arrived, volatile=True) < expected:
        pass
    tl.store(out + program, tl.load(x + (program + 1) % programs))


@triton.jit
def chain_backwards(flags, out):
    program = tl.program_id(0)
    tl.atomic_poll(flags + program + 1, 1)
    tl.store(out + program, tl.atomic_load(out + program + 1) + 1)
    tl.atomic_store(flags + program, 1)


@triton.jit(noinline=True)
def collatz(n):
    steps = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


@triton.jit
def diverging(x, out):
    program = tl.program_id(0)
    if program % 5 == 4:
        return
    total, source = tl.zeros((4,), tl.int32), x + tl.arange(0, 4)
    for index in range(program % 7, 0, -2):
        total += tl.load(source) * index
        source += 1
    tl.store(out + program * 4 + tl.arange(0, 4), total + collatz(program + 1) + tl.load(source))


@triton.jit
def checked(x, out):
    at = tl.program_id(0) * 2 + tl.arange(0, 2)
    values = tl.load(x + at)
    tl.device_print("x", values)
    tl.store(out + at, values)
    tl.device_assert(values >= 0, "x is negative")


@triton.jit
def assembly(x):
    tl.store(x, 1)
    tl.store(x + 1, tl.inline_asm_elementwise("mov.u32 $0, %smid;", "=r", [], tl.int32, False, 1))


@triton.jit
def tuples(pointers, sizes, one, flag, scale):
    at = tl.arange(0, 4)
    values = tl.load(pointers[0] + at * sizes[0]) * scale + sizes[1] + one
    tl.store(pointers[1] + at, values, mask=flag)


@triton.jit
def host_descriptors(source, target, shift):
    row = tl.program_id(0) * 8
    target.store([row, 0], source.load([row + shift, 0]))


@triton.jit
def descriptor_rows(x, chosen, out):
    source = tl.make_tensor_descriptor(x, [10, 12], [12, 1], [1, 16], padding_option="nan")
    target = tl.make_tensor_descriptor(out, [16, 16], [16, 1], [1, 16])
    rows = tl.load(chosen + tl.arange(0, 8))
    target.scatter(source.gather(rows, 0), rows, 0)
    target.atomic_add([0, 0], tl.full((1, 16), 100, tl.float32))


@triton.jit
def block_pointers(x, out, rows, columns, CHECKED: tl.constexpr):
    row = tl.program_id(0) * 4
    source = tl.make_block_ptr(x, (rows, columns), (1, rows), (row, 0), (4, 4), (0, 1))
    target = tl.make_block_ptr(out, (rows, 8), (8, 1), (row, 0), (4, 4), (1, 0))
    for _ in range(tl.program_id(0) + 1):
        values = tl.load(source, boundary_check=CHECKED, padding_option="nan")
        tl.store(target, values, boundary_check=(0,))
        source, target = tl.advance(source, (0, 4)), tl.advance(target, (0, 4))


@triton.jit
def last_positive(value, index, next_value, next_index):
    if next_value > 0:
        value, index = next_value, next_index
    return value, index


@triton.jit
def ordered(a, b):
    if a > b:
        return b, a
    return a, b


@triton.jit
def combiners(x, out):
    at = tl.arange(0, 8)
    values, out = tl.load(x + tl.program_id(0) * 8 + at), out + tl.program_id(0) * 32 + at
    tl.store(out, tl.reduce((values, at), 0, last_positive)[1])
    tl.store(out + 8, tl.associative_scan((values, at), 0, last_positive)[0])
    tl.store(out + 16, tl.map_elementwise(ordered, values, at)[0])
    tl.store(out + 24, tl.cumsum(values, 0, reverse=True) + tl.sum(tl.full((16,), 2, tl.int32)))
