"""Runs the IR that the real compilers made, on the CPU."""
