"""Groups: the verdict of each, and how each differs from a reference."""
