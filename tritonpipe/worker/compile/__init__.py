"""Drives Triton's compiler: its frontend, its stages, and its MLIR passes one at a time."""
