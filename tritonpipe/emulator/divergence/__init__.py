"""Runs a launch as ttir and as HIVM, and tells where Ascend's code computes something else.

Start at `check`. It finds the `mismatches`, drops those that `tolerance` explains, and asks
`first_difference` for the line of the rest.
"""

from tritonpipe.emulator.divergence.check import Comparison, Difference, HivmTimedOut, cross_check

__all__ = ["Comparison", "Difference", "HivmTimedOut", "cross_check"]
