"""Whole kernels, run through libtilec.so and compared with NumPy.

TILEC_BUILD        the build directory (default: build)
TILEC_TEST_DEVICE  sim (default), cuda or ref
"""
