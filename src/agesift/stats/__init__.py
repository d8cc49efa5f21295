"""Array kernels that know nothing of aging or pandas. Samples run down rows, features across columns."""
