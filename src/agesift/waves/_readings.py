"""Linear readings of each feature, such as its local slopes, and each unit's part in their errors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agesift.stats._arrays import Floats, ratio
from agesift.stats._linear import BATCH_CELLS, pair_products, rows_at_gaps, unpack
from agesift.waves._designs import RICH
from agesift.waves._model import Chunk, Model
from agesift.waves.kernels._nested import NestedFit

MOST_PAIR_CELLS = 4_000_000


@dataclass(frozen=True)
class Read:
    """In residual SDs, features first. `residuals` end in the samples.

    `through_gaps`, features x readings x the basis's columns, is what the gaps add to each sample's influence.
    `plain` has the readings' covariances under noise of variance 1.
    """

    estimates: Floats
    residuals: Floats
    variances: Floats
    df: Floats
    mask: Floats | None
    through_gaps: Floats | None
    plain: Floats


class Readings:
    """The rows of `operator` times the weighted values. A gap takes the value of the feature's own rich spline."""

    def __init__(self, model: Model, operator: Floats) -> None:
        self._basis, self._operator, self._units = model.models.basis, np.ascontiguousarray(operator), model.study.units
        self._on_basis, self._prior = operator @ self._basis, model.feature_noise.prior(model.models, RICH)
        self._plain = self._operator @ self._operator.T
        self.most_df = float(np.median(model.unit_df(operator))) if self._units.repeated else np.inf
        # Related samples lose more to the fit than their own leverages say, so they get HC3 in place of HC2.
        self._stretch = ratio(1.0, model.models.freedom(RICH)) ** (1.0 if self._units.repeated else 0.5)

    @cached_property
    def _by_sample(self) -> Floats:
        """The basis, and then the operator."""
        return np.ascontiguousarray(np.hstack([self._basis, self._operator.T]))

    @cached_property
    def _pairs(self) -> Floats:
        return pair_products(self._operator.T * self._stretch[:, None])

    def _with_gaps(self, fit: NestedFit) -> tuple[Floats | None, Floats]:
        """`through_gaps` and `plain`, from the rows at the gaps alone."""
        if fit.factor is None or fit.mask is None:
            return None, self._plain
        width = self._basis.shape[1]
        lost = np.empty((len(fit.total), self._by_sample.shape[1], len(self._operator)))
        for features, rows in rows_at_gaps(self._by_sample, fit.mask == 0):
            lost[features] = rows.swapaxes(1, 2) @ rows[:, :, width:]
        with_basis, with_itself = lost[:, :width], lost[:, width:]
        through = np.ascontiguousarray(fit.factor.solve(np.ascontiguousarray(np.moveaxis(with_basis, 0, -1))).T)
        half = through @ (self._on_basis.T - with_basis / 2)
        return through, self._plain - with_itself + half + half.swapaxes(1, 2)

    def of(self, chunk: Chunk) -> Read:
        fit = chunk.fit
        rss, df, inverse_sd = fit.rss(RICH), fit.df(RICH), chunk.usable * fit.inverse_sd(RICH)
        prior_rss, prior_df = self._prior.of_features(rss, df, chunk.means)
        estimates = self._on_basis @ fit.coefficients(RICH) + self._operator @ fit.residuals(RICH)
        through_gaps, plain = self._with_gaps(fit)
        return Read(
            estimates=(estimates * inverse_sd).T,
            residuals=(fit.residuals(RICH) * inverse_sd).T,
            variances=ratio(rss + prior_rss, df + prior_df) * inverse_sd**2,
            df=np.minimum(df + prior_df, self.most_df),
            mask=None if fit.mask is None else fit.mask.T,
            through_gaps=through_gaps,
            plain=plain,
        )

    def _influences(self, read: Read, features: slice) -> Floats:
        """Features x readings x samples, of no meaning at the gaps. Without any, the features share one matrix."""
        if read.through_gaps is None:
            return self._operator[None]
        own = read.through_gaps[features]
        influences: Floats = (own.reshape(-1, own.shape[-1]) @ self._basis.T).reshape(*own.shape[:2], -1)
        influences += self._operator
        return influences

    def _scores(self, read: Read, features: slice, influences: Floats) -> Floats:
        scores: Floats = influences * np.multiply(read.residuals[features], self._stretch, order="C")[:, None]
        if self._units.repeated:
            return self._units.totals(scores.reshape(-1, scores.shape[-1]).T).T.reshape(*scores.shape[:2], -1)
        return scores

    def parts(self, read: Read) -> tuple[Floats, Floats]:
        """The samples' influences on the readings, and the units' scores: features x readings x samples or units.

        A reading's variance is the sum of its squared scores, or by the model `variances` times that of its squared
        influences.
        """
        influences = self._influences(read, slice(None))
        if read.mask is not None:
            influences *= np.ascontiguousarray(read.mask)[:, None]
        return influences, self._scores(read, slice(None), influences)

    def _sandwich(self, read: Read) -> Floats:
        is_shared = read.mask is None and not self._units.repeated
        if is_shared and self._operator.size * len(self._operator) < MOST_PAIR_CELLS:
            return np.ascontiguousarray(unpack(self._pairs @ np.square(read.residuals.T)).T)
        sandwich, step = np.empty((len(read.df), *self._plain.shape)), max(BATCH_CELLS // self._operator.size, 1)
        for start in range(0, len(sandwich), step):
            some = slice(start, start + step)
            scores = self._scores(read, some, self._influences(read, some))
            sandwich[some] = scores @ scores.swapaxes(1, 2)
        return sandwich

    def covariances(self, read: Read) -> tuple[Floats, Floats]:
        """By the model and by the sandwich: features x readings x readings."""
        return read.plain * read.variances[:, None, None], self._sandwich(read)


def guarded(plain: Floats, sandwich: Floats, model: Model) -> Floats:
    """The variance that (8) judges a reading by, from the model's and the sandwich's."""
    if model.study.units.repeated:
        return sandwich
    return np.maximum(plain, (1 - model.feature_noise.share) * plain + model.feature_noise.share * sandwich)
