"""The API that a pass is written against. `tritonpipe.ir` has the rest.

Start at `passes.Pass` and `unit.Unit`. `launches` analyses the memory accesses of one launch.
"""

from tritonpipe.analysis.passes import Pass
from tritonpipe.analysis.unit import Artifact, Unit
from tritonpipe.model.failure import Failure
from tritonpipe.model.finding import Finding, Related
from tritonpipe.model.launch import Launch, Tensor
from tritonpipe.model.location import Location
from tritonpipe.model.target import Device

__all__ = [
    "Artifact",
    "Device",
    "Failure",
    "Finding",
    "Launch",
    "Location",
    "Pass",
    "Related",
    "Tensor",
    "Unit",
]
