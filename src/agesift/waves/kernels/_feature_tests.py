"""A test for each feature that survives unequal variance, outliers and skew."""

import numpy as np

from agesift.stats._arrays import Flags, Floats, Indices, column_squares, ratio
from agesift.stats._linear import DEPENDENT, Cholesky, pair_products, unpack
from agesift.stats._subjects import Subjects
from agesift.waves import _tuning as tuning
from agesift.waves.kernels._calibration import Calibration, beta_tail
from agesift.waves.kernels._moderation import Prior
from agesift.waves.kernels._nested import Nested, NestedFit
from agesift.waves.kernels._skew import short_side_weights
from agesift.waves.kernels._uneven import few_among, is_thinned


def _whitened(gram: Floats, meat: Floats) -> Floats:
    """In a basis that is orthonormal on each feature's own samples."""
    factor = Cholesky(gram, scale=1.0)
    return factor.whiten(factor.whiten(meat).swapaxes(0, 1))


def sandwich_share(fit: NestedFit, twin: NestedFit, model: int, tested: Floats, effective_features: float) -> float:
    """The trust in a feature's own variance estimate: it grows as those scatter more than the twin's do."""
    freedom = fit.models.freedom(model)
    pairs = pair_products(np.hstack([fit.models.of(0), tested]))
    first = fit.models.widths[0]

    def scatters(of: NestedFit) -> Floats:
        seen = np.ones((len(freedom), 1)) if of.mask is None else of.mask
        excess = unpack(pairs * ratio(1.0, freedom) @ of.standardised(model) ** 2 - pairs * (freedom > 0) @ seen)
        if of.mask is not None:
            # Gaps unbalance the ages, and then the variance of the fewer values counts for more.
            excess = _whitened(unpack(pairs @ seen), excess)
        by_feature: Floats = np.mean(excess[first:, first:] ** 2, axis=(0, 1))
        return by_feature

    usual = scatters(twin)
    # One standard error, to which the twin's limited draws add.
    chance = usual.std() * np.sqrt(1 / effective_features + 1 / len(usual))
    disorder = float(ratio(scatters(fit).mean() - chance, usual.mean() - DEPENDENT)) - 1
    share = len(freedom) / tuning.SANDWICH_ONLY_FROM + tuning.SHARE_PER_DISORDER * max(disorder, 0.0)
    # With few features, the weights say little of any one's variance.
    return float(np.clip(share, min(tuning.UNITS_PER_DF / effective_features, 1.0), 1.0))


def in_small_groups(units: Subjects, groups: Subjects | None = None) -> Flags | None:
    """The few samples that a change could rest on, if there are any. Without `groups`, it takes half of the study."""
    n = len(units.codes)
    small = (np.full(n, n / 2) if groups is None else groups.sizes[groups.codes]) < few_among(n)
    return small if small.any() and not units.repeated else None


