"""A small project on disk that tests edit and run again."""

import os

import yaml

import tritonpipe
from support import write

KERNELS = """
import triton
import triton.language as tl
from helpers import scaled


@triton.jit
def scale(x, out, BLOCK: tl.constexpr):
    offsets = tl.arange(0, BLOCK)
    tl.store(out + offsets, scaled(tl.load(x + offsets)))
"""
HELPERS = """
import triton
from constants import FACTOR


@triton.jit
def scaled(values):
    return values * FACTOR
"""
CONSTANTS = """
import triton.language as tl

FACTOR = tl.constexpr(2.0)
"""
PASS = """
from dataclasses import dataclass

from wording import NOUN

from tritonpipe.analysis import Pass


@dataclass(frozen=True)
class Loads(Pass):
    name = "loads"
    reads = "ttir"
    verb: str = "is"

    def run(self, unit):
        for op in unit.module.walk("tt.load"):
            yield self.finding(op, f"here {self.verb} a {NOUN}")
"""
# A cubin holds its sources' mtimes. Pinning them also shows that no key relies on one.
PINNED_TIME = (1_700_000_000, 1_700_000_000)


class Project:
    def __init__(self, folder, target="cuda:90"):
        self.folder = folder
        self.cache = folder / "cache"
        self.kernel = {
            "source": "kernels.py",
            "function": "scale",
            "signature": {"x": "*fp32:16", "out": "*fp32:16"},
            "constexprs": {"BLOCK": 1024},
        }
        self.stages = {"loads": {"uses": "./loads.py", "needs": "ttir"}}
        self.pipeline = {"targets": [target], "kernels": [self.kernel], "stages": self.stages}
        sources = {"kernels": KERNELS, "helpers": HELPERS, "constants": CONSTANTS, "loads": PASS}
        for name, text in (sources | {"wording": 'NOUN = "load"'}).items():
            self.write(f"{name}.py", text)

    def write(self, name, text):
        os.utime(write(self.folder / name, text), PINNED_TIME)

    def replace(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def save(self):
        return write(self.folder / "pipeline.yaml", yaml.safe_dump(self.pipeline, sort_keys=False))

    def run(self, session, **selection):
        plan = session.plan(tritonpipe.load(self.save()), tritonpipe.Selection(**selection))
        return session.run(plan)

    def job(self, session, **selection):
        (job,) = self.run(session, **selection).jobs
        return job
