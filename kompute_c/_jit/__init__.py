"""Kernels in Python: from a function's syntax tree to GLSL."""
