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
            f"Expression changes in {listing(changing, 10)}, of" if len(changing) else "No single one shows change, of"
        )
        shares = "Their shares change" if self.p_shares <= LEVEL else "No evidence that their shares change"
        return (
            f"{expression} {counted(len(self.verdicts), 'cell type')}. {shares} with age ({format_p(self.p_shares)})."
        )


def type_verdicts(cohort: Cohort, ladder: Ladder, features: pd.DataFrame) -> pd.DataFrame:
    """The false discovery rate is controlled across the types. None claims more than all together do."""
    kinds = cohort.about.table[TYPE].reindex(cohort.features).to_numpy()
    names = np.unique(kinds)
    claims = [ladder.among(np.flatnonzero(kinds == name)) for name in names]
    p_age = np.maximum(benjamini_hochberg(np.array([claim.p_age for claim in claims])), ladder.claim.p_age)
    p_shape = benjamini_hochberg(np.array([claim.p_nonlinear for claim in claims]))
    p_shape = np.maximum(p_shape, np.maximum(p_age, ladder.claim.p_nonlinear))
    verdicts = [
        Claim(age, shape, claim.crests if ladder.claim.crests else (), ladder.claim.confounded).verdict
        for age, shape, claim in zip(p_age, p_shape, claims, strict=True)
    ]
    found = (features[["q_age", "q_nonlinear"]] <= LEVEL).groupby(kinds).sum().to_numpy()
    columns = {"group": names, "verdict": verdicts, "p_age": p_age, "p_nonlinear": p_shape}
    return pd.DataFrame(columns | {"n_changing": found[:, 0], "n_nonlinear": found[:, 1]})
