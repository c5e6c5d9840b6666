"""What a pass measures of a job."""

from __future__ import annotations

from dataclasses import dataclass

ESTIMATE = "estimated_us"
"""The metric by which a sweep is ranked."""


@dataclass(frozen=True)
class Figure:
    value: int | float
    limited_by: str = ""
    """What keeps it from being better, such as `registers`."""
