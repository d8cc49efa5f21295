"""The handful of features or samples without which a verdict would not stand."""

import numpy as np
import pandas as pd

from agesift._level import LEVEL
from agesift.stats._arrays import Floats, Indices, ratio
from agesift.waves._assessment import Assessment
from agesift.waves._designs import CURVE, FLAT, LINES
from agesift.waves.rivals._catalogue import Kind
from agesift.waves.rivals._ladder import Ladder

MOST_FEATURES, MOST_UNITS = 5, 3
# So many are a handful only among this many times as many.
AMONG = 4
LEADING_FEATURES = 50


def evidence(ladder: Ladder, features: pd.DataFrame) -> tuple[Floats, Floats]:
    """Each feature's p-value and q-value for what the verdict claims."""
    claims = ["nonlinear"] if ladder.claim.p_nonlinear <= LEVEL else ["age", "trend"]
    p, q = (np.fmin.reduce([features[f"{kind}_{claim}"] for claim in claims]) for kind in "pq")
    return p, q


def _weakest(ladder: Ladder) -> Assessment:
    """The frame in which the verdict's own claim is closest to failing."""
    if ladder.claim.crests:
        return ladder.shown
    if ladder.claim.verdict == "nonlinear":
        return max(ladder.frames(), key=lambda frame: frame.p_nonlinear)
    return max(ladder.frames(Kind.ANY_CHANGE), key=lambda frame: frame.p_age)


def _stands(ladder: Ladder, frame: Assessment) -> bool:
    if ladder.claim.crests:
        return bool(frame.first_crests)
    return (frame.p_nonlinear if ladder.claim.verdict == "nonlinear" else frame.p_age) <= LEVEL


def decisive_features(ladder: Ladder, ranked: Indices) -> Indices:
    """The fewest of the leading features that take the verdict with them, or none."""
    frame, most = _weakest(ladder), min(MOST_FEATURES, len(ranked) // AMONG)
    if not ladder.claim.p_age <= LEVEL or not most or _stands(ladder, frame.without(ranked[:most])):
        return ranked[:0]
    fewest = next((count for count in range(1, most) if not _stands(ladder, frame.without(ranked[:count]))), most)
    return ranked[:fewest]


def decisive_samples(ladder: Ladder, ranked: Indices) -> Indices:
    """The samples of a few units that make much of the leading features' signal and take the verdict with them."""
    frame = _weakest(ladder)
    model, study = frame.model, frame.study
    most = min(MOST_UNITS, study.units.count // AMONG**2)
    if not ladder.claim.p_age <= LEVEL or not most:
        return ranked[:0]
    null = LINES if ladder.claim.p_nonlinear <= LEVEL else FLAT
    fit = model.chunk(np.sort(ranked[:LEADING_FEATURES])).fit
    precisions = fit.inverse_sd(null) ** 2
    # What each model's residual sum of squares would lose with each sample.
    lost = [ratio(fit.residuals(level) ** 2 @ precisions, model.models.freedom(level)) for level in (null, CURVE)]
    by_unit = model.study.units.totals(lost[0] - lost[1])
    explained = (fit.rss(null) - fit.rss(CURVE)) @ precisions
    leading = np.argsort(-by_unit, kind="stable")[:most]
    fewest = int(np.searchsorted(np.cumsum(by_unit[leading]), explained / AMONG)) + 1
    for count in range(fewest, most + 1):
        rows = np.isin(model.study.units.codes[model.rows], leading[:count])
        if np.ptp(study.age[~rows]) == 0 or not _stands(ladder, Assessment(study.only(~rows), frame.runner.jobs)):
            return study.samples[rows]
    return ranked[:0]
