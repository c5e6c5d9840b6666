"""`tritonpipe fix`: changes to the user's source that remove findings.

Start at `repair`, which tries each kind of fix at each launch site. `rewrites` proposes edits, from
what `analysis` reads in the source. `proof` compiles and emulates them. `edits` holds the source
text until it is written, and `outcome` is the result that the reports print.
"""
