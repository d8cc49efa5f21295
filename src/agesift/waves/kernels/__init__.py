"""The array kernels that only `find_waves` uses."""
