"""Ordinary explanations of a claim. Each is a wider null than straight lines in independent samples."""
