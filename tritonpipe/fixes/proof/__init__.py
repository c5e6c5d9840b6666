"""The checks that a proposed fix must pass before it is offered.

In order: `trials` compiles a `Proposal`, `checks` compares the findings, `pairs` matches new
launches with old ones, and `emulation` runs both at the sizes that `cases` chooses. `claims` says
what was checked. These are tests: the rewrite's own analysis must show that a change is safe.
"""
