"""The features that drive each crest."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from agesift._level import CRITICAL_Z, LEVEL
from agesift.cohort._matrix import Columns
from agesift.stats._arrays import Floats, ratio
from agesift.stats._fdr import benjamini_hochberg
from agesift.waves import _tuning as tuning
from agesift.waves._assessment import Assessment
from agesift.waves._crests import Crest
from agesift.waves._designs import FLAT, LINES, RICH
from agesift.waves._model import Chunk
from agesift.waves.rivals._ladder import Ladder

COLUMNS = ["crest", "crest_age", "feature", "direction", "effect", "slope_at_crest", "slope_elsewhere", "p", "q"]
# A crest is called a relay if the rises before it and the falls after it correlate by less than this.
RELAY = 0.25


def _borrowed(frame: Assessment, null: int, contrasts: Floats) -> Floats:
    """(16). The contrasts, ages x samples, kept to the shapes that the features show together beyond a null."""
    estimator, sums = frame.rates[frame.crest_curve], frame.totals.rates[frame.crest_curve]
    basis, width = estimator.models.between(null, RICH), estimator.models.widths[null]
    if sums.features < tuning.MANY_FEATURES:
        return contrasts @ basis @ basis.T
    variances, axes = np.linalg.eigh(basis.T @ frame.model.pattern.times(estimator.noise(sums)[0], basis))
    sds = np.sqrt(np.maximum(variances, tuning.LEAST_SHARE))
    whitening = axes / sds
    sizes, shapes = np.linalg.eigh(whitening.T @ sums.shapes[width:, width:] @ whitening / sums.features)
    clear = sizes > (1 + np.sqrt(len(sizes) * estimator.tau(sums))) ** 2
    gains = np.where(clear, 1 - ratio(1.0, sizes), 0.0) if clear.any() else 1.0 * (sizes == sizes.max())
    kept: Floats = contrasts @ basis @ (axes * sds) @ (shapes * gains) @ (basis @ whitening @ shapes).T
    return kept


class _Contrast:
    """Tests the contrast at one age. Unless many features chose that age, its p-values allow for the choice."""

    def __init__(self, frame: Assessment, null: int, contrasts: Floats, peak: int) -> None:
        model, path = frame.model, _borrowed(frame, null, contrasts)
        column = path[peak] / model.scales
        self._model, self._length = model, path_length(path)
        self._is_own_choice = frame.curves[frame.crest_curve].effective_features < tuning.MANY_FEATURES
        factors = model.factors[:, : None if frame.crest_curve else 0]
        kept = np.hstack([*model.blocks[1 : null + 1], factors])
        self._models = model.weighted([model.blocks[0], kept, column[:, None]])
        self._orientation = np.sign(path[peak] @ self._models.basis[:, -1])
        self._test = model.feature_noise.test(self._models, 1, 2, 2)

    def of(self, chunk: Chunk) -> tuple[Floats, Floats]:
        """The signs and the p-values."""
        fit = chunk.fit.under(self._models)
        p = self._test.p_values(fit, chunk.means)
        return self._orientation * np.sign(fit.scores[-1]), any_age_p(p, self._length) if self._is_own_choice else p


class _Crests:
    """A driver changes at a crest's age, and does so faster than at the ages away from it. Both must be significant."""

    def __init__(self, frame: Assessment, crests: Sequence[Crest]) -> None:
        self._model, self._estimator = frame.model, frame.rates[frame.crest_curve]
        ages, local = self._estimator.ages, self._estimator.operator
        peaks = [int(np.argmin(np.abs(ages - crest.age))) for crest in crests]
        elsewhere = averaging(ages, local, frame.model.kernel.bandwidth)
        self._averages = np.vstack([np.eye(len(ages))[peaks], elsewhere[peaks]]) @ self._estimator.mixing
        questions = (FLAT, local), (LINES, local - elsewhere @ local)
        self._tests = [[_Contrast(frame, null, rows, peak) for null, rows in questions] for peak in peaks]

    def work(self, features: Columns) -> Floats:
        """The slopes at each crest and elsewhere, in SDs, and the p-values: 3 x crests x features."""
        chunk = self._model.chunk(features)
        slopes = self._estimator.slopes(chunk.fit.under(self._estimator.models), chunk.usable)
        at_crest, away = np.split(self._averages @ slopes.coordinates, 2)
        p = np.zeros(at_crest.shape)
        for k, tests in enumerate(self._tests):
            for signs, own in (test.of(chunk) for test in tests):
                p[k] = np.maximum(p[k], np.where(signs * at_crest[k] > 0, own, 1.0))
        return np.where(slopes.used, [at_crest, away, p], np.nan)


