"""Edits constexprs and options where they are set: a launch, an autotuner or a pipeline entry."""
