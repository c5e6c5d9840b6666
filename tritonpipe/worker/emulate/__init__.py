"""`tritonpipe test` in the worker: runs tests and scripts with their kernels in the emulator.

Start at `handlers`. The `sandbox` passes each launch to `launcher`, which has it compiled and runs
it through `kernels`. `findings` and `accesses` report on a launch, and `outcomes` on a test.
"""
