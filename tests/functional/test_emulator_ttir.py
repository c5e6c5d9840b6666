"""The emulator on real ttir: memory, control flow, programs that meet, and errors."""

import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import CASES, write
from support.emulation import Descriptor, Kernels

from tritonpipe.emulator.errors import AssertionFailed, EmulationError, NotEmulated, TimedOut
from tritonpipe.emulator.observer import Observer
from tritonpipe.model.launch import Tensor

SOURCE = CASES / "emulator/kernels.py"


@pytest.fixture(scope="module")
def kernels(session, tmp_path_factory):
    return Kernels(session, SOURCE, tmp_path_factory.mktemp("emulator"))


def numbers(*shape, dtype="i4"):
    return np.arange(np.prod(shape)).astype(dtype).reshape(shape)


def test_a_load_outside_its_tensor_is_poison_and_a_fault(kernels):
    x, out = numbers(10, dtype="f4"), np.zeros(16, "f4")
    memory = kernels.copy[4](x, out, 14, 0, BLOCK=4)
    assert_array_equal(out, [*range(10), *[np.nan] * 4, -1, -1])
    (fault,) = memory.faults
    assert (fault.kind, fault.argument, fault.program, fault.lane) == ("load", "x", (2, 0, 0), (2,))
    assert (fault.offset, fault.extent, fault.count) == (10, 10, 4)
    assert fault.location.line == kernels.line_of("copy's load")
    assert memory.written == {"out"}


def test_a_store_outside_its_tensor_is_dropped_even_where_another_lies(kernels):
    x, out = numbers(16, dtype="f4"), np.zeros(6, "f4")
    memory = kernels.copy[4](x, out, 16, 0, BLOCK=4, memory={"addresses": {"out": 64, "x": 88}})
    assert_array_equal(x, range(16))
    assert_array_equal(out, range(6))
    assert [(f.kind, f.argument, f.count) for f in memory.faults] == [("store", "out", 10)]


def test_an_access_outside_a_view_but_inside_its_storage_is_no_fault(kernels):
    x, out = numbers(16, dtype="f4"), np.zeros(8, "f4")
    assert not kernels.copy[2](x[6:8], out, 8, -4, BLOCK=4).faults
    assert_array_equal(out, range(2, 10))


def test_chosen_programs_of_a_huge_grid_run_on_memory_made_on_demand(kernels):
    size, asked = 2**32, []
    x, out = (Tensor("i32", (size,), (1,), 0, name, size * 4) for name in "xy")

    def fill(name, tensor, start, stop):
        asked.append(stop - start)
        return np.arange(start, stop) % 1000 if name == "x" else 7

    kernel, given = kernels.prepare("copy", (2**30,), x, out, np.int64(size), 2, BLOCK=4)
    memory = given.memory(fill=fill)
    kernel.run(given.launch, given.signature, memory, programs=[(0,), (2**30 - 1,)])
    twin = memory.copy()
    kernel.run(given.launch, given.signature, twin, programs=[1])
    offsets = [0, 4, size - 4]
    assert_array_equal(memory.read("out", offsets), [2, 7, (size - 2) % 1000])
    assert_array_equal(twin.read("out", offsets), [2, 6, (size - 2) % 1000])
    assert [(fault.offset, fault.count) for fault in memory.faults] == [(size, 2)]
    assert not twin.faults
    assert sum(asked) < 2**15
    with pytest.raises(EmulationError, match="is not in the grid"):
        kernel.run(given.launch, given.signature, memory, programs=[2**30])


def test_offsets_wrap_in_32_bits(kernels):
    x, out = Tensor("i8", (2**32,), (1,), 0, "x", 2**32), np.ones(4, "i1")
    (fault,) = kernels.wrapping_offsets[1](x, out, 2**31 - 2).faults
    assert (fault.lane, fault.offset, fault.count) == ((2,), -(2**31), 2)


