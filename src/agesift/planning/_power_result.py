"""The result of `power`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from agesift._result import Result, plotting
from agesift._wording import counted, joined

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LEAST_EFFECT, MOST_EFFECT = 0.02, 20.0


def _size(row: "pd.Series[float]") -> str:
    if np.isinf(row["effect"]):
        return "no size is enough"
    high = f"{row['high']:.2f}" if np.isfinite(row["high"]) else "any size"
    return f"{row['effect']:.2f} SDs (95% interval {row['low']:.2f} to {high})"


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
    noise : str
        How it was made, in words.
    """

    REPORT = "power"

    detectable: pd.DataFrame
    power_curves: pd.DataFrame
    false_waves: pd.DataFrame
    replication: pd.DataFrame
    claim: str
    from_cohort: bool
    noise: str
    n_limited: int
    own_crests: list[float]
    second_sizes: list[int]
    share: float
    scale: float
    half_width: float
    runs: int

    @property
    def by_age(self) -> pd.DataFrame:
        """The rows of `detectable` for this cohort's size."""
        return self.detectable[self.detectable["n_subjects"] == self.record.n_subjects].sort_values("age")

    @property
    def by_size(self) -> pd.DataFrame:
        """The rows of `detectable` for the age at which other sizes were tried."""
        return self.detectable.loc[self.detectable["age"] == float(self.detectable["age"].mode()[0])]

    @property
    def sentence(self) -> str:
        table, subjects = self.by_age, counted(self.record.n_subjects, "subject")
        best, worst = (table.iloc[pick(table["effect"])] for pick in (np.argmin, np.argmax))
        if np.isinf(best["effect"]):
            return f"With {subjects}, no {self.claim} of up to {MOST_EFFECT:g} SDs is found with 80% power."
        found = f"{_size(best)} in {self.percent} of the features"
        if self.claim == "change":
            return (
                f"With {subjects} and 80% power, this design finds a change of {found}, from the youngest age to the "
                "oldest. Naming the features that change takes more."
            )
        hardest = "no size is enough" if np.isinf(worst["effect"]) else f"it takes {worst['effect']:.2f} SDs"
        return (
            f"With {subjects} and 80% power, this design finds a step of {found} at age {best['age']:.3g}"
            f"{f'; at {worst.age:.3g} {hardest}' if len(table) > 1 else ''}. A finding of no wave says little about "
            "smaller ones."
        )

    @property
    def percent(self) -> str:
        """The share of the features that were changed, which is at least one of them."""
        count = self.record.n_features
        return f"{100 * max(round(self.share * count), 1) / count:.3g}%"

    @property
    def finding(self) -> str:
        lines, sizes = [self.sentence], self.by_size
        if len(sizes) > 1:
            lines.append(f"At age {sizes['age'].iloc[0]:.3g}:" if self.claim == "wave" else "By size:")
            lines += [f"  {row['n_subjects']:,.0f} subjects: {_size(row)}" for _, row in sizes.iterrows()]
        for count, parts in self.replication.groupby("n_subjects"):
            powers = ", ".join(f"{part} {power:.0%}" for _, part, power in parts.to_numpy())
            lines.append(f"Power to replicate in {count} subjects: {powers}.")
        return "\n".join(lines)

    @property
    def cautions(self) -> list[str]:
        cautions = []
        if not self.from_cohort:
            cautions.append(
                f"No values were given, so this rests on {self.noise}. Real noise usually leaves less power, and so do "
                "cages, batches and repeated visits; a pilot cohort brings them in."
            )
        if self.own_crests:
            cautions.append(
                f"The cohort has a wave of its own, at {joined([f'{age:.3g}' for age in self.own_crests])}. Its "
                "overall rise stays in the background, so these sizes are those of a further wave. To confirm its own, "
                "ask for the power of a replication."
            )
        if self.n_limited:
            cautions.append(
                f"{counted(self.n_limited, 'feature')} with values tied at a limit were cut off there after the effect "
                "was added. Their sizes are in SDs of the values as they would be without the limit."
            )
        if np.isinf(self.detectable["effect"]).any() and self.claim == "wave":
            cautions.append(
                "Where no size is enough, a larger step would not help: too few samples lie on one side of it, or "
                "another scale would explain it as well."
            )
        if self.second_sizes and self.replication.empty:
            cautions.append("The cohort shows no change with age, so there is nothing for a second one to replicate.")
        return cautions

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
