"""The result of `find_waves`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from agesift._result import Result, plotting
from agesift._wording import format_p, joined
from agesift.waves._checks import DataChecks
from agesift.waves._gene_sets import GeneSets
from agesift.waves._groups import Groups
from agesift.waves._trajectories import Trajectories
from agesift.waves._within import WithinBetween

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Verdict = Literal["no-change", "linear", "nonlinear", "waves"]


@dataclass(frozen=True)
class Method:
    """The choices that the analysis made from the design and the noise."""

    scheme: str
    n_flips: int
    spline_df: int
    bandwidth: float
    n_noise_factors: int
    crests_without_factors: bool
    crests_testable: bool
    effective_features: float
    n_features_in_rate: int
    sandwich_share: float
    exact_ages: bool


@dataclass(frozen=True)
class Adjusted:
    """The verdict with an unused, age-associated column as a further covariate, or the obstacle to one."""

    column: str
    p_association: float
    verdict: Verdict | None = None
    p_age: float | None = None
    p_nonlinear: float | None = None
    crest_ages: tuple[float, ...] = ()
    n_samples: int | None = None
    obstacle: str | None = None


@dataclass(frozen=True, repr=False, eq=False)
class WavesResult(Result):
    """Whether and where a cohort's change with age crests. docs/reference.md describes every column.

    Attributes
    ----------
    verdict : str
        The strongest claim supported at 0.05.
    p_age, p_nonlinear : float
        For any change with age, and for change that is not a straight line, over all features.
    rate : DataFrame
        The rate of change in SD per unit of age, with its simultaneous 95% band.
    crests : DataFrame
        The supported crests, each with a 95% interval for its age.
    features : DataFrame
        Each feature's slope and tests, in input order.
    drivers : DataFrame
        Each feature's part in each crest.
    samples : DataFrame
        Each sample's noise.
    adjusted : list of Adjusted
        What the verdict becomes with each unused column that is associated with age.
    visits, groups, gene_sets : WithinBetween or None, Groups or None, GeneSets or None
        If the design has them. docs/designs.md describes these.
    """

    REPORT = "waves"

    verdict: Verdict
    p_age: float
    p_nonlinear: float
    rate: pd.DataFrame
    crests: pd.DataFrame
    features: pd.DataFrame
    drivers: pd.DataFrame
    samples: pd.DataFrame
    checks: DataChecks
    adjusted: list[Adjusted]
    visits: WithinBetween | None
    groups: Groups | None
    gene_sets: GeneSets | None
    method: Method
    trajectories: Trajectories

    def format_age(self, age: float) -> str:
        """An age to the precision that the smoothing allows, whatever its unit."""
        return f"{age:.{max(0, int(np.ceil(-np.log10(self.method.bandwidth / 20))))}f}"

    @property
    def sentence(self) -> str:
        """The verdict in plain words."""
        age, nonlinear = format_p(self.p_age), format_p(self.p_nonlinear)
        if self.verdict == "no-change":
            return f"No evidence that the features change with age ({age})."
        if self.verdict == "linear":
            return (
                f"The features change with age ({age}), with no evidence that the change is nonlinear "
                f"({nonlinear}) or comes in waves."
            )
        start = f"The features change with age ({age}) and the change is nonlinear ({nonlinear})"
        if not self.method.crests_testable:
            return f"{start}; three distinct ages cannot show whether it comes in waves."
        if self.verdict == "nonlinear":
            return f"{start}, but there is no evidence of a wave: no age where change crests."
        crests = [
            f"{self.format_age(age)} (95% interval {self.format_age(low)} to {self.format_age(high)}, {format_p(p)})"
            for age, low, high, p in self.crests[["age", "age_low", "age_high", "p"]].to_numpy()
        ]
        return f"{start}, with {'a wave that crests' if len(crests) == 1 else 'waves that crest'} at {joined(crests)}."

    @property
    def finding(self) -> str:
        return " ".join([f"Verdict: {self.verdict}. {self.sentence}", *self.further_findings])

    @property
    def further_findings(self) -> list[str]:
        """On repeated visits, groups and gene sets, unless they call for a caution."""
        return [
            part.sentence
            for part in (self.visits, self.groups, self.gene_sets)
            if part and part.sentence not in self.cautions
        ]

    @property
    def effective_features(self) -> float:
        """How many independent features would have as much noise in common."""
        return self.method.effective_features

    @property
    def cautions(self) -> list[str]:
        """On change that is not aging, crests made of one module, and unused columns that are associated with age."""
        cautions = (
            [self.visits.sentence]
            if self.visits and self.visits.verdict in ("between-person only", "different")
            else []
        )
        cautions += [
            f"The crest at {self.format_age(age)} is one co-regulated module measured many times, or very few: its "
            f"features amount to about {count:.0f} independent."
            for age, count in self.crests[self.crests["breadth"] == "module"][["age", "n_independent"]].to_numpy()
        ]
        return cautions + [
            f"The unused column '{other.column}' is associated with age ({format_p(other.p_association)}). "
            + self._adjusted_outcome(other)
            for other in self.adjusted
        ]

    def _adjusted_outcome(self, other: Adjusted) -> str:
        if other.p_age is None or other.p_nonlinear is None:
            return f"It was not adjusted for: {other.obstacle}."
        among = "" if other.n_samples == self.n_samples else f", in the {other.n_samples:,} samples that have it"
        crests = f", cresting at {joined([self.format_age(age) for age in other.crest_ages])}"
        return (
            f"Adjusted for it{among}, the verdict {'stays' if other.verdict == self.verdict else 'becomes'} "
            f"'{other.verdict}'{crests if other.crest_ages else ''} "
            f"(any change: {format_p(other.p_age)}; nonlinear: {format_p(other.p_nonlinear)})."
        )

    @plotting()
    def plot_rate(self, ax: "Axes | None" = None) -> "Axes":
        """The rate curve with its band and crests."""
        return self._plot("rate", ax)

    @plotting()
    def plot_ages(self, ax: "Axes | None" = None) -> "Axes":
        """The histogram of ages, with thinly sampled ranges marked."""
        return self._plot("ages", ax)

    @plotting(rank=("int, default 0", "From 0, the strongest."))
    def plot_feature(self, rank: int = 0, ax: "Axes | None" = None) -> "Axes":
        """The data, curve and band of one of the six leading features."""
        return self._plot("feature", ax, rank)

    @plotting()
    def plot_heatmap(self, ax: "Axes | None" = None) -> "Axes":
        """The fitted curves of the 60 leading features."""
        return self._plot("heatmap", ax)

    @plotting()
    def plot_noise(self, ax: "Axes | None" = None) -> "Axes":
        """Each sample's noise against its age."""
        return self._plot("noise", ax)

    @plotting()
    def plot_within_rate(self, ax: "Axes | None" = None) -> "Axes":
        """The rate curve from change within people, beside the plain one."""
        return self._plot("within_rate", ax)

    @plotting()
    def plot_within_slopes(self, ax: "Axes | None" = None) -> "Axes":
        """Each feature's slope within people against that between them."""
        return self._plot("within_slopes", ax)

    @plotting()
    def plot_groups(self, ax: "Axes | None" = None) -> "Axes":
        """Each group's rate curve."""
        return self._plot("groups", ax)

    @plotting(name=("str", "The set's name."))
    def plot_set(self, name: str, ax: "Axes | None" = None) -> "Axes":
        """One gene set's rate curve."""
        return self._plot("set", ax, name)
