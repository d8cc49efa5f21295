"""Each person's pace of aging, from repeated visits."""
