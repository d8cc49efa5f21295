"""The nested models of a study: how rich their splines are, and how wide its kernel."""

import numpy as np

from agesift._level import LEVEL
from agesift.stats._arrays import Floats
from agesift.waves import _tuning as tuning
from agesift.waves._study import Study
from agesift.waves.kernels._local_slopes import Kernel

# The nested models of (1): the covariates; a line; each level's own line; the spline that is tested; a richer one.
FLAT, TREND, LINES, CURVE, RICH = range(1, 6)
GRID_POINTS = 41
# As many as the smallest design leaves.
FEWEST_RESIDUALS = 2


def is_replicated(study: Study) -> bool:
    """Whether the design has a few fixed ages, with several units at each."""
    n_ages = len(np.unique(study.age))
    return n_ages <= tuning.SPLINE_DF + 1 and study.units.count >= 2 * n_ages


def spline_dfs(study: Study) -> tuple[int, int]:
    """Of the tested spline and of the rich one, whose knots include the other's."""
    n, spare = study.units.count, len(study.age) - 1 - study.covariates.shape[1] - study.own_lines.shape[1]
    n_ages = len(np.unique(study.age))
    tested = tuning.SPLINE_DF if n >= tuning.FEW_UNITS or is_replicated(study) else tuning.SMALL_SPLINE_DF
    tested = max(min(tested, n_ages - 1, spare - 1 - FEWEST_RESIDUALS), 1)
    doubled = min(n, spare) >= 2 * tested * tuning.UNITS_PER_DF
    return tested, tested * (1 + doubled + (spare >= tuning.SANDWICH_ONLY_FROM)) * study.zoom


def age_kernel(age: Floats, zoom: int = 1) -> Kernel:
    """The bandwidth is a share of the range of the middle 95% of the ages."""
    low, high = np.quantile(age, [LEVEL / 2, 1 - LEVEL / 2])
    distinct = np.unique(age)
    if np.count_nonzero((distinct >= low) & (distinct <= high)) < 3:
        low, high = distinct[0], distinct[-1]
    # The kernel must reach across the gaps between a few fixed ages, and it ends at about three bandwidths.
    overlapping = (distinct[1:] > low) & (distinct[:-1] < high)
    bandwidth = float(max((high - low) / tuning.BANDWIDTHS_IN_RANGE / zoom, np.diff(distinct)[overlapping].max() / 3))
    # In a small cohort, the few youngest and oldest may be all that shows the far side of a wave.
    beyond = bandwidth * min(tuning.UNITS_PER_DF * GRID_POINTS / len(age), 1.0)
    return Kernel(age, np.linspace(max(low - beyond, age[0]), min(high + beyond, age[-1]), GRID_POINTS), bandwidth)
