"""Properties of the data that a reader of the verdict should know."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from agesift.cohort import Cohort, is_categorical
from agesift.result import format_p
from agesift.stats.arrays import Floats

FEWEST_NEARBY_SUBJECTS = 10
OUTLYING_VARIANCE = 4.0
ASSOCIATED_BELOW = 0.01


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
    ratio = float(max(thirds) / max(min(thirds), 1e-12))
    return DataChecks(_thin_ranges(cohort, bandwidth), ratio, list(cohort.samples[outlying])), samples


def _thin_ranges(cohort: Cohort, bandwidth: float) -> list[tuple[float, float]]:
    """Stretches with few subjects within a bandwidth."""
    grid = np.linspace(cohort.age[0], cohort.age[-1], 101)
    starts = np.searchsorted(cohort.age, grid - bandwidth)
    stops = np.searchsorted(cohort.age, grid + bandwidth, "right")
    codes = cohort.subjects.codes
    nearby = np.array([np.count_nonzero(np.bincount(codes[a:b])) for a, b in zip(starts, stops, strict=True)])
    edges = np.diff(nearby < FEWEST_NEARBY_SUBJECTS, prepend=False, append=False).nonzero()[0]
    return [(float(grid[start]), float(grid[stop - 1])) for start, stop in edges.reshape(-1, 2)]


def confounding_cautions(cohort: Cohort) -> list[str]:
    return [
        f"The unused column '{name}' is associated with age ({format_p(p)}), so its effects may pass for aging. "
        "Add it to the covariates to see."
        for name, p in associated_with_age(cohort).items()
    ]


def associated_with_age(cohort: Cohort) -> dict[str, float]:
    """The unused columns that are associated with age, and their p-values, strongest first.

    A one-way analysis of the ages' ranks: by category, or by fifths of a number.
    """
    found = {}
    for name, column in cohort.annotations.iloc[cohort.subjects.first_samples].items():
        known = column.notna().to_numpy()
        groups = column[known]
        if not is_categorical(groups) and groups.nunique() > 10:
            groups = pd.qcut(groups, 5, duplicates="drop")
        ranks = pd.Series(cohort.age[cohort.subjects.first_samples][known]).rank()
        levels = groups.nunique()
        if not 2 <= levels <= len(ranks) / 2 or ranks.nunique() < 2:
            continue
        means = ranks.groupby(groups.to_numpy()).transform("mean")
        between, within = ((means - ranks.mean()) ** 2).sum(), ((ranks - means) ** 2).sum()
        statistic = between / (levels - 1) / max(within / (len(ranks) - levels), 1e-12)
        found[str(name)] = float(fdtrc(levels - 1, len(ranks) - levels, statistic))
    return {name: p for name, p in sorted(found.items(), key=lambda item: item[1]) if p < ASSOCIATED_BELOW}
