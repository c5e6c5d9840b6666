from hypothesis import given, settings
from hypothesis import strategies as st

from tritonpipe.ir.gpu import Layout, layout
from tritonpipe.ir.gpu.access_layouts import AccessLayout, access_layout
from tritonpipe.ir.module import Module

seeded = settings(derandomize=True, deadline=None, max_examples=60)


def powers_of_two(least, count):
    return st.lists(st.integers(least, 6).map(lambda n: 2**n), min_size=count, max_size=count)


def parsed(shape, encoding):
    """Through an alias, as Triton prints it."""
    tensor = f"tensor<{'x'.join(map(str, shape))}x!tt.ptr<f16>, #layout>"
    module = Module(f'#layout = {encoding}\n%0 = "test.make"() : () -> {tensor}')
    return access_layout(module.walk()[0].result)


@seeded
@given(st.data(), st.integers(1, 4), st.sampled_from(["", ", CGALayout = [[0, 1], [1, 0]]"]))
def test_a_blocked_layout_reads_back(data, rank, cluster):
    shape, runs = data.draw(powers_of_two(1, rank)), data.draw(powers_of_two(0, rank))
    order = data.draw(st.permutations(range(rank)))
    encoding = (
        f"#ttg.blocked<{{sizePerThread = {runs}, threadsPerWarp = {[2] * rank}, "
        f"warpsPerCTA = {[1] * rank}, order = {order}{cluster}}}>"
    )
    first = order[0]
    assert parsed(shape, encoding) == AccessLayout(
        tuple(order), min(runs[first], shape[first]), True
    )
    assert parsed(shape[1:] or [1], f"#ttg.slice<{{dim = 0, parent = {encoding}}}>") is None


@seeded
@given(st.integers(0, 4), st.lists(st.sampled_from([[1, 0], [8, 0], [0, 32], [2, 2]]), max_size=3))
def test_a_linear_layout_runs_as_far_as_its_first_bases_double(bits, rest):
    bases = [[0, 2**bit] for bit in range(bits)] + rest
    encoding = f"#ttg.linear<{{register = {bases}, lane = [[1, 0]], warp = [], block = []}}>"
    assert parsed([64, 64], encoding) == (AccessLayout((1, 0), 2**bits, False) if bits else None)


def test_an_axis_of_one_element_comes_last():
    encoding = "#ttg.blocked<{sizePerThread = [4, 1], order = [1, 0]}>"
    assert parsed([512, 1], encoding) == AccessLayout((0, 1), 4, True)


def test_only_a_transposed_mfma_layout_has_runs_along_rows():
    encoding = "#ttg.amd_mfma<{version = 3, instrShape = [32, 32, 8], isTransposed = %s}>"
    assert parsed([64, 64], encoding % "true") == AccessLayout((1, 0), 4, False)
    assert parsed([64, 64], encoding % "false") is None


def test_layouts_are_parsed_through_aliases_and_opaque_types():
    types = [
        "tensor<16xf32, #ttg.slice<{dim = 1, parent = #operand}>>",
        "!ttg.memdesc<2x16x!tt.ptr<f16>, #padded, #smem, mutable>",
        "!ttg.memdesc<128x64xf32, #ttng.tensor_memory_encoding<blockM = 128>, #ttng.tensor_memory>",
        "!tt.tensordesc<tensor<8x32xi8, #linear>>",
        "!tt.tensordesc<8x32xi8>",
        "tensor<16xf32>",
        "i32",
    ]
    module = Module(
        "#mma = #ttg.amd_wmma<{isTranspose = false, ctaLayout = {warp = [[0, 1], [1, 0]]}}>\n"
        "#operand = #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>\n"
        "#padded = #ttg.padded_shared<[32:+4, 256:+8] {order = [0], shape = [16]}>\n"
        "#linear = #ttg.shared_linear<{offset = [[0, 1]], block = []}, alignment = 16>\n"
        "#smem = #ttg.shared_memory\n"
        f'%0:{len(types)} = "test.make"() : () -> ({", ".join(types)})'
    )
    mma = Layout("amd_wmma", {"isTranspose": False, "ctaLayout": {"warp": ((0, 1), (1, 0))}})
    operand = Layout("dot_op", {"opIdx": 0, "parent": mma, "kWidth": 8})
    found = list(map(layout, module.walk()[0].results))
    assert found == [
        Layout("slice", {"dim": 1, "parent": operand}),
        Layout("padded_shared", {"paddings": ((32, 4), (256, 8)), "order": (0,), "shape": (16,)}),
        Layout("tensor_memory_encoding", {"blockM": 128}),
        Layout("shared_linear", {"offset": ((0, 1),), "block": (), "alignment": 16}),
        *[None] * 3,
    ]
    assert found[0].root == mma
