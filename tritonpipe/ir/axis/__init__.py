"""Triton's axis analysis, for ttir and ttgir. Start at `analysis`."""
