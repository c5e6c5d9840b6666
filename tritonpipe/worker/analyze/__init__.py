"""Handlers that read IR through the MLIR bindings, and so run in tritonpipe's own Python."""
