"""Keeps a process, and all that it starts, from changing the user's files."""
