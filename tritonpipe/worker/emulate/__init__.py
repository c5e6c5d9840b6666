"""Runs tests and scripts with their kernels in the emulator."""
