"""Whether a second cohort shows the pattern that a first one did."""
