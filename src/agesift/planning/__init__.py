"""What a design can show, and how often a test errs on it."""
