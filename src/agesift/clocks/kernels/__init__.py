"""The array kernels that only the clocks use."""