class FeatureTest:
    """Tests whether one model explains anything beyond another.

    The scores are judged against two variances, and the larger p-value stands. One is the model's, which gives the
    moderated F test. The other mixes in a share of the feature's own sandwich estimate, from residuals summed by
    unit. Each covers the other's fault: the F test fails under unequal variance, and the sandwich when skewed noise
    happens to show none of its long tail. Both can fail at once, so noise that `is_skewed` is also judged by the
    sandwich of its short side. The variances are those that `model` leaves, which may be richer than the `tested` one.
    """

    def __init__(
        self,
        models: Nested,
        null: int,
        tested: int,
        model: int,
        units: Subjects,
        share: float,
        prior: Prior,
        *,
        groups: Subjects | None = None,
        is_skewed: bool = False,
    ) -> None:
        small = in_small_groups(units, groups)
        # Among very few samples, a change that two or three of them carry would swamp the null's residuals.
        self._last, self._noise = tested, null if small is None else model
        self._is_skewed = is_skewed and small is None
        self._null, self._model, self._units, self._share, self._prior = null, model, units, share, prior
        self._calibrations: dict[bool, Calibration] = {}
        self._groups = groups
        self._tested = np.arange(models.widths[null], models.widths[tested])
        # The null's residuals are only made unbiased (HC2). A small group's are stretched again (HC3).
        self._null_stretch = ratio(1.0, models.freedom(null))[:, None]
        self._small_stretch = None if small is None else ratio(small, models.freedom(model))[:, None]
        self._basis = models.basis * np.sqrt(self._null_stretch) if small is None else models.basis
        # By so much HC3 overstates every feature's variance, even if all samples have the same.
        self._overstated = 1.0
        if self._small_stretch is not None and self._tested.size:
            stretched = np.maximum(self._small_stretch.T, 1.0) @ models.basis[:, self._tested] ** 2
            self._overstated += share * (float(stretched.mean()) - 1)
        self._pairs: dict[int, Floats] = {}
        self._overlapping = models.overlapping(null)

    def _meat(self, fit: NestedFit, columns: Indices, weights: Floats | None) -> Floats:
        if not self._units.repeated:
            if len(columns) not in self._pairs:
                self._pairs[len(columns)] = pair_products(self._basis[:, columns])
            squares = self._squares(fit)
            return unpack(self._pairs[len(columns)] @ (squares if weights is None else squares * weights))
        residuals = fit.residuals(self._noise)
        if weights is not None:
            residuals = residuals * np.sqrt(weights)
        scores = np.stack([self._units.totals(column[:, None] * residuals) for column in self._basis[:, columns].T])
        meat: Floats = np.einsum("asp,bsp->abp", scores, scores)
        return meat

    def _null_squares(self, fit: NestedFit) -> Floats:
        """Those of the null's residuals lose the signal that other samples bear out.

        Otherwise no change, however large, could be significant if it showed mostly in a few samples.
        """
        squares = fit.squares(self._null)
        if len(squares) >= tuning.SANDWICH_ONLY_FROM:
            return squares
        return np.minimum(squares, fit.once(_caps, self._model))

    def _squares(self, fit: NestedFit) -> Floats:
        """A small group has the full model's residuals, unless a value is alone in it and so has none."""
        if self._small_stretch is None:
            return self._null_squares(fit)
        stretch = ratio(self._small_stretch, fit.freedom(self._model))
        own = fit.squares(self._model) * stretch
        return own if stretch.all() else np.where(stretch > 0, own, fit.squares(self._null) * self._null_stretch)

    def _sandwich(self, fit: NestedFit, weights: Floats | None) -> Floats:
        """The covariance of the tested scores, with `weights` for the squared residuals."""
        if fit.gram is None:
            return self._meat(fit, self._tested, weights)
        columns = np.concatenate([self._overlapping, self._tested])
        sandwich = _whitened(fit.gram[np.ix_(columns, columns)], self._meat(fit, columns, weights))
        return sandwich[len(self._overlapping) :, len(self._overlapping) :]

    def _shares(self, fit: NestedFit) -> Floats | float:
        """Those of the sandwich in the features' variances."""
        return 1.0 if self._share == 1 else np.where(fit.has_lone_value(self._model), 1.0, self._share)

    def _by_mixed_variance(self, fit: NestedFit, weights: Floats | None = None) -> Floats:
        scores, mixed, shares = fit.scores[self._tested], self._sandwich(fit, weights), self._shares(fit)
        mixed *= shares * ratio(fit.df(self._noise), fit.rss(self._noise))
        mixed[np.diag_indices(len(scores))] += 1 - shares
        return column_squares(Cholesky(mixed).whiten(scores))

    def _explained(self, fit: NestedFit) -> tuple[Floats, Floats]:
        """The sums of squares by the model's variance, and by the mixed one."""
        robust = self._by_mixed_variance(fit)
        if self._is_skewed:
            weights = short_side_weights(fit.residuals(self._null))
            robust = np.minimum(robust, self._by_mixed_variance(fit, weights))
        return column_squares(fit.scores[self._tested]), robust

    def _moderated(self, fit: NestedFit, means: Floats, prior: Prior) -> Floats:
        """The arguments of `beta_tail`."""
        df = fit.df(self._model)
        prior_rss, prior_df = prior.of_features(fit.rss(self._model), df, means)
        plain, robust = self._explained(fit)
        credited = np.minimum(plain, robust)
        # What the sandwich disputes counts as noise. Its own excess must not, or no change could be large enough.
        disputed, noise = np.maximum(plain / self._overstated - credited, 0.0), fit.rss(self._model) + prior_rss
        if self._small_stretch is not None:
            # It disputes a fixed share of any change in the one group that has all the variance.
            disputed = np.minimum(disputed, tuning.MOST_DISPUTED * noise)
        explained = ratio(credited, credited + disputed + noise)
        return np.array([explained, fit.df(self._null) - fit.df(self._last), df + prior_df * (df > 0)])

    def calibrate(self, twin: NestedFit, probabilities: Floats, prior: Prior) -> None:
        """Features that gaps have thinned at some age are judged among themselves, and so are the others."""
        statistics = self._moderated(twin, np.zeros(len(probabilities)), prior)
        thinned = is_thinned(twin, self._groups)
        for kind in np.unique(thinned):
            own = thinned == kind
            self._calibrations[bool(kind)] = Calibration.of(statistics[:, own], probabilities[own])

    def _calibrated(self, p: Floats, fit: NestedFit) -> Floats:
        """If the pilot had features of one kind only, its twin serves for both."""
        raised = {thinned: calibration.raised(p) for thinned, calibration in self._calibrations.items()}
        if len(raised) < 2:
            return next(iter(raised.values()), p)
        return np.where(is_thinned(fit, self._groups), raised[True], raised[False])

    def p_values(self, fit: NestedFit, means: Floats) -> Floats:
        """NaN where a feature's gaps leave nothing to test."""
        if not self._units.repeated:
            return self._calibrated(beta_tail(*self._moderated(fit, means, self._prior)), fit)
        (plain, robust), rss, null_df = self._explained(fit), fit.rss(self._null), fit.df(self._null)
        rank = null_df - fit.df(self._last)
        seen = self._units.count if fit.mask is None else (self._units.totals(fit.mask) > 0).sum(axis=0)
        unit_df = np.minimum(null_df, seen)
        return np.maximum(
            beta_tail(ratio(plain, rss), rank, null_df - rank),
            beta_tail(ratio(robust * null_df, rss * unit_df), rank, unit_df - rank),
        )


def _caps(fit: NestedFit, model: int) -> Floats:
    """The square of what the other samples miss of each, plus some variances."""
    freedom = fit.freedom(model)
    caps = fit.squares(model) * ratio(1.0, freedom**2)
    np.copyto(caps, np.inf, where=freedom == 0)
    caps += tuning.MOST_VARIANCE_RATIO * ratio(fit.rss(model), fit.df(model))
    return caps
