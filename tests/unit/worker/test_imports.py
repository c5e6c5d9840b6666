"""What workers import: only what their keys cover, and only what a toolchain has."""

import importlib
import sys
from pathlib import Path

import grimp
import pytest
from support import ROOT
from support.requests import REQUESTS

from tritonpipe.worker.capture.messages import PythonRequest
from tritonpipe.worker.rpc.messages import SHARED_CODE

IN_A_TOOLCHAIN = {*sys.stdlib_module_names, "numpy", "pytest", "torch", "triton", "tritonpipe"}


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph("tritonpipe", include_external_packages=True, cache_dir=None)


def imported_by(graph, request):
    roots = {request.handler.partition(":")[0], request.__module__, "tritonpipe.worker.rpc.serve"}
    return roots.union(*map(graph.find_upstream_modules, roots))


@pytest.mark.parametrize("request_class", REQUESTS, ids=lambda cls: cls.__name__)
def test_a_requests_key_covers_all_the_code_that_answers_it(graph, request_class):
    parts = [part.removesuffix(".py") for part in (*SHARED_CODE, *request_class.code)]
    covered = tuple(f"tritonpipe.{part.replace('/', '.')}" for part in parts)
    ours = {name for name in imported_by(graph, request_class) if name.startswith("tritonpipe.")}
    assert {name for name in ours if not name.startswith(covered)} == set()


@pytest.mark.parametrize("request_class", REQUESTS, ids=lambda cls: cls.__name__)
def test_a_toolchain_has_all_that_its_handlers_import(graph, request_class):
    module, _, function = request_class.handler.partition(":")
    if module.split(".")[2] in ("analyze", "prove"):
        assert callable(getattr(importlib.import_module(module), function))
        return
    packages = {name.partition(".")[0] for name in imported_by(graph, request_class)}
    # Tests run with our own packages on the path, as the user's Python always does.
    ours = (
        {"iree", "ml_dtypes", "msgspec"}
        if module.startswith("tritonpipe.worker.emulate")
        else set()
    )
    assert packages - ours <= IN_A_TOOLCHAIN
    assert f"def {function}(" in Path(ROOT, *module.split(".")).with_suffix(".py").read_text()


def test_compiles_do_not_depend_on_the_stand_ins_for_a_device():
    compiles = [cls for cls in REQUESTS if not issubclass(cls, PythonRequest)]
    assert not [cls for cls in compiles if "worker/capture" in cls.code]
