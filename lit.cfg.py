# ruff: noqa: F821
import shlex
from pathlib import Path

from tritonpipe.lit import configure

configure(config, lit_config)
config.environment["TRITONPIPE_PINNED"] = "1"

tests = Path(__file__).with_name("tests")
# The rest of tests/ belongs to pytest.
config.excludes |= {path.name for path in tests.iterdir()} - {"lit"}
config.substitutions.append(("%square", shlex.quote(str(tests / "lit/Inputs/square.ttir"))))
