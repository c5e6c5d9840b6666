"""What the source of a kernel and of its host code says. Nothing here compiles or runs it.

Start at `sites`: a `Site` is what every rewrite is given. `walker` is the abstract interpreter
behind `ranges` (the bounds of integers) and `lanes` (whether a block's elements are independent).
`independence` and `resizing` draw conclusions from `lanes`. `scopes` and `callers` read host code.
"""
