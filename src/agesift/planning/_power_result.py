"""The result of `power`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from agesift._result import Result, plotting

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LEAST_EFFECT, MOST_EFFECT = 0.02, 20.0


@dataclass(frozen=True, repr=False, eq=False)
class PowerResult(Result):
    """What a design can and cannot show. docs/simulation.md describes every column.

    Attributes
    ----------
    detectable : DataFrame
        The smallest wave or change found with 80% power, at each age and number of subjects.
    power_curves : DataFrame
        The predicted power at half to twice that size.
    false_waves : DataFrame
        The counts that DE-SWAN draws from straight lines, and LOESS + DE-SWAN from noise.
    replication : DataFrame
        The power of each second cohort to replicate the slopes, the curvature and each crest.
    claim : {'wave', 'change'}
        What was planted.
    from_cohort : bool
        Whether the noise is a real cohort's, or simulated for a list of ages.
    """

    REPORT = "power"

    detectable: pd.DataFrame
    power_curves: pd.DataFrame
    false_waves: pd.DataFrame
    replication: pd.DataFrame
    claim: str
    from_cohort: bool
    share: float
    scale: float
    half_width: float
    runs: int

    @property
    def by_age(self) -> pd.DataFrame:
        """The rows of `detectable` for this cohort's size."""
        return self.detectable[self.detectable["n_subjects"] == self.record.n_subjects].sort_values("age")

    @property
    def sentence(self) -> str:
        table = self.by_age
        best, worst = (table.iloc[pick(table["effect"])] for pick in (np.argmin, np.argmax))
        if np.isinf(best["effect"]):
            return f"This design does not reach 80% power for a {self.claim} of up to {MOST_EFFECT:g} SDs."
        if self.claim == "change":
            return (
                f"With 80% power, this design finds a change of {best['effect']:.2g} SDs in {self.share:.0%} of the "
                "features, from the youngest age to the oldest. Naming the features that change takes more."
            )
        hardest = "none reaches that" if np.isinf(worst["effect"]) else f"it takes {worst['effect']:.2g} SDs"
        return (
            f"With 80% power, this design finds a step of {best['effect']:.2g} SDs in {self.share:.0%} of the features "
            f"at age {best['age']:.3g}{f'; at {worst.age:.3g} {hardest}' * (len(table) > 1)}. A finding of no wave "
            "says little about smaller ones."
        )

    @property
    def cautions(self) -> list[str]:
        simulated = (
            "Only ages were given, so the noise is simulated: Gaussian, of equal variance, and with the correlation "
            "that was asked for. Real noise usually leaves less power."
        )
        return [] if self.from_cohort else [simulated]

    @plotting()
    def plot_by_age(self, ax: "Axes | None" = None) -> "Axes":
        """The smallest detectable wave at each age."""
        return self._plot("by_age", ax)

    @plotting()
    def plot_by_size(self, ax: "Axes | None" = None) -> "Axes":
        """The smallest detectable wave for each number of subjects."""
        return self._plot("by_size", ax)

    @plotting(smoothed=("bool, default False", "Draw the counts after LOESS."))
    def plot_false_waves(self, smoothed: bool = False, ax: "Axes | None" = None) -> "Axes":
        """DE-SWAN's counts on straight lines, or LOESS + DE-SWAN's on noise."""
        return self._plot("false_waves", ax, smoothed)
