import json

import pytest

from tritonpipe.ir import Module
from tritonpipe.ir.ascend.memory_plan import memory_plan

LIMIT_BITS = 192 * 1024 * 8
CHIP = f'#dlti.target_system_spec<#dlti.dl_entry<"UB_SIZE", {LIMIT_BITS} : i32>>'
UB = "#hivm.address_space<ub>"
PADDED, DATA = f"memref<64x8xf32, {UB}>", f"memref<64x4xf32, strided<[8, 1]>, {UB}>"


def hivm(body):
    return Module(f"module attributes {{dlti.target_system_spec = {CHIP}}} {{{body}}}")


def listing(*entries):
    return json.dumps({"Record": [{"scope": "ub", "memory_info_array": entries}]}).encode()


def entry(name, offsets, lifetime, place='"k.py":3:4'):
    return {
        "buffer": f'{name} = "memref.alloc"() : () -> {PADDED} loc({place})',
        "source_location": f"loc({place})",
        "extent": 2048 * 8,
        "offset": offsets,
        "life_time_in_ir": lifetime,
        "is_tmpbuf": False,
    }


def test_a_padded_double_buffer_is_listed_once_with_its_data_size():
    place = r'"\E6\A0\B8 -> loc(.py":3:4'
    module = hivm(f"""
        %0 = "hivm.hir.pointer_cast"() : () -> {PADDED} loc({place})
        "annotation.mark"(%0) : ({PADDED}) -> ()
        %1 = "memref.subview"(%0) : ({PADDED}) -> {DATA}
    """)
    copy = entry("%7", [0, 4096], [1, 5], place)

    (ub,) = memory_plan(module, [listing(copy, copy)], [])["spaces"]

    (buffer,) = ub["buffers"]
    assert (ub["peak_bytes"], ub["limit_bytes"]) == (4096 + 2048, LIMIT_BITS // 8)
    assert (buffer["type"], buffer["bytes"], buffer["used_bytes"]) == ("64x8xf32", 2048, 1024)
    assert (buffer["file"], buffer["line"]) == ("核 -> loc(.py", 3)


def test_at_an_overflow_buffers_that_share_a_location_get_the_line_of_their_first_use():
    module = hivm(f"""
        %0 = "memref.alloc"() : () -> {PADDED} loc("k.py":3:4)
        %1 = "memref.alloc"() : () -> {PADDED} loc("k.py":3:4)
        %2 = "memref.cast"(%1) : ({PADDED}) -> {PADDED}
        "hivm.hir.vbrc"(%2) : ({PADDED}) -> () loc("k.py":8:4)
        "hivm.hir.vabs"(%2, %0) : ({PADDED}, {PADDED}) -> () loc("k.py":9:4)
    """)
    entries = listing(entry("%0", [], [2, 4]), entry("%1", [2048], [1, 3]))

    (ub,) = memory_plan(module, [entries], [("UB", 32768, 16384)])["spaces"]

    assert (ub["peak_bytes"], ub["limit_bytes"]) == (4096, 2048)
    assert [buffer["line"] for buffer in ub["buffers"]] == [8, 9]


@pytest.mark.parametrize(
    ("element", "size"), [("i1", 2), ("f8E4M3FN", 15), ("bf16", 30), ("index", 120)]
)
def test_without_a_listing_the_peak_comes_from_addresses(element, size):
    module = hivm(f"""
        %0 = "arith.constant"() <{{value = 64 : i64}}> : () -> i64
        %1 = "hivm.hir.pointer_cast"(%0) : (i64) -> memref<3x5x{element}, {UB}>
    """)
    (ub,) = memory_plan(module, [], [])["spaces"]
    assert (ub["peak_bytes"], ub["buffers"]) == (64 + size, [])


def test_without_hivm_only_an_overflow_is_known():
    assert memory_plan(None, [], []) == {"version": 1, "spaces": []}
    (l1,) = memory_plan(None, [], [("L1", 64, 32)])["spaces"]
    assert (l1["name"], l1["core"], l1["peak_bytes"], l1["limit_bytes"]) == ("L1", "aic", 8, 4)
