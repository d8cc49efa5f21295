"""A survey's design, and the variances that follow from it by Taylor linearisation, as in R's survey package."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._wording import counted, joined
from agesift.cohort._matrix import membership
from agesift.stats._arrays import Flags, Floats, Indices

KINDS = {"weights": "weights", "strata": "strata", "psu": "sampling units"}


@dataclass(frozen=True)
class Sampling:
    """Each row's weight and primary sampling unit, each unit's stratum, and the columns' names by their keyword.

    A unit stays in the design when its rows are left out, since the survey could have drawn such people from it.
    """

    weights: Floats
    units: Indices
    strata: Indices
    names: dict[str, str]

    @classmethod
    def of(cls, columns: dict[str, "pd.Series[Any]"], people: Indices, samples: np.ndarray) -> Self:
        """From some of KINDS. Without sampling units, `people` numbers them. A row without a label has the unit -1."""
        weights = columns["weights"].to_numpy(float) if "weights" in columns else np.ones(len(people))
        for row in np.flatnonzero(weights < 0)[:1]:
            raise InputError(f"The survey weight is negative in sample {samples[row]}. Correct {option('weights')}.")
        strata = pd.factorize(columns["strata"], sort=True)[0] if "strata" in columns else np.zeros_like(people)
        within = pd.factorize(columns["psu"], sort=True)[0] if "psu" in columns else people
        known, units = (strata >= 0) & (within >= 0), np.full(len(people), -1)
        # Surveys number their units afresh in each stratum.
        pairs, units[known] = np.unique(np.column_stack([strata, within])[known], axis=0, return_inverse=True)
        sampling = cls(weights, units, pairs[:, 0], {kind: str(own.name or kind) for kind, own in columns.items()})
        if sampling[known].df < 1:
            raise InputError(
                f"No stratum has two sampling units, so no error can be estimated. Check {option('strata')} and "
                f"{option('psu')}."
            )
        return sampling

    def __getitem__(self, rows: Flags | Indices) -> Self:
        return replace(self, weights=self.weights[rows], units=self.units[rows])

    def lacking(self) -> dict[str, Flags]:
        return {"no survey weight above 0": ~(self.weights > 0), "no stratum or sampling unit": self.units < 0}

    @property
    def df(self) -> int:
        """The units that have rows, less their strata."""
        units = np.unique(self.units)
        return len(units) - len(np.unique(self.strata[units]))

    def totals(self, values: Floats) -> Floats:
        """Units x columns."""
        totals = np.zeros((len(self.strata), values.shape[1]))
        totals[: self.units.max() + 1] = membership(self.units) @ values
        return totals

    def scores(self, influences: Floats) -> Floats:
        """From each row's effect on some estimates, units x estimates whose products are their covariance.

        A stratum's only unit is compared with 0, which errs on the wide side.
        """
        totals, sizes = self.totals(influences), np.bincount(self.strata)[self.strata, None]
        means = (membership(self.strata) @ totals)[self.strata] / sizes
        return np.where(sizes > 1, (totals - means) * np.sqrt(sizes / np.maximum(sizes - 1, 1)), totals)

    def __str__(self) -> str:
        named = joined([f"the {KINDS[kind]} in {name}" for kind, name in self.names.items()])
        return f"{named} ({counted(self.df, 'degree')} of freedom)"
