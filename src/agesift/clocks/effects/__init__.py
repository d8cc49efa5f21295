"""Clocks against an exposure."""
