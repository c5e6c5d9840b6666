"""Runs a kernel and its rewrite in the emulator, on the same data. It runs in our own Python.

Start at `compare`. `runs` chooses inputs from `data`, and `differences` compares the outputs.
"""
