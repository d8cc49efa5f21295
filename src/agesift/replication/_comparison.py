"""The first cohort's fitted curves, tested in the second under one null."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtr, ndtri, stdtr

from agesift._level import LEVEL
from agesift.cohort._matrix import Columns
from agesift.parallel._chunks import Additive
from agesift.replication._agreement import Agreement, AgreementSums, Pattern
from agesift.stats._arrays import Flags, Floats, ratio, row_products
from agesift.waves._assessment import Assessment
from agesift.waves._crests import FEWEST_AGES_FOR_A_CREST
from agesift.waves._curves import Curves
from agesift.waves._drivers import averaging
from agesift.waves._model import CURVE, FLAT, LINES, RICH, TREND, Model
from agesift.waves._rate import RateEstimator
from agesift.waves._readings import Readings, guarded
from agesift.waves.rivals._ladder import Ladder


class Discovery:
    """The first cohort's curves, in residual SDs. Those that are `curved` are tested with their bends, not as lines."""

    def __init__(self, ladder: Ladder, curved: Flags) -> None:
        self.claim, self.curved = ladder.claim, curved
        frame = ladder.shown.sharpest if ladder.claim.crests else ladder.shown
        self._model, self._curves = frame.model, Curves(frame.model, RICH)
        self.zoom, self.bandwidth = frame.study.zoom, frame.model.kernel.bandwidth
        self._coefficients = np.hstack(list(frame.runner.map("Fitting the first cohort", self._work)))
        self._inflation = ratio(len(frame.model.scales), frame.features["n"]) * self._coefficients.any(axis=0)

    def _work(self, features: Columns) -> Floats:
        chunk = self._model.chunk(features)
        # Where a feature was never measured its curve is not known.
        spans = chunk.fit.df(FLAT) - chunk.fit.df(RICH) == self._model.models.between(FLAT, RICH).shape[1]
        fitted: Floats = chunk.fit.coefficients(RICH) * (chunk.usable * spans * chunk.fit.inverse_sd(RICH))
        return fitted

    def read(self, model: Model, operator: Floats) -> tuple[Floats, Floats]:
        """What an operator of the second cohort's model would read from the curves, and the noise in each reading."""
        readers = (operator * model.scales) @ self._curves.readers(model.study.age)
        return (readers @ self._coefficients).T, np.outer(self._inflation, row_products(readers, readers))

    def summed(self, model: Model, weights: Floats) -> Floats:
        """A weighted sum of the curves, as the second cohort's model would see it."""
        return self._curves.readers(model.study.age) @ (self._coefficients @ weights) * model.scales


def _crest_test(discovery: Discovery, model: Model, local: RateEstimator, number: int) -> list[tuple[Floats, Pattern]]:
    """Two rows, which read a rise of the slope before a crest and a fall after it, each with its pattern.

    Each row is the positive mixture of steps between neighbouring ages that would show the first cohort's curve best.
    """
    crests = np.array([crest.age for crest in discovery.claim.crests])
    ages, peak = local.ages, int(np.argmin(np.abs(local.ages - crests[number])))
    contrast = local.operator[peak] - averaging(ages, local.operator, discovery.bandwidth)[peak] @ local.operator
    seen, floors = discovery.read(model, contrast[None])
    pattern = Pattern.of(seen, floors[:, 0])
    expected, steps = discovery.summed(model, pattern.weights[:, 0]), np.diff(local.operator, axis=0)
    own, before = np.abs(ages[1:, None] - crests).argmin(axis=1) == number, np.arange(len(steps)) < peak
    sides = steps[own & before], -steps[own & ~before]
    if not all(map(len, sides)):
        return []
    rows = [nnls(side.T, expected)[0] @ side for side in sides]
    return [
        (row, replace(pattern, expected=pattern.expected * ratio(row @ expected, contrast @ expected))) for row in rows
    ]


@dataclass(frozen=True)
class _Sums(Additive):
    tests: tuple[AgreementSums, ...]


class Comparison:
    """`agreements` are by name: slopes, curvature, crest 0 and so on. `features` has each one's p-value and power."""

    def __init__(self, discovery: Discovery, frame: Assessment) -> None:
        self._model = model = frame.model
        line, bends = model.models.between(FLAT, TREND).T, model.models.between(LINES, CURVE).T
        line = line * np.sign(line @ (model.study.age * model.scales))[:, None]
        stacked = np.vstack([line, bends]) if model.can_test(LINES, CURVE) else line
        seen, floors = discovery.read(model, stacked)
        # Each test's name, its rows of the operator, and its pattern.
        self._tests = [
            (name, rows, Pattern.of(seen[:, rows], floors[:, rows].sum(axis=1)))
            for name, rows in (("slopes", slice(len(line))), ("curvature", slice(len(line), len(stacked))))
            if len(stacked[rows])
        ]
        counts = np.arange(len(stacked)) < np.where(discovery.curved, len(stacked), len(line))[:, None]
        self._own, self._own_floors = seen * counts, (floors * counts).sum(axis=1)
        if discovery.claim.crests and len(np.unique(model.study.age)) >= FEWEST_AGES_FOR_A_CREST:
            local = RateEstimator.local(model)
            for number in range(len(discovery.claim.crests) if local.ages.size else 0):
                for row, pattern in _crest_test(discovery, model, local, number):
                    self._tests.append((f"crest {number}", slice(len(stacked), len(stacked) + 1), pattern))
                    stacked = np.vstack([stacked, row])
        self._readings = Readings(model, stacked)

        parts, totals = frame.runner.gather("Testing the second cohort", self._work)
        self.features, self.agreements = np.hstack(parts), dict[str, Agreement]()
        df = max(len(model.scales) - model.models.widths[RICH], 1)
        for (name, tested, _), sums in zip(self._tests, totals.tests, strict=True):
            own = Agreement.of(sums, stacked[tested], df, self._readings.most_df)
            self.agreements[name] = self.agreements.get(name, own).beside(own)

    def _work(self, features: Columns) -> tuple[Floats, _Sums]:
        read, own = self._readings.of(self._model.chunk(features)), self._own[features]
        sums = [
            AgreementSums.of(pattern.weights[features], pattern.expected[features], read, rows)
            for _, rows, pattern in self._tests
        ]
        count = own.shape[1]
        plain, sandwich = (
            np.square(own[:, None] @ part[:, :count]).sum(axis=(1, 2)) for part in (read.influences, read.scores)
        )
        errors = np.sqrt(guarded(plain * read.variances, sandwich, self._model))
        p = stdtr(read.df, -ratio(row_products(own, read.estimates[:, :count]), errors))
        expected = np.maximum(row_products(own, own) - self._own_floors[features], 0.0)
        power = ndtr(ratio(expected, errors) + ndtri(LEVEL))
        return np.where(errors > 0, [p, power], np.nan), _Sums(tuple(sums))
