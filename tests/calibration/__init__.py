"""Kernels from other compilers, which pin the simulator's reading of the PTX manual."""
