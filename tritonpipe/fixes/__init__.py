"""Searches and rewrites that remove findings, each confirmed by running the graph."""
