"""Layouts in, kernels and plans out. All of it runs on a cache miss; shaders/ mirrors it."""
