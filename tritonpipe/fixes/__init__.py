"""Searches and rewrites, each verified by running the graph."""
