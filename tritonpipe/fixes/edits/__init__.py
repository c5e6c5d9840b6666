"""Users' source text, and edits to it that are held in memory until they are written.

Start at `source` (one file and its edits), `workspace` (all files) and `functions` (one kernel).
"""
