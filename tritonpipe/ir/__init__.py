"""MLIR modules as passes read them, and the analyses that passes share."""
