"""Artifacts and results, kept by content."""
