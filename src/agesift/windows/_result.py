"""The result of `deswan`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from agesift._level import LEVEL
from agesift._result import Result, plotting
from agesift._wording import format_p, listing
from agesift.windows._plan import Plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class DeswanResult(Result):
    """A DE-SWAN curve beside its null. docs/curves.md describes every column.

    Attributes
    ----------
    p_curve : float
        For the whole curve against the null; NaN without resamples. It is the larger of the next two.
    p_envelope : float
        From the resampled curves. It also reacts to noise that is uneven or skewed.
    p_means : float
        The same null by the test of `find_waves`, which reacts only to the features' means.
    curve : DataFrame
        Each window's sizes and counts, and the null's mean and simultaneous 95% envelope.
    tests, covariate_tests : DataFrame
        Each feature's tests in each window.
    sensitivity : DataFrame
        The counts at every half-width and threshold.
    """

    REPORT = "windows"

    p_curve: float
    p_envelope: float
    p_means: float
    curve: pd.DataFrame
    tests: pd.DataFrame
    covariate_tests: pd.DataFrame
    sensitivity: pd.DataFrame
    plan: Plan
    confounding: list[str]

    @property
    def nominal(self) -> bool:
        """Whether the windows' tests treat dependent observations as independent."""
        return "p_nominal" in self.tests

    @property
    def null_name(self) -> str:
        return "straight lines" if self.plan.null == "linear" else "shuffled ages"

    @property
    def sentence(self) -> str:
        if not self.plan.n_resamples:
            return "The curve was not compared with a null, so its peaks may be no more than differences in power."
        p, linear = format_p(self.p_curve), self.plan.null == "linear"
        claim = "nonlinear change" if linear else "change with age"
        if self.p_curve <= LEVEL:
            rival = "acceleration or a plateau" if linear else "straight lines"
            return (
                f"The curve differs from those that {self.null_name} draw ({p}). That is evidence of {claim}, but not "
                f"that any peak is a wave: {rival} would pass this test too."
            )
        if self.p_envelope <= LEVEL:
            return (
                f"The curve leaves the envelope of {self.null_name}, but that is no evidence of {claim} ({p}): the "
                "features' means do not confirm it, and chance or uneven or skewed noise can do the same."
            )
        return (
            f"{self.null_name.capitalize()} draw curves like this one ({p}), so its peaks are no evidence of waves. "
            f"That does not rule out {claim} that the counts miss."
        )

    @property
    def cautions(self) -> list[str]:
        cautions = []
        if self.plan.smoothing:
            cautions.append(
                "The p-values and q-values after smoothing are nominal: points on one curve are not independent, so "
                "most features count as significant even in pure noise. Do not report them as discoveries."
            )
        elif self.nominal:
            cautions.append(
                "The windows' p-values and q-values are nominal: they treat one subject's samples as independent. "
                "The null and the p-value of the curve do not."
            )
        thin = self.curve["center"][self.curve["n_significant"].isna()]
        if len(thin):
            cautions.append(f"The windows at {listing(f'{age:g}' for age in thin)} cannot be tested and have no count.")
        return cautions + self.confounding

    @plotting()
    def plot_curve(self, ax: "Axes | None" = None) -> "Axes":
        """The counts over the null's envelope, with the smaller half-window and any unsmoothed counts."""
        return self._plot("curve", ax)

    @plotting()
    def plot_directions(self, ax: "Axes | None" = None) -> "Axes":
        """The counts of rising and of falling features."""
        return self._plot("directions", ax)

    @plotting()
    def plot_heatmap(self, ax: "Axes | None" = None) -> "Axes":
        """The signed -log10 p of the 60 leading features."""
        return self._plot("heatmap", ax)

    @plotting()
    def plot_half_widths(self, ax: "Axes | None" = None) -> "Axes":
        """The counts at each half-width."""
        return self._plot("half_widths", ax)

    @plotting()
    def plot_thresholds(self, ax: "Axes | None" = None) -> "Axes":
        """The counts at each threshold."""
        return self._plot("thresholds", ax)
