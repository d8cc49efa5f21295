"""Unused columns that go with age, whose effects may pass for aging."""

import pandas as pd
from scipy.special import fdtrc

from agesift._wording import format_p
from agesift.cohort._cohort import Cohort
from agesift.cohort._labels import is_categorical

ASSOCIATED_BELOW = 0.01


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
