"""The experiments of the waves paper and the clocks paper, run with agesift's own analyses."""
