"""Passes for NVIDIA and AMD targets."""
