"""Each nonlinear feature's shape, from its own local slopes (17)."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr

from agesift._level import CRITICAL_Z, LEVEL
from agesift.cohort._matrix import Columns
from agesift.stats._arrays import Floats, Indices, ratio, row_products
from agesift.waves import _tuning as tuning
from agesift.waves._assessment import Assessment
from agesift.waves._crests import FEWEST_AGES_FOR_A_CREST, difference_variances, largest_rises, summit
from agesift.waves._designs import GRID_POINTS
from agesift.waves._drivers import any_age_p, path_length
from agesift.waves._model import Chunk, Model
from agesift.waves._question import q_values
from agesift.waves._rate import RateEstimator
from agesift.waves._readings import Readings, guarded
from agesift.waves.kernels._sides import Sides
from agesift.waves.rivals._ladder import Ladder

SHAPES = ("flat", "linear", "curved", "accelerating", "slowing", "reversing", "wave")
# The p-values of a wave, of a reversal and of a change of pace; and that of anything against such a change.
TESTS = ["wave", "reversing", "pace", "against"]
CREST = ["crest_age", "crest_low", "crest_high"]
COLUMNS = [*TESTS, "quickens", *CREST]
# A feature has several arrays of ages x ages.
CELLS_PER_FEATURE = 4 * GRID_POINTS**2


class _Slopes:
    """Some features' local slopes, features x ages, and their covariances by the model and by the sandwich."""

    def __init__(self, readings: Readings, chunk: Chunk, mixing: Floats, model: Model, most_df: float) -> None:
        read, self._mixing, self._model = readings.of(chunk), mixing, model
        self.slopes, self._df = read.estimates @ mixing.T, np.minimum(read.df, most_df)
        self._covariances = readings.covariances(read)

    def _errors(self, variances: Callable[[Floats], Floats]) -> Floats:
        plain, sandwich = map(variances, self._covariances)
        return np.sqrt(np.maximum(guarded(plain, sandwich, self._model), 0.0))

    def t_values(self, contrasts: Floats) -> Floats:
        mixed = contrasts @ self._mixing
        pairs = (mixed[:, :, None] * mixed[:, None]).reshape(len(mixed), -1)
        return ratio(self.slopes @ contrasts.T, self._errors(lambda own: own.reshape(len(own), -1) @ pairs.T))

    def differences(self) -> Floats:
        """t-values: features x ages x the ages that they are compared with."""
        errors = self._errors(lambda own: difference_variances(self._mixing @ own @ self._mixing.T))
        return ratio(self.slopes[:, :, None] - self.slopes[:, None], errors)

    def z(self, t: Floats) -> Floats:
        """From one t-value for each feature."""
        z: Floats = -np.sign(t) * ndtri(np.maximum(stdtr(self._df, -abs(t)), np.finfo(float).tiny))
        return z


def _p_anywhere(z: Floats, length: float) -> Floats:
    """Of so large a contrast, of one sign, anywhere on a path of this length."""
    return np.where(z > 0, any_age_p(2 * ndtr(-np.abs(z)), length) / 2, 1.0)


