"""Takes Triton kernels through the real compilers, with no device."""
