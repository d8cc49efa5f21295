"""Properties of the data that a reader of the verdict should know."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from agesift.cohort._cohort import Cohort
from agesift.stats._arrays import Floats

FEWEST_NEARBY_SUBJECTS = 10
OUTLYING_VARIANCE = 4.0


@dataclass(frozen=True)
class DataChecks:
    """`variance_ratio` compares the noisiest third of the ages with the quietest."""

    thin_ranges: list[tuple[float, float]]
    variance_ratio: float
    outlying_samples: list[str]


def check_data(
    cohort: Cohort, bandwidth: float, variances: Floats, effective_features: float
) -> tuple[DataChecks, pd.DataFrame]:
    """The checks, and a table of each sample's noise."""
    window = min(max(cohort.n_samples // 5, 9), 501)
    usual = pd.Series(variances).rolling(window, center=True, min_periods=1).median().to_numpy()
    # With few independent features, one sample's variance is itself very uncertain.
    chance = 1 + 4 * np.log(cohort.n_samples) / effective_features
    outlying = variances > usual * max(OUTLYING_VARIANCE, chance)
    thirds = [part.mean() for part in np.array_split(variances[~outlying], 3)]
    samples = pd.DataFrame(
        {
            "sample": cohort.samples,
            "age": cohort.age,
            "noise_sd": np.sqrt(variances / variances.mean()),
            "outlying": outlying,
        }
    )
    ratio = float(np.max(thirds)) / max(float(np.min(thirds)), 1e-12)
    return DataChecks(_thin_ranges(cohort, bandwidth), ratio, list(cohort.samples[outlying])), samples


def _thin_ranges(cohort: Cohort, bandwidth: float) -> list[tuple[float, float]]:
    """Stretches with few subjects within a bandwidth."""
    grid = np.linspace(cohort.axis[0], cohort.axis[-1], 101)
    starts = np.searchsorted(cohort.axis, grid - bandwidth)
    stops = np.searchsorted(cohort.axis, grid + bandwidth, "right")
    codes = cohort.subjects.codes
    nearby = np.array([np.count_nonzero(np.bincount(codes[a:b])) for a, b in zip(starts, stops, strict=True)])
    edges = np.diff(nearby < FEWEST_NEARBY_SUBJECTS, prepend=False, append=False).nonzero()[0]
    ages = cohort.from_axis(grid)
    return [(float(ages[start]), float(ages[stop - 1])) for start, stop in edges.reshape(-1, 2)]
