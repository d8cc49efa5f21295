"""The result of `clock_effects`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from agesift._level import LEVEL
from agesift._result import Result, plotting
from agesift._wording import counted, format_p, joined, listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS = (
    *("clock", "term", "effect", "se", "low", "high", "p", "p_adjusted", "unit", "level", "kind", "effect_in_sds"),
    *("effect_cells", "se_cells", "low_cells", "high_cells", "p_cells", "share_random", "overlap", "ages_overlap"),
    *("df", "n"),
)


@dataclass(frozen=True, repr=False, eq=False)
class EffectsResult(Result):
    """An exposure against each clock. docs/clock-studies.md describes every column.

    Attributes
    ----------
    effects : DataFrame
        Each clock's effect in its own unit, with its interval, its family-wise p-value, and the checks.
    clocks : DataFrame
        The coverage and the source of each clock that was applied.
    scores : DataFrame
        Each sample's results, in input order, also for those left out of the test.
    also_adjusted_for : list of str
        Technical columns that go with the exposure, and a curve of age, where a line would not do.
    cells : str
        Where the cell shares came from, if there are any.
    """

    REPORT = "clock_effects"

    effects: pd.DataFrame
    clocks: pd.DataFrame
    scores: pd.DataFrame
    exposure: str
    reference: str | None
    also_adjusted_for: list[str]
    cells: str
    n_units: int
    n_random: int
    data_cautions: list[str]

    @property
    def p_any(self) -> float:
        """Against no effect on any clock. NaN if the groups' ages do not overlap enough to tell."""
        return float(self.effects["p_adjusted"].min())

    @property
    def moved(self) -> list[str]:
        """The clocks with an effect, allowing for all that were tried."""
        return list(self.effects["clock"][self.effects["p_adjusted"] <= LEVEL].unique())

    def _described(self, row: "pd.Series[Any]") -> str:
        size = f"{row['effect']:+.3g} {row['unit']}".strip()
        whom = f"in {row['level']} against {self.reference}" if self.reference else f"per unit of {self.exposure}"
        when = {"level": "", "baseline": " at baseline", "change": " in the change from baseline"}[row["kind"]]
        return f"{row['clock']}: {size} {whom}{when} (95% interval {row['low']:.3g} to {row['high']:.3g})"

    @property
    def sentence(self) -> str:
        effects = self.effects
        if np.isnan(self.p_any):
            return f"The ages of the groups of {self.exposure} overlap too little to tell its effect from that of age."
        count, p = effects["clock"][effects["p_adjusted"].notna()].nunique(), f"family-wise {format_p(self.p_any)}"
        best = effects.dropna(subset="p_adjusted").nsmallest(1, "p").iloc[0]
        if not self.moved:
            clocks = "the clock" if count == 1 else f"any of the {count} clocks"
            return f"No evidence that {self.exposure} goes with {clocks} ({p}). The nearest is {self._described(best)}."
        parts = [
            f"{self.exposure} goes with {len(self.moved)} of {counted(count, 'clock')} ({p}). The clearest is "
            f"{self._described(best)}."
        ]
        if np.isfinite(best["p_cells"]):
            parts.append(
                f"With cell shares adjusted for, it is {best['effect_cells']:+.3g} ({format_p(best['p_cells'])})."
            )
        if np.isfinite(share := best["share_random"]):
            meaning = ", so the finding is no more than the markers give with any weights" * bool(share > LEVEL)
            parts.append(f"Of random weights on its markers, {share:.0%} show as much{meaning}.")
        return " ".join(parts)

    @property
    def cautions(self) -> list[str]:
        effects, cautions = self.effects, []
        if self.also_adjusted_for:
            cautions.append(
                f"Also adjusted for {joined(self.also_adjusted_for)}, which could otherwise pass for the effect."
            )
        if (lost := effects["clock"][(effects["p_adjusted"] <= LEVEL) & (effects["p_cells"] > LEVEL)].unique()).size:
            cautions.append(f"With cell shares adjusted for, no effect is shown for {listing(lost, 40)}.")
        if (apart := effects["level"][effects["p"].notna() & ~effects["ages_overlap"]].unique()).size:
            cautions.append(
                f"For {listing(apart)} the ages overlap too little, so the effects rest on extrapolation and have no "
                "family-wise p-value."
            )
        if (untested := effects[effects["p"].isna()]).size:
            names = listing(untested["clock"] + " (" + untested["term"] + ")")
            cautions.append(f"Not testable, with too few results or none that vary beyond the covariates: {names}.")
        return cautions + self.data_cautions

    @plotting()
    def plot_effects(self, ax: "Axes | None" = None) -> "Axes":
        """Each effect and its interval, in SDs of the clock's divergence, and beside it that with cell shares."""
        return self._plot("effects", ax)

    @plotting()
    def plot_ages(self, ax: "Axes | None" = None) -> "Axes":
        """The clock with the clearest effect against age, by exposure."""
        return self._plot("ages", ax)
