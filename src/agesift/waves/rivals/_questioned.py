"""What a rival that doubts only some features' change makes of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from agesift.stats._arrays import Flags, Floats
from agesift.waves._assessment import Assessment


def where_questioned(questioned: Flags, p: Floats) -> Floats:
    """A rival's p-values: 1 if a feature was set aside, and 0 if it is not in doubt."""
    return np.where(questioned, np.nan_to_num(p, nan=1.0), 0.0)


@dataclass(frozen=True)
class Questioned:
    """The `features` in doubt, and what the rival's `frame` finds. `p_all` is the cohort's p-value of change there."""

    features: Flags
    frame: Assessment
    p_all: float

    @classmethod
    def none_of(cls, frame: Assessment) -> Self:
        return cls(np.zeros(frame.study.n_features, dtype=bool), frame, 0.0)

    @property
    def p_features(self) -> Floats:
        """Of change and of trend."""
        return where_questioned(self.features, self.frame.features["age"])

    @property
    def set_aside(self) -> Flags:
        """The features in doubt that the rival could not test."""
        found: Flags = self.features & np.isnan(self.frame.features["inverse_sd"])
        return found

    def trends(self, otherwise: Assessment) -> Floats:
        """Each feature's slope over its standard error; 0 if it was set aside."""
        own, others = (np.divide(*frame.features["slope"][:2]) for frame in (self.frame, otherwise))
        trends: Floats = np.where(self.features, np.nan_to_num(own), others)
        return trends
