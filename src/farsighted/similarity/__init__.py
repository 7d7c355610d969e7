"""Kernels and learned metrics."""
