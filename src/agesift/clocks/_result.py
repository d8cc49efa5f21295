"""The result of `audit_clocks`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from agesift._level import LEVEL
from agesift._result import Result, plotting
from agesift._wording import counted, joined
from agesift.clocks._method import ASSUMPTION
from agesift.clocks._methods import CROSS_SECTIONAL
from agesift.clocks._training import Settings

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS = (
    *("clock", "log_hr", "se", "low", "high", "rmse", "share_random_better", "p"),
    *("vs_equal", "vs_equal_low", "vs_equal_high", "concordance", "concordance_gain", "p_proportional"),
    *("n", "n_events", "note", "hr_per_year", "hr_per_year_low", "hr_per_year_high", "sd", "p_vs_equal"),
    *("kind", "takes_age", "n_splits", "log_hr_common", "rmse_common"),
)


@dataclass(frozen=True, repr=False, eq=False)
class AuditResult(Result):
    """Clocks against mortality, and against equal and random weights. docs/clocks.md describes every column.

    Attributes
    ----------
    clocks : DataFrame
        Each clock's log hazard ratio per SD of divergence, its age error, and the comparisons.
    applied : DataFrame
        The coverage and the source of each published or saved clock.
    random_weights : DataFrame
        The log hazard ratio of each draw.
    markers : DataFrame
        Each marker's association with age and with death.
    scores : DataFrame
        Each person's results and divergences, in input order.
    correlations : DataFrame
        Between the clocks' divergences.
    scenario, agreement : str or None, float
        Which of the clocks paper's scenarios the markers resemble, if that can be told.
    n_events : int or None
        None without an outcome.
    n_common : int
        The people on whom the clocks are ranked: those that all of them scored.
    """

    REPORT = "clocks"

    clocks: pd.DataFrame
    applied: pd.DataFrame
    random_weights: pd.DataFrame
    markers: pd.DataFrame
    scores: pd.DataFrame
    correlations: pd.DataFrame
    scenario: str | None
    agreement: float
    n_events: int | None
    n_common: int
    in_sample: bool
    n_imputed: int
    group_name: str | None
    settings: Settings
    data_cautions: list[str]

    def _beyond_chance(self, estimate: str, p: str, sign: int = 1) -> list[str]:
        """The clocks above 0 after a Bonferroni correction for the clocks tried."""
        clocks = self.clocks
        return list(clocks["clock"][(sign * clocks[estimate] > 0) & (clocks[p] * clocks[p].count() <= LEVEL)])

    @property
    def predictive(self) -> list[str]:
        """The clocks whose divergence goes with earlier death, allowing for the number of clocks."""
        return self._beyond_chance("log_hr", "p")

    @property
    def protective(self) -> list[str]:
        """Likewise those whose divergence goes with longer life, as that of telomere length should."""
        return self._beyond_chance("log_hr", "p", sign=-1)

    @property
    def better_than_naive(self) -> list[str]:
        """Those of them that also beat equal weights, with the same allowance, and 95% of the random weights."""
        better = self._beyond_chance("vs_equal", "p_vs_equal")
        matched = set(self.clocks["clock"][self.clocks["share_random_better"] > LEVEL])
        return [name for name in better if name in self.predictive and name not in matched]

    @property
    def strongest(self) -> str | None:
        """The clock with the highest hazard ratio, on the people that all scored."""
        ratios = self.clocks.set_index("clock")["log_hr_common"].dropna()
        return str(ratios.idxmax()) if len(ratios) else None

    @property
    def best_at_age(self) -> str | None:
        """Likewise that with the least error, among those that are known not to take age as an input."""
        errors = self.clocks[~self.clocks["takes_age"].fillna(True)].set_index("clock")["rmse_common"].dropna()
        return str(errors.idxmin()) if len(errors) else None

    @property
    def least_correlation(self) -> float:
        return float(self.correlations.min(axis=None)) if len(self.correlations) > 1 else np.nan  # type: ignore[arg-type]

    @property
    def sentence(self) -> str:
        if self.n_events is None:
            spread = f" Their divergences correlate as little as {self.least_correlation:.2f}."
            return (
                "Without an outcome, the clocks' validity cannot be tested: predicting age well says nothing of "
                "whether the error measures aging." + spread * bool(np.isfinite(self.least_correlation))
            )
        tested = counted(int(self.clocks["log_hr"].count()), "clock")
        longer = f" It goes with longer life for {joined(self.protective)}." * bool(self.protective)
        if not self.predictive:
            return (
                f"No evidence that a higher divergence goes with earlier death, for any of the {tested} tested.{longer}"
            )
        opening = f"For {len(self.predictive)} of {tested}, a higher divergence goes with earlier death.{longer}"
        if not self.clocks["p_vs_equal"].count():
            return opening
        naive = "equal and random weights" if len(self.random_weights) else "equal weights"
        if not self.better_than_naive:
            return f"{opening} None is shown to do better than {naive}."
        return f"{opening} Better than {naive}: {joined(self.better_than_naive)}."

    @property
    def cautions(self) -> list[str]:
        cautions = [ASSUMPTION] * bool(self.clocks["clock"].isin(list(CROSS_SECTIONAL)).any())
        if self.in_sample:
            cautions.append(
                "In sample, the age errors are too small, and with many markers the divergences are overfitted."
            )
        p = self.clocks["p_proportional"]
        if len(changing := self.clocks["clock"][p * p.count() <= LEVEL]):
            cautions.append(
                f"The hazard ratio changes with age for {joined(list(changing))}, so each is an average over ages."
            )
        lacking = self.clocks[self.clocks["n"] == 0 if self.n_events is None else self.clocks["log_hr"].isna()]
        return (
            cautions + self.data_cautions + [f"{name}: {note}" for name, note in lacking[["clock", "note"]].to_numpy()]
        )

    @plotting()
    def plot_random(self, ax: "Axes | None" = None) -> "Axes":
        """Each clock's log hazard ratio and interval, over the histogram of random weights."""
        return self._plot("random", ax)

    @plotting()
    def plot_against_equal(self, ax: "Axes | None" = None) -> "Axes":
        """Each clock's gain over equal weights, with its paired interval."""
        return self._plot("against_equal", ax)

    @plotting()
    def plot_paradox(self, ax: "Axes | None" = None) -> "Axes":
        """Age error against mortality signal."""
        return self._plot("paradox", ax)

    @plotting()
    def plot_markers(self, ax: "Axes | None" = None) -> "Axes":
        """Each marker's association with age against its association with death."""
        return self._plot("markers", ax)

    @plotting()
    def plot_correlations(self, ax: "Axes | None" = None) -> "Axes":
        """How far the clocks' divergences agree."""
        return self._plot("correlations", ax)
