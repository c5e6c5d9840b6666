"""Kernel files, scripts, Inductor output and IR files, turned into kernels."""
