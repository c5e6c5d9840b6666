"""A pipeline's entry means what was asked after an edit, however its YAML is laid out."""

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tritonpipe.backends import parse_target
from tritonpipe.config.load import load_pipeline
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.workspace import Workspace
from tritonpipe.fixes.rewrites.configs.editor import Override
from tritonpipe.fixes.rewrites.configs.pipeline_entry import PipelineEntryEditor
from tritonpipe.graph.jobs import expand
from tritonpipe.graph.launches import with_whole_launches
from tritonpipe.model.bundle import Bundle, Parameter
from tritonpipe.model.launch import Launch
from tritonpipe.model.result import JobResult
from tritonpipe.sources.lift import declared_kernel

BUNDLE = Bundle(
    version=1, name="k", file="k.py", line=1, parameters=(Parameter("BLOCK"),), definitions={}
)


def job_in(path):
    kernel = declared_kernel(load_pipeline(str(path)).kernels[0], BUNDLE)
    (job,) = expand(
        with_whole_launches(kernel), parse_target("cuda:90"), "", ["num_warps", "num_stages"]
    )
    return job


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    block=st.sampled_from([{"constexprs": {"BLOCK": 64}}, {"matrix": {"BLOCK": [64]}}]),
    options=st.sampled_from(
        [{}, *({"options": options} for options in ({}, {"num_warps": 2}, {"num_stages": 1}))]
    ),
    grid=st.sampled_from([16, "cdiv(n, BLOCK)", "cdiv(n, 64)", "(n + 63) // 64"]),
    flow=st.sampled_from([True, False, None]),
    sort=st.booleans(),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_edited_entry_has_the_new_values(
    tmp_path_factory, block, options, grid, flow, sort, ending, encoding
):
    path = tmp_path_factory.mktemp("entry") / "p.yaml"
    path.with_name("k.py").touch()
    entry = {"source": "k.py", "function": "k", "name": "块", "signature": {"n": "i32"}}
    entry |= {"args": {"n": 1024}, "grid": [grid]} | block | options
    document = {"version": 1, "targets": ["cuda:90"], "kernels": [entry]}
    text = yaml.dump(
        document, default_flow_style=flow, sort_keys=sort, allow_unicode=True, width=999
    )
    path.write_text(text, encoding, newline=ending)
    before = job_in(path)
    after = replace(
        before,
        constexprs={"BLOCK": 128},
        options=before.options | {"num_warps": 8},
        launches=(Launch(grid=(8,), args=before.args),),
    )
    site = Site(Workspace(), (JobResult(job=before, stages=(), findings=(), metrics={}),))
    changes = [Override("BLOCK", 128, 0), Override("num_warps", 8)]
    site.workspace.edited(PipelineEntryEditor(site).assign(changes, before, after).edits).write()
    assert (job_in(path).config, job_in(path).grid) == (after.config, after.grid)
