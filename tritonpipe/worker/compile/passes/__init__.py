"""MLIR passes one at a time: listed, edited, run, traced, and blamed when they fail."""
