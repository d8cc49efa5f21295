"""From a cohort's columns to a clock's results, with the checks between."""
