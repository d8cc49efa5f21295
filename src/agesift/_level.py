"""The level of every test, interval and false discovery rate."""

LEVEL = 0.05
