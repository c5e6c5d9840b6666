"""Each kind of fix. A module proposes edits, and `proof` checks them.

A fix has `RULES` and a `propose` function, and is listed in `repair._FIXERS`. `alignment` is a
short example. `limits` is the search that uses `configs`, `tiling`, `rows` and `programs`.
"""
