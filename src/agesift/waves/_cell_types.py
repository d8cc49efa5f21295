"""Single cells: each type's own verdict, and whether the types' shares change."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from agesift._level import LEVEL
from agesift._wording import counted, format_p, listing
from agesift.cohort._cell_types import TYPE
from agesift.cohort._cohort import Cohort
from agesift.stats._fdr import benjamini_hochberg
from agesift.waves._claim import Claim
from agesift.waves.rivals._ladder import Ladder


@dataclass(frozen=True)
class CellTypes:
    """`verdicts` has p-values that are adjusted across the types, and `shares` the tests of each type's share."""

    verdicts: pd.DataFrame
    shares: pd.DataFrame
    share_verdict: str
    p_shares: float

    @property
    def sentence(self) -> str:
        changing = self.verdicts["group"][self.verdicts["p_age"] <= LEVEL]
        expression = (
            f"expression changes in {listing(changing, 10)}" if len(changing) else "none shows a change in expression"
        )
        opening = f"Of {counted(len(self.verdicts), 'cell type')}, {expression}."
        if self.shares.empty:
            return f"{opening} Their shares are the same in every donor, and were not tested."
        shares = "Their shares change" if self.p_shares <= LEVEL else "No evidence that their shares change"
        return f"{opening} {shares} with age ({format_p(self.p_shares)})."


def _verdicts(ladder: Ladder, kinds: np.ndarray) -> pd.DataFrame:
    """The false discovery rate is controlled across the types. None claims more than all together do."""
    names = np.unique(kinds)
    claims = [ladder.among(np.flatnonzero(kinds == name)) for name in names]
    p_age = np.maximum(benjamini_hochberg(np.array([claim.p_age for claim in claims])), ladder.claim.p_age)
    p_shape = benjamini_hochberg(np.array([claim.p_nonlinear for claim in claims]))
    p_shape = np.maximum(p_shape, np.maximum(p_age, ladder.claim.p_nonlinear))
    verdicts = [
        Claim(age, shape, claim.crests if ladder.claim.crests else (), ladder.claim.confounded).verdict
        for age, shape, claim in zip(p_age, p_shape, claims, strict=True)
    ]
    return pd.DataFrame({"group": names, "verdict": verdicts, "p_age": p_age, "p_nonlinear": p_shape})


def by_type(cohort: Cohort, ladder: Ladder, features: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each type's verdict; and the features, none of which is a discovery of what its own type does not show."""
    kinds = cohort.about.table[TYPE].reindex(cohort.features).to_numpy()
    verdicts = _verdicts(ladder, kinds)
    own = verdicts.set_index("group").loc[kinds]
    for q, p in (("q_age", "p_age"), ("q_trend", "p_age"), ("q_nonlinear", "p_nonlinear")):
        features = features.assign(**{q: np.maximum(features[q], np.where(own[p] > LEVEL, own[p], 0.0))})
    found = (features[["q_age", "q_nonlinear"]] <= LEVEL).groupby(kinds).sum().to_numpy()
    return verdicts.assign(n_changing=found[:, 0], n_nonlinear=found[:, 1]), features
