"""The code that runs in worker processes.

Each part has its requests and replies in `messages.py`, which is what the main process imports.
All but `analyze` run inside a toolchain, where there is only Triton and the standard library of
Python 3.9 or later.
"""
