"""Sets of features: which rise, which fall, which change nonlinearly, and which take part in each crest?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr

from agesift._level import LEVEL
from agesift._wording import counted
from agesift.stats._arrays import Floats, Indices, ratio
from agesift.stats._fdr import benjamini_hochberg
from agesift.waves._assessment import Assessment
from agesift.waves._designs import RICH
from agesift.waves._question import q_values
from agesift.waves._rate import rate_table
from agesift.waves._set_members import FEWEST_MEMBERS, MOST_MEMBERS, Matched
from agesift.waves.rivals._ladder import Ladder


@dataclass(frozen=True)
class GeneSets:
    """`sets` has the tests, strongest first, `crests` each set's part in each crest, and `rates` its curve."""

    sets: pd.DataFrame
    crests: pd.DataFrame
    rates: pd.DataFrame
    n_identifiers: int
    n_unmatched: int

    @property
    def sentence(self) -> str:
        nonlinear, enriched = ((self.sets[name] <= LEVEL).sum() for name in ("q_nonlinear", "q_enriched"))
        rising, falling = (
            (self.sets["direction"][self.sets["q_direction"] <= LEVEL] == way).sum() for way in ("up", "down")
        )
        cresting = self.crests["set"][self.crests["q"] <= LEVEL].nunique()
        in_crests = f", and {cresting:,} take part in a crest" if len(self.crests) else ""
        return (
            f"Of {counted(self.sets['p_direction'].count(), 'set')}, at a false discovery rate of 5%, {rising:,} rise "
            f"and {falling:,} fall more than the other features{in_crests}. {nonlinear:,} change "
            f"nonlinearly, {enriched:,} of them more so than the other features. {self.n_unmatched:,} of the sets' "
            f"{counted(self.n_identifiers, 'identifier')} match no feature."
        )


@dataclass(frozen=True)
class _Alone:
    """What a set shows on its own. `correlation` is the mean one between its features' noise."""

    p_nonlinear: float
    effective: float
    correlation: float
    rate: pd.DataFrame

    def rms_correlation(self, size: int) -> float:
        """It bounds the mean correlation of any scores, whatever their signs."""
        return float(np.sqrt(max(size / self.effective - 1, 0) / (size - 1)))


def _mean_correlation(frame: Assessment, members: Indices) -> float:
    """Between samples or between units, whichever is larger."""
    noise = frame.model.chunk(members).fit.standardised(RICH)
    both = noise, frame.model.study.units.totals(noise)
    inflation = max(float(ratio(np.square(own.sum(axis=1)).sum(), np.square(own).sum())) for own in both)
    return max(inflation - 1, 0.0) / (len(members) - 1)


def _one_set(frames: Sequence[Assessment], shown: Assessment, members: Indices) -> _Alone:
    own = shown.among(members)
    p = own.p_nonlinear
    for frame in frames:
        if frame is not shown and p <= LEVEL:
            p = max(p, float(np.nan_to_num(frame.among(members).p_nonlinear, nan=1.0)))
    effective = own.curves[0].effective_features if own.curves else 1.0
    return _Alone(p, effective, _mean_correlation(shown, members), rate_table(own.curves))


class _Scores:
    """One for each feature, or NaN."""

    def __init__(self, scores: Floats) -> None:
        self._scores, tested = scores, scores[~np.isnan(scores)]
        self._count, self._total, self._sd = len(tested), tested.sum(), tested.std() if len(tested) else 0.0

    @classmethod
    def ranked(cls, values: "pd.Series[float]") -> "_Scores":
        """Ranks keep one strong feature from carrying a set."""
        return cls(values.rank().to_numpy())

    def excess(self, members: Indices, correlation: float) -> float:
        """The z-value of the members' mean against that of the other features (Wu and Smyth 2012)."""
        own = self._scores[members][~np.isnan(self._scores[members])]
        size, others = len(own), self._count - len(own)
        if min(size, others) < FEWEST_MEMBERS or not self._sd:
            return np.nan
        excess = own.mean() - (self._total - own.sum()) / others
        return float(excess / (self._sd * np.sqrt((1 + (size - 1) * correlation) / size + 1 / others)))


