"""Passes for Ascend targets."""
