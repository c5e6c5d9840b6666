"""Analyses of ttgir, for NVIDIA and AMD. Start at `accesses`."""
