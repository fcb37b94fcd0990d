"""Factorizations of stacks of matrices, and what is computed from them."""
