"""Runs the IR that the real compilers made, on the CPU.

Start at `ttir.kernel` or `hivm.kernel`, and at `registry` to add an operation. `prepare` turns each
operation into a closure, `frames` runs those, and `memory` holds the tensors. `dialects` has the
operations that both kinds of IR use. `divergence` runs both and compares the results.
"""