class _Shapes:
    def __init__(self, frame: Assessment) -> None:
        self._model, local = frame.model, RateEstimator.local(frame.model)
        self._ages, self._length, self._mixing = local.ages, path_length(local.operator), local.mixing
        self._readings = Readings(frame.model, np.linalg.pinv(local.mixing) @ local.operator)
        repeated = frame.model.study.units.repeated
        self._most_df = float(np.median(frame.model.unit_df(local.operator))) if repeated else np.inf
        self._critical = float(np.quantile(largest_rises(local.operator @ local.operator.T), 1 - LEVEL))
        self._sampled = np.unique(frame.study.age)

        sides, model = Sides(local.operator), frame.model
        steps = ndtr((model.study.age - local.ages[1:-1, None]) / model.kernel.bandwidth) * model.scales
        # For a step at each inner age: the contrasts of the rise before it, and of the fall after it.
        self._sides = np.stack([sides.of(step, peak) for peak, step in enumerate(steps, start=1)], axis=1)
        self._side_length = max(path_length(rows @ local.operator) for rows in self._sides)

        precisions, older = 1 / row_products(local.operator, local.operator), local.ages > local.ages.mean()
        young, old = (precisions * half / (precisions @ half) for half in (~older, older))
        self._halves = np.array([old + young, old - young])

    def _p_rise(self, z: Floats) -> Floats:
        """Of so large a rise between any two ages: the tail of a smooth field in two dimensions, tied to the draws."""
        z = np.maximum(z, 1.0)
        p: Floats = np.minimum(LEVEL * z / self._critical * np.exp((self._critical**2 - z**2) / 2), 1.0)
        return p

    def work(self, features: Columns) -> Floats:
        own = _Slopes(self._readings, self._model.chunk(features), self._mixing, self._model, self._most_df)
        heights, above = own.t_values(np.eye(len(self._ages))), own.differences()
        # These are signs x features x ages.
        signed, from_sides = (
            np.array([t, -t]) for t in (heights, np.array([own.t_values(rows) for rows in self._sides]))
        )
        # An age's row is minus its column, and NumPy is faster down the columns.
        rises, falls = (np.array([-side.min(axis=1), side.max(axis=1)]) for side in (np.triu(above), np.tril(above)))
        by_pairs, by_sides = np.minimum(np.minimum(rises, falls), signed), np.zeros(signed.shape)
        by_sides[..., 1:-1] = np.minimum(from_sides.min(axis=1), signed[..., 1:-1])

        # Single ages show a crest on any background, and mixtures show it soonest on a level one.
        p_sides = _p_anywhere(own.z(by_sides.max(axis=(0, 2))), self._side_length)
        p_wave = np.minimum(2 * np.minimum(self._p_rise(own.z(by_pairs.max(axis=(0, 2)))), p_sides), 1.0)
        cresting = np.maximum(by_pairs, by_sides)
        down = cresting.max(axis=2).argmax(axis=0)
        crests = self._crests(own.slopes, above, 1 - 2 * down[:, None], cresting[down, np.arange(len(down))])

        net, gain = own.t_values(self._halves).T
        p_up, p_down = (_p_anywhere(own.z(t.max(axis=1)), self._length) for t in signed)
        p_setback = self._p_rise(own.z(np.where(gain > 0, *falls.max(axis=2))))
        p_against = np.min([p_wave, p_setback, np.where(net > 0, p_down, p_up)], axis=0)
        p_pace = 2 * ndtr(-own.z(np.minimum(abs(net), abs(gain))))
        return np.column_stack([p_wave, np.maximum(p_up, p_down), p_pace, p_against, net * gain > 0, crests])

    def _crests(self, slopes: Floats, above: Floats, signs: Indices, cresting: Floats) -> Floats:
        """The age of the fastest change among those that crest, and the run that is not clearly slower."""
        slopes, places, each = signs * slopes, np.arange(len(self._ages)), np.arange(len(slopes))
        peaks = np.where(cresting >= CRITICAL_Z, slopes, -np.inf).argmax(axis=1).clip(1, places[-2])
        slower, around = signs * above[each, peaks] >= CRITICAL_Z, peaks + np.array([[-1], [0], [1]])
        low = self._ages[np.where(slower & (places < peaks[:, None]), places, 0).max(axis=1)]
        high = self._ages[np.where(slower & (places > peaks[:, None]), places, places[-1]).min(axis=1)]
        ages = summit(self._ages[around], slopes[each, around])
        after = np.searchsorted(self._sampled, ages)
        found = np.column_stack(
            [ages, np.minimum(low, self._sampled[after - 1]), np.maximum(high, self._sampled[after])]
        )
        return np.where(cresting.max(axis=1, keepdims=True) >= CRITICAL_Z, found, np.nan)


def shape_tests(frame: Assessment, features: Indices) -> pd.DataFrame:
    """A row of COLUMNS for each of these features."""
    shapes = _Shapes(frame)
    found = frame.runner.among(features, "Finding shapes", shapes.work, CELLS_PER_FEATURE)
    return pd.DataFrame(np.vstack(list(found)), features, COLUMNS)


def find_shapes(ladder: Ladder, features: pd.DataFrame) -> pd.DataFrame:
    """For the table of the features' tests. No shape is more significant than the nonlinearity that it rests on."""
    claim, p_nonlinear = ladder.claim, features["p_nonlinear"]
    frame = ladder.cresting
    found = pd.DataFrame(np.nan, features.index, COLUMNS)
    hopeful = np.flatnonzero((p_nonlinear <= LEVEL) & (frame.features["in_rate"] > 0))
    if claim.p_nonlinear <= LEVEL and hopeful.size and len(frame.rates[0].ages) >= FEWEST_AGES_FOR_A_CREST:
        found.iloc[hopeful] = shape_tests(frame, hopeful)
        for rival in ladder.value_frames:
            if (left := np.flatnonzero((found[TESTS[:2]] <= LEVEL).any(axis=1))).size:
                other = shape_tests(rival.zoomed(ladder.least_zoom), left)
                found.update(other[TESTS[:2]].clip(lower=found[TESTS[:2]].iloc[left]))
    p = {name: np.maximum(found[name].fillna(1.0).to_numpy(), p_nonlinear.to_numpy()) for name in TESTS[:3]}
    if len(np.unique(frame.study.age)) < FEWEST_AGES_FOR_A_CREST:
        p["wave"] = np.full(len(found), np.nan)
    q = {name: q_values(own, claim.p_nonlinear) for name, own in p.items()}
    paced, is_wave = (q["pace"] <= LEVEL) & (found["against"] > tuning.HINT), q["wave"] <= LEVEL
    evidence: dict[str, Any] = {
        "wave": is_wave,
        "reversing": q["reversing"] <= LEVEL,
        "accelerating": paced & (found["quickens"] > 0),
        "slowing": paced,
        "curved": features["q_nonlinear"] <= LEVEL,
        "linear": (features[["q_age", "q_trend"]] <= LEVEL).any(axis=1),
        "flat": features["p_age"].notna(),
    }
    shapes = np.select(list(evidence.values()), [np.array(shape, object) for shape in evidence], "")
    table = pd.DataFrame({"shape": shapes, "p_wave": p["wave"], "q_wave": q["wave"]})
    return table.join(found[CREST][is_wave])
