"""Reading a cohort from a file."""

from agesift.io.reader import read

__all__ = ["read"]
