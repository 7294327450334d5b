"""Atomic outputs, archives, the cache, workers and compiled kernels."""
