"""The code that runs inside a toolchain.

It is started by file path under another package name, so it imports the standard library,
`triton` and, by relative imports, itself. It runs on Python 3.9.
"""
