"""Rows that do not fit on the chip: a kernel's block is worked through in passes over sub-blocks.

`reader` turns the body into steps, `schedule` arranges them into passes, `checks` judges that
arrangement, and `writer` prints it. `rewrites.limits` asks the compiler for the sub-blocks' size.
"""
