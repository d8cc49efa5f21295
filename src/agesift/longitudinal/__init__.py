"""Each person's pace of aging, from repeated visits."""

from agesift.longitudinal.analysis import pace
from agesift.longitudinal.result import PaceResult

__all__ = ["PaceResult", "pace"]
