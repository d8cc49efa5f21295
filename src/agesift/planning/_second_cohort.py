"""The power of a second cohort, like the first but of another size, to replicate its pattern."""

import numpy as np
import pandas as pd

from agesift.cohort._cohort import Cohort
from agesift.planning._lookalike import Lookalike
from agesift.replication._analysis import replicate
from agesift.waves._analysis import supported_crests

COLUMNS = ["n_subjects", "part", "power"]
DRAWS = 4


def replication_power(cohort: Cohort, lookalike: Lookalike, seed: int, n_subjects: int) -> pd.DataFrame:
    """`replicate` gives it from the second cohort's noise alone, for the pattern less the luck of its discovery."""
    rng, rows = np.random.default_rng([seed, 6, n_subjects]), []
    own_ages = [crest.age for crest in supported_crests(cohort)]
    for _ in range(DRAWS):
        result = replicate(cohort, lookalike.draw(rng, n_subjects, anew=True), exact_ages=True, jobs=1)
        claimed = {"slopes": ("no-change", "confounded"), "curvature": ("no-change", "confounded", "change", "linear")}
        rows += [
            (part, getattr(result, part).power)
            for part, short in claimed.items()
            if result.verdict_discovery not in short
        ]
        for age, power in result.crests[["age", "power"]].to_numpy():
            # Each second cohort shares other ages with the first, which moves its crests a little.
            rows.append((f"crest at {min(own_ages, key=lambda own: abs(own - age), default=age):.3g}", power))
    table = pd.DataFrame(rows, columns=COLUMNS[1:]).groupby("part", sort=False, as_index=False).mean()
    return table.assign(n_subjects=n_subjects)[COLUMNS]
