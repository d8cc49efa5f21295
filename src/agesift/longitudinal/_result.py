"""The result of `pace`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from agesift._level import LEVEL
from agesift._result import Result, plotting
from agesift._wording import format_p

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LOW_RELIABILITY = 0.5


@dataclass(frozen=True, repr=False, eq=False)
class PaceResult(Result):
    """Each subject's pace of aging. docs/designs.md describes every column.

    Attributes
    ----------
    pace : DataFrame
        Each subject's pace, with its 95% interval and reliability.
    reliability : float
        The mean share of the true paces' variance that the estimates capture; 0 without evidence of any.
    sd, p_shared : float
        The true paces' SD, and the test that it is above 0.
    markers : DataFrame
        Each marker's mean slope and its part in the pace.
    for_audit : DataFrame
        A cohort for `audit_clocks`, with the score "pace", whose follow-up starts at the last visit.
    separates_noise : bool
        Whether enough subjects have three visits to tell a visit's noise from a slope.
    """

    REPORT = "pace"

    reliability: float
    sd: float
    p_shared: float
    separates_noise: bool
    pace: pd.DataFrame
    markers: pd.DataFrame
    for_audit: pd.DataFrame
    age_unit: str | None

    @property
    def sentence(self) -> str:
        if self.p_shared > LEVEL:
            return (
                f"No evidence that people differ in a pace that the markers share ({format_p(self.p_shared)}). Do not "
                "use the estimates."
            )
        return (
            f"People differ in their pace of aging ({format_p(self.p_shared)}), with an SD of {self.sd:.2g} around the "
            f"average of 1. The estimates for {self.pace['pace'].count():,} subjects have a reliability of "
            f"{self.reliability:.2f}."
        )

    @property
    def cautions(self) -> list[str]:
        two_visits = (
            "Few subjects have three visits, so a bad day that moves many markers at once passes for a pace. The "
            "reliability may be too high, and the intervals too narrow."
        )
        noisy = "The reliability is too low to rank individuals. Use the paces only to compare groups."
        return [two_visits] * (not self.separates_noise) + [noisy] * (0 < self.reliability < LOW_RELIABILITY)

    @plotting()
    def plot_paces(self, ax: "Axes | None" = None) -> "Axes":
        """The subjects' paces in order, with their intervals."""
        return self._plot("paces", ax)

    @plotting()
    def plot_markers(self, ax: "Axes | None" = None) -> "Axes":
        """Each marker's mean slope against its part in the pace."""
        return self._plot("markers", ax)
