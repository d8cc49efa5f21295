"""LOESS curves over age."""

from agesift.smoothing.analysis import loess
from agesift.smoothing.result import LoessResult

__all__ = ["LoessResult", "loess"]
