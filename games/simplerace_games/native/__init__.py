"""Kernels as machine code. numba makes it once, and later processes load it without numba."""
