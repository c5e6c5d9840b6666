"""What a pass measures of a job."""

from __future__ import annotations

from tritonpipe.model.message import message

ESTIMATE = "estimated_us"
"""The metric by which a sweep is ranked."""


@message
class Figure:
    value: int | float
    limited_by: str = ""
    """What keeps it from being better, such as `registers`."""
