"""Runs a user's Python with no device, to lift its kernels or to record its launches."""