def test_pointers_from_a_table_reach_what_resolve_gives(kernels):
    held = {4096: numbers(4, dtype="f4"), 8192: numbers(3, dtype="f4") + 10}

    def resolve(address):
        return (address, held[address].view("u1")) if address in held else None

    out = np.zeros(12, "f4")
    table = np.array([8192, 4096, 512], "i8")
    memory = kernels.through_table[3](table, out, memory={"resolve": resolve})
    assert_array_equal(out, [10, 11, 12, np.nan, 0, 1, 2, 3, *[np.nan] * 4])
    assert {(f.argument, f.offset) for f in memory.faults} == {("0x2000", 3), ("", 512)}


def test_each_lane_keeps_its_own_origin(kernels):
    x, y, out = numbers(4), numbers(4) + 10, np.zeros((3, 4), "i4")
    assert not kernels.either[3](x, y, out, 0).faults
    assert_array_equal(out, [[0, 1, 2, 13], [10, 11, 12, 13], [0, 1, 2, 13]])
    (fault,) = kernels.either[3](x, y, out, 2).faults
    assert (fault.argument, fault.offset, fault.count) == ("y", 5, 3)


def test_a_pointer_can_change_its_type_and_lose_its_alignment(kernels):
    x, out = numbers(4) * 0x10003, np.zeros(2, "i4")
    kernels.reinterpret[1](x, out)
    assert out.tobytes() == x.tobytes()[6:14]


