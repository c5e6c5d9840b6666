"""What GPU code does around its launches. Each test launches under its own name, at its end."""

import resource
import threading
import unittest

import numpy as np
import pytest
import torch
import triton
import triton.language as tl


@triton.jit
def mark(x, TAG: tl.constexpr):
    pass


def launch(tag, x=None):
    mark[(1,)](torch.ones(8, device="cuda") if x is None else x, tag)


def test_default_device():
    torch.set_default_device("cuda")
    x = torch.ones(8)
    torch.set_default_device(None)
    launch("default_device", x)


def test_accelerator():
    torch.accelerator.synchronize()
    launch("accelerator", torch.cuda.FloatTensor(8).to(torch.accelerator.current_accelerator()))


def test_checks_of_libraries():
    np.testing.assert_allclose(torch.zeros(8).cuda().cpu().numpy(), 1)
    unittest.TestCase().assertEqual(0, 1)
    launch("checks_of_libraries")


def test_expected_refusal():
    def wrapper(block):
        assert block % 2 == 0
        launch("what the wrapper refuses")

    with pytest.raises(AssertionError):
        wrapper(3)
    assert not "true"
    launch("expected_refusal")


def test_custom_operator():
    @torch.library.custom_op("idioms::large", mutates_args=(), device_types="cuda")
    def large(x: torch.Tensor) -> torch.Tensor:
        result = torch.ones(x.shape, device=x.device)
        launch("custom_operator", result)
        return result

    large.register_fake(torch.empty_like)
    large(torch.ones(1 << 30, device="cuda"))


def test_replaced_operator():
    library = torch.library.Library("aten", "IMPL")
    library.impl("cos", lambda x: launch("replaced_operator" * len(x)) or x, "CUDA")
    torch.ones(1, device="cuda").cos()
    library._destroy()
    torch.ones(2, device="cuda").cos()


def test_thread():
    thread = threading.Thread(target=launch, args=["thread"])
    thread.start()
    thread.join()


def test_streams_and_profilers():
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream), torch.cuda.nvtx.range("step"), torch.profiler.profile():
        torch.ones(8, device="cuda").record_stream(stream)
    launch("streams_and_profilers")


def test_checkpoint(tmp_path):
    torch.save(torch.ones(8), tmp_path / "weights")
    launch("checkpoint", torch.load(tmp_path / "weights", map_location="cuda"))


def test_comparing_huge_tensors():
    x = torch.randn(1 << 30, device="cuda")
    torch.allclose(x, x + 1)
    if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 1 << 20:
        launch("comparing_huge_tensors")