def find_drivers(ladder: Ladder, names: "pd.Index[str]", crests: Sequence[Crest]) -> pd.DataFrame:
    """Every tested feature at each of these crests, strongest first, indexed by its position in the cohort.

    The effects are on the given scale. Only a possible driver has to face the rivals that change the values.
    """
    if not crests:
        return pd.DataFrame(columns=COLUMNS)
    shown = ladder.shown.zoomed(ladder.least_zoom)
    rivals = [frame.zoomed(shown.study.zoom) for frame in ladder.value_frames]
    at_crest, away, p = np.concatenate(list(shown.runner.map("Finding drivers", _Crests(shown, crests).work)), axis=-1)
    for frame in rivals:
        if (hopeful := np.flatnonzero((p <= LEVEL).any(axis=0))).size:
            found = frame.runner.among(hopeful, "Finding drivers", _Crests(frame, crests).work)
            p[:, hopeful] = np.maximum(p[:, hopeful], np.nan_to_num(np.hstack([part[2] for part in found]), nan=1.0))
    tables, sds = [], ratio(1.0, shown.features["inverse_sd"])
    for k, crest in enumerate(crests):
        direction, effect = np.where(at_crest[k] > 0, "up", "down"), at_crest[k] - away[k]
        columns = [k + 1, crest.age, names, direction, effect, at_crest[k] * sds, away[k] * sds, p[k]]
        table = pd.DataFrame(dict(zip(COLUMNS, [*columns, benjamini_hochberg(p[k])], strict=True)))
        tables.append(table.iloc[np.lexsort((-np.abs(effect), p[k]))].dropna(subset="p"))
    return pd.concat(tables)


def averaging(ages: Floats, operator: Floats, bandwidth: float) -> Floats:
    """For each grid age, weights that average the slopes at the others. Distant and precise ones count more."""
    nearness = np.exp(-0.5 * ((ages[:, None] - ages) / bandwidth) ** 2)
    weights = (1 - nearness) ** 2 / (operator**2).sum(axis=1)
    return ratio(weights, weights.sum(axis=1, keepdims=True))


def path_length(contrasts: Floats) -> float:
    """That of their directions, whatever their signs, from age to age."""
    unit = ratio(contrasts, np.linalg.norm(contrasts, axis=1, keepdims=True))
    chords = np.min([np.linalg.norm(unit[1:] + sign * unit[:-1], axis=1) for sign in (1, -1)], axis=0)
    return float(2 * np.arcsin(chords / 2).sum())


def any_age_p(p: Floats, length: float) -> Floats:
    """The chance of so large a statistic at any grid age: Rice's bound, from the length of the contrasts' path."""
    bound: Floats = np.minimum(p + length / np.pi * np.exp(-0.5 * ndtri(p / 2) ** 2), 1.0)
    return bound


def relays(ladder: Ladder) -> list[bool]:
    """For each crest, whether the features that speed up before it are others than those that slow down after it.

    In a wave they are the same, so the rise and the fall of their slopes correlate over features.
    """
    crests = ladder.claim.crests
    if not crests:
        return []
    frame = ladder.cresting
    estimator, curve = frame.rates[frame.crest_curve], frame.curves[frame.crest_curve]
    products, found = estimator.products(frame.totals.rates[frame.crest_curve]), []
    peaks = [int(np.argmin(np.abs(curve.ages - crest.age))) for crest in crests]
    # The ages at which the curve is most surely low.
    ceilings, ages = curve.squared + CRITICAL_Z * np.sqrt(np.diag(curve.covariance)), np.eye(len(curve.ages))
    for start, peak, stop in zip([0, *peaks[:-1]], peaks, [*peaks[1:], len(ages)], strict=True):
        lows = [side.start + int(np.argmin(ceilings[side])) for side in (slice(start, peak + 1), slice(peak, stop))]
        steps = (ages[peak] - ages[lows]) @ products @ (ages[peak] - ages[lows]).T
        found.append(bool(steps[0, 1] < RELAY * np.sqrt(max(steps[0, 0] * steps[1, 1], 0.0))))
    return found