@pytest.mark.parametrize("holes", [3, 1000])
@pytest.mark.parametrize("batch_size", [1, 2, 100])
@pytest.mark.parametrize("view", [np.asarray, np.transpose, np.flip, lambda x: x[::2, 1::2]])
def test_masked_tiles_of_a_strided_view(kernels, view, batch_size, holes):
    x = view(numbers(21, 19))
    out, steps = np.zeros(x.shape, "i4"), [np.int32(stride // 4) for stride in x.strides]
    memory = kernels.tiles[6, 3](x, out, *x.shape, *steps, HOLES=holes, batch_size=batch_size)
    is_hole = np.indices(x.shape).sum(0) % holes == holes - 1
    assert_array_equal(out, np.where(is_hole, 0, x + 1))
    assert_array_equal(memory.read("x"), x)
    assert not memory.faults


@pytest.mark.parametrize("distance", [0, 2, 4, 32])
def test_programs_see_the_stores_of_earlier_ones(kernels, distance):
    x, steps, seen = numbers(64), [], []
    expected = x.copy()
    for start in range(0, 32, 4):
        expected[start + distance : start + distance + 4] = expected[start : start + 4] + 1
    observer = Observer(access=seen.append, progress=lambda done, total: steps.append(done))
    kernels.from_neighbour[8](x, distance, observer=observer)
    assert_array_equal(x, expected)
    assert steps == ([8] if distance in (0, 32) else list(range(1, 9)))
    stores = [access for access in seen if access.kind == "store"]
    assert_array_equal(np.vstack([store.offsets for store in stores]), numbers(8, 4) + distance)


def test_the_last_program_to_store_wins(kernels):
    x = np.zeros(5, "i4")
    kernels.two_stores[4](x)
    assert_array_equal(x, [1, 1, 1, 1, 2])
    kernels.one_store[7](x, 0)
    assert_array_equal(x, [6, 6, 6, 6, 2])
    kernels.one_store[2](x[1:], -1)
    assert_array_equal(x, [1, 1, 1, 1, 0])


def test_atomics_take_turns(kernels):
    counter, out = np.zeros(2, "i4"), np.zeros(12, "i4")
    kernels.tickets[3](counter, out, BLOCK=4)
    assert_array_equal(out, numbers(12) // 2)
    counter, out = np.zeros(2, "i4"), np.zeros(48, "i4")
    kernels.tickets[3](counter, out, BLOCK=16)
    assert_array_equal(out, numbers(48) // 2)
    assert_array_equal(counter, [24, 24])
    x, out = np.array([7, 13, 21], "i4"), np.array([-1, 0, 0, 0], "i4")
    kernels.bitwise_atomics[3](x, out)
    assert_array_equal(out, [7 & 13 & 21, 7 | 13 | 21, 7 ^ 13 ^ 21, 21])


def test_programs_wait_for_later_ones(kernels):
    out = np.zeros(40, "i4")
    kernels.grid_barrier[40](np.zeros(40, "i4"), np.zeros(1, "i4"), out, 40)
    assert_array_equal(out, np.roll(numbers(40) * 10, -1))
    flags, out = np.array([0] * 6 + [1], "i4"), np.zeros(7, "i4")
    kernels.chain_backwards[6](flags, out)
    assert_array_equal(out, [6, 5, 4, 3, 2, 1, 0])


def test_a_wait_that_never_ends_times_out_at_its_line(kernels):
    kernel, given = kernels.prepare("grid_barrier", (4,), *(np.zeros(4, "i4") for _ in "xyz"), 5)
    with pytest.raises(TimedOut) as raised:
        kernel.run(given.launch, given.signature, given.memory(), deadline=time.monotonic() + 0.5)
    assert raised.value.location.line == kernels.line_of("volatile=True")


def collatz(n):
    return 0 if n == 1 else 1 + collatz(3 * n + 1 if n % 2 else n // 2)


def test_programs_part_at_returns_loops_and_calls(kernels):
    x, out = numbers(8) + 1, np.zeros((30, 4), "i4")
    kernels.diverging[30](x, out)
    for program, row in enumerate(out):
        factors = [*range(program % 7, 0, -2), 1]
        total = sum(x[at : at + 4] * factor for at, factor in enumerate(factors))
        assert_array_equal(row, 0 if program % 5 == 4 else total + collatz(program + 1))


def test_combiners_may_branch_and_need_not_commute(kernels):
    x, out = np.random.default_rng(0).integers(-9, 9, (5, 8), "i4"), np.zeros((5, 4, 8), "i4")
    kernels.combiners[5](x, out)
    last = np.maximum.accumulate(np.where(x > 0, numbers(8), 0), axis=1)
    assert_array_equal(out[:, 0, 0], last[:, -1])
    assert_array_equal(out[:, 1], np.take_along_axis(x, last, 1))
    assert_array_equal(out[:, 2], np.minimum(x, numbers(8)))
    assert_array_equal(out[:, 3], x[:, ::-1].cumsum(1)[:, ::-1] + 32)


def test_an_assertion_stops_the_first_program_that_fails_it(kernels):
    x, out, printed = np.array([1, 2, 3, -4, -5, 6], "i4"), np.zeros(6, "i4"), []
    with pytest.raises(AssertionFailed) as raised:
        kernels.checked[3](x, out, observer=Observer(printed=printed.append))
    error = raised.value
    assert (error.message, error.program) == ("x is negative", (1, 0, 0))
    assert error.location.line == kernels.line_of("x is negative")
    assert_array_equal(out, [1, 2, 3, -4, 0, 0])
    assert [event.text for event in printed] == [
        "pid (0, 0, 0) idx (0) x: 1\npid (0, 0, 0) idx (1) x: 2\n",
        "pid (1, 0, 0) idx (0) x: 3\npid (1, 0, 0) idx (1) x: -4\n",
    ]


def test_an_observer_sees_each_result(kernels):
    x, results = numbers(6), []
    kernels.checked[3](x, np.zeros(6, "i4"), observer=Observer(result=results.append))
    (load,) = (result for result in results if result.operation.name == "tt.load")
    assert_array_equal(load.values[0], x.reshape(3, 2))
    assert_array_equal(load.operands[0] - load.operands[0][0, 0], x.reshape(3, 2) * 4)


def test_inline_assembly_is_refused_before_anything_runs(kernels):
    with pytest.raises(NotEmulated) as raised:
        kernels.prepare("assembly", (1,), np.zeros(2, "i4"))
    assert raised.value.operation == "tt.elementwise_inline_asm"
    assert raised.value.location.line == kernels.line_of("inline_asm")


def test_tuples_and_arguments_that_are_compiled_in(kernels):
    x, out = numbers(4, dtype="f4"), np.zeros(4, "f4")
    kernel, given = kernels.prepare("tuples", (1,), (x, out), (1, 5), 1, True, 0.5)
    kernel.run(given.launch, given.signature, given.memory())
    assert_array_equal(out, x / 2 + 6)
    del given.launch.args["sizes.1"]
    with pytest.raises(EmulationError, match=r"no value for the argument 'sizes\.1'"):
        kernel.run(given.launch, given.signature, given.memory())


@pytest.mark.parametrize("toolchain", ["triton==3.6.0", None])
@pytest.mark.parametrize("target", ["cuda:80", "cuda:90", "hip:gfx942"])
def test_descriptors_from_the_host(session, tmp_path, target, toolchain):
    x, out = numbers(12, 12, dtype="f4"), np.full((14, 16), -1, "f4")
    source, destination = Descriptor(x, (8, 16)), Descriptor(out[:13], (8, 16))
    kernels = Kernels(session, SOURCE, tmp_path, target, toolchain)
    assert not kernels.host_descriptors[2](source, destination, -2).faults
    assert_array_equal(out[:13], np.pad(x, ((2, 0), (0, 4)))[:13])
    assert_array_equal(out[13], -1)


def test_a_descriptors_padding_and_wrapped_tensor_reach_the_emulator(cli, tmp_path):
    script = """
        import torch
        import triton
        import triton.language as tl
        from kernels import host_descriptors
        from triton.tools.tensor_descriptor import TensorDescriptor

        x, out = torch.ones(8, 16, device="cuda"), torch.zeros(8, 16, device="cuda")
        source = TensorDescriptor.from_tensor(x, [8, 16], padding="nan")
        source.base = triton.reinterpret(x.view(torch.int32), tl.float32)
        host_descriptors[(1,)](source, TensorDescriptor.from_tensor(out, [8, 16]), 2)
        assert out[:6].eq(1).all() and out[6:].isnan().all()
    """
    write(tmp_path / "kernels.py", SOURCE.read_text())
    done = cli("test", write(tmp_path / "padded.py", script), "-t", "cuda:90", "--format=json")
    assert done.status == 0, done.stdout
    assert done.jobs[0]["metrics"]["launches_run"] == 1


def test_descriptors_gather_scatter_and_reduce(kernels):
    x, out = numbers(10, 12, dtype="f4"), np.zeros((16, 16), "f4")
    rows = np.array([3, 0, 9, 12, 5, 1, 2, 20], "i4")
    kernels.descriptor_rows[1](x, rows, out)
    expected = np.pad(x, ((0, 6), (0, 4)), constant_values=np.nan)
    expected[0] += 100
    assert_array_equal(out, np.where(np.isin(numbers(16, 1), rows), expected, 0))


@pytest.mark.parametrize("target, toolchain", [("cuda:90", "triton==3.6.0"), ("Ascend910B3", None)])
def test_block_pointers(session, tmp_path, target, toolchain):
    kernels = Kernels(session, SOURCE, tmp_path, target, toolchain)
    x, out = numbers(6, 7, dtype="f4"), np.zeros((7, 8), "f4")
    assert not kernels.block_pointers[2](x, out, 7, 6, CHECKED=[0, 1]).faults
    expected = np.pad(x.T, ((0, 0), (0, 2)), constant_values=np.nan)
    expected[:4, 4:] = 0
    assert_array_equal(out, expected)
    (fault,) = kernels.block_pointers[2](x, out, 7, 6, CHECKED=[0]).faults
    assert (fault.argument, fault.program, fault.lane) == ("x", (1, 0, 0), (0, 2))
