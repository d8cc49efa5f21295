"""The first cohort's fitted curves, tested in the second under one null."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, poch, stdtr, stdtrit

from agesift._level import CRITICAL_Z, LEVEL
from agesift.cohort._matrix import Columns
from agesift.parallel._chunks import Additive
from agesift.replication._agreement import Agreement, AgreementSums, Pattern, share_beyond_luck
from agesift.stats._arrays import Flags, Floats, ratio, row_products
from agesift.waves._assessment import Assessment
from agesift.waves._crests import FEWEST_AGES_FOR_A_CREST, difference_variances
from agesift.waves._curves import Curves
from agesift.waves._designs import CURVE, FLAT, LINES, RICH, TREND
from agesift.waves._drivers import averaging
from agesift.waves._model import Model
from agesift.waves._rate import RateEstimator
from agesift.waves._readings import Readings, guarded
from agesift.waves.kernels._sides import Sides
from agesift.waves.rivals._ladder import Ladder


def _residual_df(model: Model, prior_df: float = 0.0) -> float:
    return max(len(model.scales) - model.models.widths[RICH] + prior_df, 3)


def _inverse_moments(df: float) -> tuple[float, float]:
    """By how much one over an estimated SD, and one over an estimated variance, are too large on average."""
    half = df / 2
    return float(np.sqrt(half) / poch(half - 0.5, 0.5)), half / (half - 1)


class Discovery:
    """The first cohort's curves, in residual SDs. Those that are `curved` are tested with their bends, not as lines."""

    def __init__(self, ladder: Ladder, curved: Flags) -> None:
        self.claim, self.curved = ladder.claim, curved
        # Lines for each site would make the pattern noisy, and the second cohort's rivals answer for them.
        frame = ladder.adjusted.zoomed(ladder.least_zoom)
        self._model, self._curves = frame.model, Curves(frame.model, RICH)
        self._prior = frame.model.feature_noise.prior(frame.model.models, RICH)
        self.zoom, self.bandwidth = frame.study.zoom, frame.model.kernel.bandwidth
        self._coefficients = np.hstack(list(frame.runner.map("Fitting the first cohort", self._work)))
        self.df = _residual_df(frame.model, self._prior.df)
        self.inverse_sd, self.inverse_variance = _inverse_moments(self.df)
        self._inflation = ratio(len(frame.model.scales), ladder.adjusted.features["n"]) * self._coefficients.any(axis=0)
        self._inflation *= self.inverse_variance

    def _work(self, features: Columns) -> Floats:
        chunk = self._model.chunk(features)
        # Where a feature was never measured its curve is not known.
        spans = chunk.fit.df(FLAT) - chunk.fit.df(RICH) == self._model.models.between(FLAT, RICH).shape[1]
        rss, df = chunk.fit.rss(RICH), chunk.fit.df(RICH)
        prior_rss, prior_df = self._prior.of_features(rss, df, chunk.means)
        inverse_sd = chunk.usable * spans * np.sqrt(ratio(df + prior_df, rss + prior_rss))
        fitted: Floats = chunk.fit.coefficients(RICH) * inverse_sd
        return fitted

    def readers(self, model: Model, operator: Floats) -> Floats:
        """The operator on the curves' coefficients, whose errors are independent and alike."""
        readers: Floats = (operator * model.scales) @ self._curves.readers(model.study.age)
        return readers

    def read(self, model: Model, operator: Floats) -> tuple[Floats, Floats]:
        """What an operator of the second cohort's model would read from the curves, and the noise in each reading."""
        readers = self.readers(model, operator)
        return (readers @ self._coefficients).T, np.outer(self._inflation, row_products(readers, readers))

    def summed(self, model: Model, weights: Floats) -> Floats:
        """A weighted sum of the curves, as the second cohort's model would see it."""
        return self._curves.readers(model.study.age) @ (self._coefficients @ weights) * model.scales


def _crest_test(discovery: Discovery, model: Model, local: RateEstimator, number: int) -> list[tuple[Floats, Pattern]]:
    """Two rows, which read a rise of the slope before a crest and a fall after it, each with its pattern."""
    crests = np.array([crest.age for crest in discovery.claim.crests])
    ages, peak = local.ages, int(np.argmin(np.abs(local.ages - crests[number])))
    contrast = local.operator[peak] - averaging(ages, local.operator, discovery.bandwidth)[peak] @ local.operator
    seen, floors = discovery.read(model, contrast[None])
    pattern = Pattern.of(seen, floors[:, 0], discovery.df)
    expected = discovery.summed(model, pattern.weights[:, 0])
    own = np.abs(ages[1:, None] - crests).argmin(axis=1) == number
    if not (own[:peak].any() and own[peak:].any()):
        return []
    rows = Sides(local.operator).of(expected, peak, own) @ local.operator
    # The luck that earned a feature its weight is in each side's reading too, as far as their errors go together.
    weights, readers = pattern.weights[:, 0], discovery.readers(model, np.vstack([contrast, rows]))
    luck, carried = weights * seen[:, 0] - pattern.expected, ratio(readers[1:] @ readers[0], readers[0] @ readers[0])
    sides = weights[:, None] * discovery.read(model, rows)[0] - np.outer(luck, carried)
    return [(row, replace(pattern, expected=side)) for row, side in zip(rows, sides.T, strict=True)]


