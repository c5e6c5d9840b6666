"""Runs kernels in Triton's own interpreter."""
