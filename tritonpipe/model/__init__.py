"""Plain data that every other layer shares.

Workers import some of these modules inside a toolchain, so those use only the standard library of
Python 3.9. `tests/unit/worker/test_imports.py` checks that.
"""
