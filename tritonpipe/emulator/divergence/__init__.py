"""Runs a launch as ttir and as HIVM, and tells where Ascend's code computes something else."""

from tritonpipe.emulator.divergence.check import Comparison, Difference, HivmTimedOut, cross_check

__all__ = ["Comparison", "Difference", "HivmTimedOut", "cross_check"]
