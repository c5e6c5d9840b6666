"""bishengir-compile, which takes Ascend kernels from ttadapter to HIVM and on to a binary."""