def _own_crest(
    discovery: Discovery, model: Model, local: RateEstimator, number: int, coefficients: Floats, residuals: Floats
) -> tuple[float, bool]:
    """The age at which the weighted sum of a crest's features changes fastest here, and if that may be the same."""
    crest, ages = discovery.claim.crests[number], local.ages
    slopes = local.operator @ (model.models.basis @ coefficients + residuals)
    scores = model.study.units.totals(local.operator.T * residuals[:, None])
    covariances = scores.T @ scores, local.operator @ local.operator.T * residuals.var()
    own = np.abs(ages[:, None] - [other.age for other in discovery.claim.crests]).argmin(axis=1) == number
    peak = int(np.argmax(np.where(own, slopes - CRITICAL_Z * np.sqrt(np.diag(covariances[1])), -np.inf)))
    errors = np.sqrt(np.max([difference_variances(covariance)[peak] for covariance in covariances], axis=0))
    plausible = ages[own & (slopes[peak] - slopes <= CRITICAL_Z * errors)]
    # Cohorts with other ages drag a crest differently.
    gap = np.maximum(crest.age_low - plausible, plausible - crest.age_high).min()
    return float(ages[peak]), bool(gap <= discovery.bandwidth / 2)


@dataclass(frozen=True)
class _Sums(Additive):
    """`summed` has each test's weighted sum of the features' rich splines, for those with one reading."""

    tests: tuple[AgreementSums, ...]
    summed: Floats


class Comparison:
    """`agreements` are by name: slopes, curvature, crest 0 and so on. `crests` are as from `_own_crest`.

    `features` has each one's p-value and power.
    """

    def __init__(self, discovery: Discovery, frame: Assessment) -> None:
        self._model = model = frame.model
        line, bends = model.models.between(FLAT, TREND).T, model.models.between(LINES, CURVE).T
        line = line * np.sign(line @ (model.study.age * model.scales))[:, None]
        stacked = np.vstack([line, bends]) if model.can_test(LINES, CURVE) else line
        seen, floors = discovery.read(model, stacked)
        # Each test's name, its rows of the operator, and its pattern.
        self._tests = [
            (name, rows, Pattern.of(seen[:, rows], floors[:, rows].sum(axis=1), discovery.df))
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
        self._readings, self.crests = Readings(model, stacked), dict[str, tuple[float, bool]]()

        parts, totals = frame.runner.gather("Testing the second cohort", self._work)
        self.features, self.agreements = np.hstack(parts), dict[str, Agreement]()
        df = max(len(model.scales) - model.models.widths[RICH], 1)
        scale = discovery.inverse_sd * _inverse_moments(_residual_df(model))[0] / discovery.inverse_variance
        for (name, tested, _), sums, summed in zip(self._tests, totals.tests, totals.summed, strict=True):
            claimed = discovery.claim.p_age if name == "slopes" else discovery.claim.p_nonlinear
            level, fair = LEVEL, replace(sums, expected=scale * share_beyond_luck(claimed) * sums.expected)
            if name.startswith("crest"):
                level /= len(discovery.claim.crests)
                self.crests[name] = _own_crest(discovery, model, local, int(name.split()[1]), summed, sums.residuals[0])
            own = Agreement.of(fair, stacked[tested], df, self._readings.most_df, level)
            self.agreements[name] = self.agreements[name].together_with(own) if name in self.agreements else own

    def _work(self, features: Columns) -> tuple[Floats, _Sums]:
        chunk = self._model.chunk(features)
        read, own = self._readings.of(chunk), self._own[features]
        weights = np.array([pattern.weights[features, 0] for _, _, pattern in self._tests])
        summed = (weights * chunk.usable * chunk.fit.inverse_sd(RICH)) @ chunk.fit.coefficients(RICH).T
        influences, scores = self._readings.parts(read)
        sums = [
            AgreementSums.of(pattern.weights[features], pattern.expected[features], read, scores, rows)
            for _, rows, pattern in self._tests
        ]
        count = own.shape[1]
        plain, sandwich = (np.square(own[:, None] @ part[:, :count]).sum(axis=(1, 2)) for part in (influences, scores))
        errors = np.sqrt(guarded(plain * read.variances, sandwich, self._model))
        p = stdtr(read.df, -ratio(row_products(own, read.estimates[:, :count]), errors))
        expected = np.maximum(row_products(own, own) - self._own_floors[features], 0.0)
        power = ndtr(ratio(expected, errors) + stdtrit(read.df, LEVEL))
        return np.where(errors > 0, [p, power], np.nan), _Sums(tuple(sums), summed)
