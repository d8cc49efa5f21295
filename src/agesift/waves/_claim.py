"""What a study supports, and the verdict that names it."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from agesift._level import LEVEL
from agesift.waves._crests import Crest

Verdict = Literal["confounded", "no-change", "change", "linear", "nonlinear", "waves"]


@dataclass(frozen=True)
class Claim:
    """`p_nonlinear` is NaN if the design can show no shape."""

    p_age: float
    p_nonlinear: float
    crests: tuple[Crest, ...] = ()
    confounded: bool = False

    @property
    def verdict(self) -> Verdict:
        if self.confounded:
            return "confounded"
        if not self.p_age <= LEVEL:
            return "no-change"
        if np.isnan(self.p_nonlinear):
            return "change"
        if self.p_nonlinear > LEVEL:
            return "linear"
        return "waves" if self.crests else "nonlinear"

    def among(self, count: int) -> "Claim":
        """As one of so many that are made at once (Bonferroni)."""
        p_age, p_nonlinear = np.minimum([count * self.p_age, count * self.p_nonlinear], 1.0).tolist()
        crests = [replace(crest, p=count * crest.p) for crest in self.crests if count * crest.p <= LEVEL]
        return Claim(p_age, p_nonlinear, tuple(crests) if p_nonlinear <= LEVEL else (), self.confounded)

    def beside(self, other: "Claim") -> "Claim":
        """What both support, with the other's crests. A question that the other cannot answer is not supported."""
        p_age = max(self.p_age, float(np.nan_to_num(other.p_age, nan=1.0)))
        p_nonlinear = float(np.max([self.p_nonlinear, np.nan_to_num(other.p_nonlinear, nan=1.0), p_age]))
        return Claim(p_age, p_nonlinear, other.crests if self.crests and p_nonlinear <= LEVEL else ())
