"""Stages that are an external command."""
