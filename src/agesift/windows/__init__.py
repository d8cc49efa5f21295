"""DE-SWAN: counts of features that differ between the halves of sliding windows of age."""
