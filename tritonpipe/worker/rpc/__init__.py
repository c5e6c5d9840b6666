"""Starts a worker, and hands each request to its handler."""