def _in_crests(
    drivers: pd.DataFrame, n_features: int, members: Mapping[str, Indices], alone: dict[str, _Alone]
) -> pd.DataFrame:
    rows = []
    for (number, age), table in drivers.groupby(["crest", "crest_age"]):
        table = table.assign(place=-np.arange(len(table))).reindex(range(n_features))
        scores, found = _Scores.ranked(table["place"]), table["q"] <= LEVEL
        up, down = ((found & (table["direction"] == way)).to_numpy() for way in ("up", "down"))
        for name, own in alone.items():
            its = members[name]
            p = np.maximum(ndtr(-scores.excess(its, own.rms_correlation(len(its)))), own.p_nonlinear)
            rows.append((name, number, age, up[its].sum(), down[its].sum(), p))
    table = pd.DataFrame(rows, columns=["set", "crest", "crest_age", "n_up", "n_down", "p"])
    table["q"] = table["p"].astype(float).groupby(table["crest"]).transform(lambda p: benjamini_hochberg(p.to_numpy()))
    return table.sort_values(["crest", "p", "set"], ignore_index=True)


def analyse_sets(ladder: Ladder, matched: Matched, features: pd.DataFrame, drivers: pd.DataFrame) -> GeneSets:
    """From the tables of the features' tests, and of the drivers."""
    tested, shown = features["p_age"].notna().to_numpy(), ladder.shown
    members = {name: found[tested[found]] for name, found in matched.members.items()}
    testable = sorted(name for name, found in members.items() if FEWEST_MEMBERS <= len(found) <= MOST_MEMBERS)
    runner, alone = ladder.given.runner, {}
    results = runner.each(partial(_one_set, ladder.frames(), shown), [members[name] for name in testable])
    for name, found_alone in zip(testable, results, strict=True):
        alone[name] = found_alone
        if runner.progress:
            runner.progress("Testing gene sets", len(alone), len(testable))

    curved = _Scores(-ndtri(np.clip(features["p_nonlinear"].to_numpy(), 1e-15, 1 - 1e-3)))
    trends = pd.Series(ladder.questioned.trends(otherwise=ladder.adjusted))
    rising, slopes = _Scores.ranked(trends), features["slope"].to_numpy() * ladder.adjusted.features["inverse_sd"]
    df, tests = (
        max(min(shown.study.units.count, len(shown.model.scales) - shown.model.models.widths[RICH] + 1) - 1, 1),
        {},
    )
    for name, own in alone.items():
        its = members[name]
        z, slope = rising.excess(its, own.correlation), float(np.nanmean(slopes[its]))
        # It must move on its own too: a level set does not fall because the others rise.
        alone_z = np.nanmean(trends.to_numpy()[its]) * np.sqrt(len(its) / (1 + (len(its) - 1) * own.correlation))
        p = 1.0 if z * alone_z < 0 else 2 * stdtr(df, -np.minimum(abs(z), abs(alone_z)))
        p_enriched = np.maximum(own.p_nonlinear, ndtr(-curved.excess(its, own.rms_correlation(len(its)))))
        tests[name] = own.effective, "up" if slope > 0 else "down", slope, p, own.p_nonlinear, p_enriched
    columns = ["effective_features", "direction", "slope", "p_direction", "p_nonlinear", "p_enriched"]
    rows = [
        (name, len(found), matched.unmatched[name], *tests.get(name, [np.nan] * len(columns)))
        for name, found in members.items()
    ]
    table = pd.DataFrame(rows, columns=["set", "size", "n_unmatched", *columns])
    table["q_direction"] = q_values(table["p_direction"].to_numpy(), ladder.claim.p_age)
    for question in ("nonlinear", "enriched"):
        table[f"q_{question}"] = benjamini_hochberg(table[f"p_{question}"].to_numpy())
    curves = pd.concat({name: own.rate for name, own in alone.items()} or {"": rate_table([])}, names=["set"])
    order = np.lexsort((table["set"], table["p_nonlinear"], np.fmin(table["p_enriched"], table["p_direction"])))
    return GeneSets(
        table.iloc[order].reset_index(drop=True),
        _in_crests(drivers, len(features), members, alone),
        curves.reset_index(level="set").reset_index(drop=True),
        matched.n_identifiers,
        matched.n_unmatched,
    )
