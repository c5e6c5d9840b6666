"""The checks that a proposed fix must pass before it is offered."""
