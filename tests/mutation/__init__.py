"""Deletes each wait, barrier and fence of tilec's kernels in turn."""
