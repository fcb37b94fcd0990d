"""`python -m kompute_c check`: each family of kernels against numpy, on the user's device."""
