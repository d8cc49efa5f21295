"""The array kernels that several analyses share. Samples run down rows, features across columns."""
