"""Code that runs inside a toolchain, and gives Triton's own answers for tests to compare with."""
