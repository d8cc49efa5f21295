"""Sets of features: is each one's change nonlinear, and more so than the other features'?"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from agesift._errors import InputError
from agesift._level import LEVEL
from agesift._wording import counted, listing
from agesift.cohort._feature_annotation import FeatureAnnotation
from agesift.cohort._labels import folded
from agesift.stats._arrays import Floats, Indices
from agesift.stats._fdr import benjamini_hochberg
from agesift.waves._assessment import Assessment
from agesift.waves._rate import rate_table
from agesift.waves.rivals._ladder import Ladder

FEWEST_MEMBERS, MOST_MEMBERS = 5, 2000
MOST_SETS = 50_000
# What a reader adds to a name to keep it apart, and an Ensembl ID's version.
SUFFIX = re.compile(r"(?: \([^()]*\))+$|(?<=\d{6})\.\d+$")


@dataclass(frozen=True)
class GeneSets:
    """`sets` has the tests, strongest first, and `rates` each tested set's curve."""

    sets: pd.DataFrame
    rates: pd.DataFrame
    n_identifiers: int
    n_unmatched: int

    @property
    def sentence(self) -> str:
        nonlinear, enriched = ((self.sets[name] <= LEVEL).sum() for name in ("q_nonlinear", "q_enriched"))
        return (
            f"At a false discovery rate of 5%, {nonlinear:,} of "
            f"{counted(self.sets['p_nonlinear'].count(), 'set')} change "
            f"nonlinearly, and {enriched:,} more so than the other features. {self.n_unmatched:,} of the sets' "
            f"{counted(self.n_identifiers, 'identifier')} match no feature."
        )


@dataclass(frozen=True)
class Matched:
    """Each set's features, and its number of identifiers that match none."""

    members: Mapping[str, Indices]
    unmatched: dict[str, int]
    n_identifiers: int
    n_unmatched: int

    @classmethod
    def of(cls, sets: Mapping[str, Collection[str]], features: "pd.Index[str]", about: FeatureAnnotation) -> "Matched":
        if not 0 < len(sets) <= MOST_SETS or any(isinstance(members, str) for members in sets.values()):
            raise InputError(f"gene_sets must hold 1 to {MOST_SETS:,} sets, each a list of identifiers.")
        places = defaultdict(list)
        for position, name in chain(enumerate(features), about.aliases(features)):
            for key in {folded(name), folded(SUFFIX.sub("", name))}:
                places[key].append(position)
        keys = {name: {folded(str(member)) for member in members} for name, members in sets.items()}
        members = {
            name: np.array(sorted({k for key in own for k in places.get(key, ())}), dtype=np.intp)
            for name, own in keys.items()
        }
        if not any(FEWEST_MEMBERS <= len(found) <= MOST_MEMBERS for found in members.values()):
            raise InputError(
                f"No gene set matches {FEWEST_MEMBERS} to {MOST_MEMBERS:,} features. The sets have identifiers such as "
                f"{listing(next(iter(sets.values())), 3)}, and the features are {listing(features, 3)}."
            )
        everything = set().union(*keys.values())
        unmatched = {name: sum(key not in places for key in own) for name, own in keys.items()}
        return cls(members, unmatched, len(everything), sum(key not in places for key in everything))


def _one_set(frames: Sequence[Assessment], shown: Assessment, members: Indices) -> tuple[float, float, pd.DataFrame]:
    """The p-value, the effective number of features, and the rate curve."""
    own = shown.among(members)
    p = own.p_nonlinear
    for frame in frames:
        if frame is not shown and p <= LEVEL:
            p = max(p, float(np.nan_to_num(frame.among(members).p_nonlinear, nan=1.0)))
    return p, own.curves[0].effective_features if own.curves else 1.0, rate_table(own.curves)


def _enrichment(scores: Floats, members: Indices, effective: float) -> float:
    """The set's mean score against the other features'. Their root mean square correlation bounds the mean one."""
    tested, size = scores[~np.isnan(scores)], len(members)
    others = len(tested) - size
    if others < FEWEST_MEMBERS or not tested.std():
        return np.nan
    excess = scores[members].mean() - (tested.sum() - scores[members].sum()) / others
    correlation = np.sqrt(max(size / effective - 1, 0) / (size - 1))
    return float(ndtr(-excess / (tested.std() * np.sqrt((1 + (size - 1) * correlation) / size + 1 / others))))


def analyse_sets(ladder: Ladder, matched: Matched, p_features: Floats) -> GeneSets:
    """`p_features` is each feature's own, for nonlinearity."""
    members = {name: found[~np.isnan(p_features[found])] for name, found in matched.members.items()}
    testable = sorted(name for name, found in members.items() if FEWEST_MEMBERS <= len(found) <= MOST_MEMBERS)
    runner, work = ladder.given.runner, partial(_one_set, ladder.frames(), ladder.shown)
    results = runner.each(work, [members[name] for name in testable])
    scores, tests, rates = -ndtri(np.clip(p_features, 1e-15, 1 - 1e-3)), {}, {}
    for done, (name, (p, effective, rates[name])) in enumerate(zip(testable, results, strict=True), start=1):
        tests[name] = effective, p, float(np.maximum(p, _enrichment(scores, members[name], effective)))
        if runner.progress:
            runner.progress("Testing gene sets", done, len(testable))
    rows = [
        (name, len(found), matched.unmatched[name], *tests.get(name, [np.nan] * 3)) for name, found in members.items()
    ]
    table = pd.DataFrame(
        rows, columns=["set", "size", "n_unmatched", "effective_features", "p_nonlinear", "p_enriched"]
    )
    for question in ("nonlinear", "enriched"):
        table[f"q_{question}"] = benjamini_hochberg(table[f"p_{question}"].to_numpy())
    curves = pd.concat(rates or {"": rate_table([])}, names=["set"])
    return GeneSets(
        table.sort_values(["p_enriched", "p_nonlinear", "set"]).reset_index(drop=True),
        curves.reset_index(level="set").reset_index(drop=True),
        matched.n_identifiers,
        matched.n_unmatched,
    )
