# ruff: noqa: F821
from pathlib import Path

from tritonpipe.lit import configure

configure(config, lit_config)

# The rest of tests/ belongs to pytest.
config.excludes |= {path.name for path in Path(__file__).with_name("tests").iterdir()} - {"lit"}
config.substitutions.append(("%cases", str(Path(__file__).with_name("tests") / "cases")))
