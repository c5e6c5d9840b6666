from hypothesis import given
from hypothesis import strategies as st

from tritonpipe.ir import mlir
from tritonpipe.ir.bindings import new_context
from tritonpipe.ir.value_types import value_type

ELEMENTS = ("f16", "bf16", "f32", "f64", "i8", "i16", "i32", "i64")


@given(st.lists(st.integers(1, 4096), max_size=3), st.sampled_from(ELEMENTS), st.data())
def test_a_type_is_read_as_it_was_written(shape, element, data):
    sizes = "".join(f"{size}x" for size in shape)
    tensors = ["tensor<{}{}>", "tensor<{}!tt.ptr<{}>>", "!tt.ptr<tensor<{}{}>>"]
    form = data.draw(st.sampled_from(tensors if shape else ["{}{}", "{}!tt.ptr<{}>"]))
    found = value_type(mlir.Type.parse(form.format(sizes, element), new_context()))
    assert (found.shape, found.element) == (tuple(shape) or (1,), element)
    assert (found.is_pointer, found.is_tensor) == ("ptr" in form, bool(shape))
