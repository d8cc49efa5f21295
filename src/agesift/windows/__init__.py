"""DE-SWAN: counts of features that differ between the halves of sliding windows of age."""

from agesift.windows.analysis import deswan
from agesift.windows.result import DeswanResult

__all__ = ["DeswanResult", "deswan"]
