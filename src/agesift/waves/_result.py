"""The result of `find_waves`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from agesift._errors import InputError
from agesift._level import LEVEL
from agesift._wording import counted, format_p, format_share, joined, listing
from agesift.stats._arrays import Indices
from agesift.waves._cell_types import CellTypes
from agesift.waves._checks import DataChecks
from agesift.waves._claim import Verdict
from agesift.waves._components import Components
from agesift.waves._description import Gallery
from agesift.waves._gene_sets import GeneSets
from agesift.waves._plots import WavesPlots
from agesift.waves._trajectories import Trajectories
from agesift.waves._variance import Variance
from agesift.waves._within import WithinBetween
from agesift.waves.groups._result import Groups

SCALARS = (
    *("verdict", "verdict_as_given", "sentence", "p_age", "p_nonlinear"),
    *("nonlinear_share", "nonlinear_share_low", "nonlinear_share_high"),
)

NOT_IN_RATE = "not in the rate curve: does not span the ages"
ABSENT = "too few values, and its gaps go with age"
SET_ASIDE = "mostly beyond its limit, where the spread could explain a change"


@dataclass(frozen=True)
class Method:
    """The choices that the analysis made from the design and the noise."""

    spline_df: int
    bandwidth: float
    crest_bandwidth: float
    n_units: int
    units_averaged: bool
    moderated: bool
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
class WavesResult(WavesPlots):
    """Whether and where a cohort's change with age crests. docs/reference.md describes every column.

    Attributes
    ----------
    verdict : str
        The strongest claim that survives every rival at 0.05.
    verdict_as_given : str
        That before the rivals.
    p_age, p_nonlinear : float
        For any change with age, and for change that is not a straight line, over all features and after the rivals.
        The second is NaN with two ages.
    nonlinear_share, nonlinear_share_low, nonlinear_share_high : float
        Of the variance that age explains in the features, the share that lines miss, with its 95% interval.
    variance : Variance
        Whether the features as a whole grow more variable: the `change`, its `p`, and a `sentence`.
    rivals : DataFrame
        The claim under each rival.
    weakened : list of str
        For each rival that took a claim away: which, and what to do.
    decisive_features, decisive_samples : list of str
        The handful without which the verdict would not stand, if it rests on one.
    rate : DataFrame
        The rate of change in SD per unit of age, with its simultaneous 95% band.
    narrow_rate : DataFrame
        The same under a narrower kernel, if the crests were found there; otherwise empty.
    crests : DataFrame
        The supported crests, each with a 95% interval for its age.
    features : DataFrame
        Each feature's slope, tests and shape, in input order.
    curves : DataFrame
        Each feature's fitted curve, with a column for each age.
    contrasts : DataFrame
        With up to 12 distinct ages, each feature at each age against the youngest.
    drivers : DataFrame
        Each feature's part in each crest.
    samples : DataFrame
        Each sample's noise.
    adjusted : list of Adjusted
        What the verdict becomes with each unused column that is associated with age.
    visits, groups, gene_sets : WithinBetween or None, Groups or None, GeneSets or None
        If the design has them. docs/designs.md describes these.
    cell_types : CellTypes or None
        For sums of single cells by type: each type's verdict, and the tests of the types' shares.
    """

    verdict: Verdict
    verdict_as_given: Verdict
    p_age: float
    p_nonlinear: float
    p_as_given: tuple[float, float]
    n_nonlinear_as_given: int
    rivals: pd.DataFrame
    weakened: list[str]
    decisive_features: list[str]
    decisive_samples: list[str]
    nonlinear_share: float
    nonlinear_share_low: float
    nonlinear_share_high: float
    variance: Variance
    rate: pd.DataFrame
    narrow_rate: pd.DataFrame
    crests: pd.DataFrame
    features: pd.DataFrame
    curves: pd.DataFrame
    contrasts: pd.DataFrame
    drivers: pd.DataFrame
    samples: pd.DataFrame
    components: Components
    checks: DataChecks
    adjusted: list[Adjusted]
    visits: WithinBetween | None
    groups: Groups | None
    gene_sets: GeneSets | None
    method: Method
    trajectories: Trajectories
    gallery: Gallery
    ranking: Indices
    cell_types: CellTypes | None

    def format_age(self, age: float) -> str:
        """An age to the precision that the smoothing allows, whatever its unit."""
        bandwidth = self.method.crest_bandwidth * (age if self.record.age_scale == "log" else 1)
        return f"{age:.{max(0, int(np.ceil(-np.log10(bandwidth / 20))))}f}"

    @property
    def sentence(self) -> str:
        """The verdict in plain words."""
        age, nonlinear = format_p(self.p_age), format_p(self.p_nonlinear)
        if self.verdict == "confounded":
            return "Aging cannot be told from the study's design."
        if self.verdict == "change":
            return f"The features change with age ({age}); this design cannot show the shape of the change."
        if self.verdict == "no-change":
            return f"No evidence that the features change with age ({age})."
        if self.verdict == "linear":
            return (
                f"The features change with age ({age}), with no evidence that the change is nonlinear "
                f"({nonlinear}) or comes in waves."
            )
        start = f"The features change with age ({age}) and the change is nonlinear ({nonlinear})"
        if not self.method.crests_testable:
            return f"{start}; the ages or samples are too few to show whether it comes in waves."
        if self.verdict == "nonlinear":
            if len(own := self.features["crest_age"].dropna()):
                return f"{start}. The features together have no crest, but {self._own_waves(own)}."
            return f"{start}, but there is no evidence of a wave: no age where change crests."
        crests = [
            f"{self.format_age(age)} (95% interval {self.format_age(low)} to {self.format_age(high)}, {format_p(p)})"
            for age, low, high, p in self.crests[["age", "age_low", "age_high", "p"]].to_numpy()
        ]
        relays = [self.format_age(age) for age in self.crests["age"][self.crests["relay"].astype(bool)]]
        waves = f"{start}, with {'a wave that crests' if len(crests) == 1 else 'waves that crest'} at {joined(crests)}."
        if not relays:
            return waves
        return (
            f"{waves} At {joined(relays)}, no single feature crests: the curve does so only because some features "
            "speed up before others slow down."
        )

    def _own_waves(self, ages: "pd.Series[float]") -> str:
        if len(ages) == 1:
            return (
                f"{self.features['feature'][ages.index[0]]} has a wave of its own, at {self.format_age(ages.iloc[0])}"
            )
        low, high = (self.format_age(age) for age in ages.quantile([0.25, 0.75]))
        where = f"at {low}" if low == high else f"from {low} to {high}"
        return f"{len(ages):,} single features have a wave of their own, half of them {where}"

    @property
    def share_sentence(self) -> str:
        """How much of the change is nonlinear; empty if that cannot be said."""
        if not self.nonlinear_share_high - self.nonlinear_share_low < 1:
            return ""
        share, low, high = map(
            format_share, (self.nonlinear_share, self.nonlinear_share_low, self.nonlinear_share_high)
        )
        if self.p_nonlinear > LEVEL:
            return f"Straight lines miss at most {high} of the change (95% interval)."
        return f"Straight lines miss {share} of the change (95% interval {low} to {high})."

    @property
    def finding(self) -> str:
        lead = " ".join(filter(None, [f"Verdict: {self.verdict}.", self.sentence, self.share_sentence]))
        return "\n".join([lead, *self.weakened, *self.further_findings])

    @property
    def further_findings(self) -> list[str]:
        """On repeated visits, groups, gene sets and any trend in variance, unless they call for a caution."""
        variance = self.variance if self.variance.p <= LEVEL else None
        return [
            part.sentence
            for part in (self.visits, self.groups, self.cell_types, self.gene_sets, variance)
            if part and part.sentence not in self.cautions
        ]

    @property
    def effective_features(self) -> float:
        """How many independent features would have as much noise in common."""
        return self.method.effective_features

    @property
    def cautions(self) -> list[str]:
        """On a narrow base for the verdict, change that is not aging, and unused columns that may change it."""
        cautions = (
            [self.visits.sentence]
            if self.visits and self.visits.verdict in ("between-person only", "different")
            else []
        )
        cautions += [
            f"The verdict rests on {counted(len(names), kind)}, and does not stand without {joined(names)}."
            for kind, names in (("feature", self.decisive_features), ("sample", self.decisive_samples))
            if names
        ]
        cautions += [
            f"The crest at {self.format_age(age)} is one co-regulated module measured many times, or very few: its "
            f"features amount to about {count:.0f} independent."
            for age, count in self.crests[self.crests["breadth"] == "module"][["age", "n_independent"]].to_numpy()
        ]
        unsearched = (self.features["note"] == NOT_IN_RATE) & (self.features["q_nonlinear"] <= LEVEL)
        if unsearched.any():
            cautions.append(
                f"No wave was sought in {counted(int(unsearched.sum()), 'nonlinear feature')} with too few values at "
                "some ages. The nonlinear share leaves such features out too. Run again on the range of ages in "
                "which they were measured."
            )
        if len(absent := self.features["feature"][self.features["note"] == ABSENT]):
            cautions.append(
                f"The verdict leaves out {counted(len(absent), 'feature')} measured at some ages only: "
                f"{listing(absent)}. If a gap means too little to detect, that is itself a change. To test it, fill "
                "such gaps with the detection limit."
            )
        return cautions + [self._about(other) for other in self.adjusted if not self._leaves_alone(other)]

    @property
    def passed_checks(self) -> list[str]:
        """On unused columns that go with age, but change nothing."""
        return [self._about(other) for other in self.adjusted if self._leaves_alone(other)]

    def _leaves_alone(self, other: Adjusted) -> bool:
        return other.verdict == self.verdict and len(other.crest_ages) == len(self.crests)

    def _about(self, other: Adjusted) -> str:
        opening = f"The unused column '{other.column}' is associated with age ({format_p(other.p_association)})."
        return f"{opening} {self._adjusted_outcome(other)}"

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

    def annotate(self, adata: Any, key: str = "agesift") -> None:
        """Write the results into an AnnData, in place.

        Parameters
        ----------
        adata : AnnData
            Its `var` gets each column of `features`, matched by name, and empty for a feature that was not analysed.
        key : str, default "agesift"
            The prefix of those columns, and the entry of `uns` that gets the verdict, the rate and the crests.
        """
        about = list(self.record.about.table.columns)
        keys = (self.features[name] for name in ("feature", *about) if name in self.features)
        names = next((own for own in keys if own.is_unique and own.isin(adata.var_names).all()), None)
        if names is None or not adata.var_names.is_unique:
            raise InputError("The AnnData's var_names must be unique, and hold the names of all analysed features.")
        table = self.features.drop(columns=["feature", *about], errors="ignore").set_axis(names)
        table = table.astype(dict.fromkeys(table.select_dtypes(bool), "boolean"))
        for name, column in table.reindex(adata.var_names).items():
            numeric = pd.api.types.is_numeric_dtype(column)
            adata.var[f"{key}_{name}"] = column if numeric else column.fillna("").astype(object)
        tables = {"rate": self.rate, "crests": self.crests.astype({"breadth": object})}
        adata.uns[key] = {name: getattr(self, name) for name in SCALARS}
        adata.uns[key] |= {name: own for name, own in tables.items() if len(own)}
