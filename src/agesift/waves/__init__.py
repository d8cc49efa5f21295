"""Does this cohort age in waves?"""

from agesift.waves.analysis import find_waves
from agesift.waves.result import WavesResult

__all__ = ["WavesResult", "find_waves"]
