"""Reading a cohort from a file."""
