"""Linear readings of each feature, such as its local slopes, and each unit's part in their errors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agesift.parallel._chunks import CHUNK_CELLS
from agesift.stats._arrays import Floats, ratio
from agesift.stats._linear import MOST_PAIR_CELLS, gap_rows, pair_products, unpack
from agesift.waves._model import RICH, Chunk, Model
from agesift.waves.kernels._nested import NestedFit


@dataclass(frozen=True)
class Read:
    """In residual SDs, features first. `residuals` end in the samples.

    `through_gaps`, features x readings x the basis's columns, is what the gaps add to each sample's influence.
    """

    estimates: Floats
    residuals: Floats
    variances: Floats
    df: Floats
    mask: Floats | None
    through_gaps: Floats | None


class Readings:
    """The rows of `operator` times the weighted values. A gap takes the value of the feature's own rich spline."""

    def __init__(self, model: Model, operator: Floats) -> None:
        self._basis, self._operator, self._units = model.models.basis, np.ascontiguousarray(operator), model.study.units
        self._on_basis, self._prior = operator @ self._basis, model.prior(model.models, RICH)
        self.most_df = float(np.median(model.unit_df(operator))) if self._units.repeated else np.inf
        # Related samples lose more to the fit than their own leverages say, so they get HC3 in place of HC2.
        self._stretch = ratio(1.0, model.models.freedom(RICH)) ** (1.0 if self._units.repeated else 0.5)

    @cached_property
    def _by_sample(self) -> Floats:
        return np.ascontiguousarray(self._operator.T)

    @cached_property
    def _pairs(self) -> Floats:
        return pair_products(self._operator.T * self._stretch[:, None])

    def _through_gaps(self, fit: NestedFit) -> Floats | None:
        if fit.factor is None or fit.mask is None:
            return None
        lost = [self._basis[rows].T @ self._by_sample[rows] for rows in gap_rows(fit.mask)]
        return np.ascontiguousarray(fit.factor.solve(np.stack(lost, axis=-1)).T)

    def of(self, chunk: Chunk) -> Read:
        fit = chunk.fit
        rss, df, inverse_sd = fit.rss(RICH), fit.df(RICH), chunk.usable * fit.inverse_sd(RICH)
        prior_rss, prior_df = self._prior.of_features(rss, df, chunk.means)
        estimates = self._on_basis @ fit.coefficients(RICH) + self._operator @ fit.residuals(RICH)
        return Read(
            estimates=(estimates * inverse_sd).T,
            residuals=(fit.residuals(RICH) * inverse_sd).T,
            variances=ratio(rss + prior_rss, df + prior_df) * inverse_sd**2,
            df=np.minimum(df + prior_df, self.most_df),
            mask=None if fit.mask is None else fit.mask.T,
            through_gaps=self._through_gaps(fit),
        )

    def parts(self, read: Read, features: slice = slice(None)) -> tuple[Floats, Floats]:
        """The samples' influences on the readings, and the units' scores: features x readings x samples or units.

        A reading's variance is the sum of its squared scores, or by the model `variances` times that of its squared
        influences. Features without gaps share one matrix of influences.
        """
        influences = self._operator[None]
        if read.through_gaps is not None and read.mask is not None:
            own = read.through_gaps[features]
            influences = (own.reshape(-1, own.shape[-1]) @ self._basis.T).reshape(*own.shape[:2], -1)
            influences += self._operator
            influences *= np.ascontiguousarray(read.mask[features])[:, None]
        scores = influences * np.multiply(read.residuals[features], self._stretch, order="C")[:, None]
        if self._units.repeated:
            scores = self._units.totals(scores.reshape(-1, scores.shape[-1]).T).T.reshape(*scores.shape[:2], -1)
        return influences, scores

    def covariances(self, read: Read) -> tuple[Floats, Floats]:
        """By the model and by the sandwich: features x readings x readings."""
        if (
            read.mask is None
            and not self._units.repeated
            and self._operator.size * len(self._operator) < MOST_PAIR_CELLS
        ):
            plain = self._operator @ self._operator.T
            sandwich = np.ascontiguousarray(unpack(self._pairs @ np.square(read.residuals.T)).T)
        else:
            step = max(CHUNK_CELLS // self._operator.size, 1)
            found = [
                np.broadcast_arrays(
                    *(rows @ rows.swapaxes(1, 2) for rows in self.parts(read, slice(start, start + step)))
                )
                for start in range(0, len(read.df), step)
            ]
            plain, sandwich = map(np.concatenate, zip(*found, strict=True))
        return plain * read.variances[:, None, None], sandwich


def guarded(plain: Floats, sandwich: Floats, model: Model) -> Floats:
    """The variance that (8) judges a reading by, from the model's and the sandwich's."""
    if model.study.units.repeated:
        return sandwich
    return np.maximum(plain, (1 - model.share) * plain + model.share * sandwich)
