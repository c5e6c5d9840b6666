"""Finding, installing and starting the compilers."""
