"""A per-feature test of added regressors that survives unequal variance, outliers and skew."""

from functools import cached_property

import numpy as np
from scipy.special import betainc

from agesift.stats._arrays import Floats, Mask, ratio
from agesift.stats._linear import Cholesky, Fit, Projector, orthonormal, pair_products, unpack
from agesift.stats._subjects import Subjects
from agesift.waves.kernels._robustness import Robustness


class ScoreTest:
    """Tests whether `added` explains anything beyond `null`.

    The score is judged against two variances, and the larger p-value stands. One is the model's, which
    gives the F test. The other mixes in a share of the feature's own sandwich estimate, from null
    residuals summed by subject. Each covers the other's fault: the F test fails under unequal variance,
    and the sandwich when skewed noise happens to show none of its long tail.
    """

    def __init__(self, null: Projector, added: Floats, subjects: Subjects, robustness: Robustness) -> None:
        self.null = null
        self.added = orthonormal(added, against=null.basis)
        # A single added column keeps its sign, so that its score has a direction.
        self.added *= np.where(added[:, 0] @ self.added < 0, -1.0, 1.0)
        self._subjects = subjects
        self._share = robustness.sandwich_share
        self._skew_correction = robustness.skew_correction
        # Residuals are smaller than errors where leverage is high.
        self._unshrink = ratio(1.0, np.where(null.leverage < 1 - 1e-8, 1 - null.leverage, 0.0))
        self._added_pairs = pair_products(self.added) * self._unshrink

    @cached_property
    def _joint(self) -> Projector:
        return Projector(np.hstack([self.null.basis, self.added]))

    @cached_property
    def _unshrunk_joint_pairs(self) -> Floats:
        return pair_products(self._joint.basis * np.sqrt(self._unshrink)[:, None])

    def test(self, values: Floats, mask: Mask) -> tuple[Floats, Floats]:
        """Each feature's scores and p-value, which is NaN where its gaps leave nothing to test."""
        fit, scores, model, sandwich = self._complete(values) if mask is None else self._with_gaps(values, mask)
        scores /= np.sqrt(self._skew_correction)
        return scores, self._p_values(scores, fit, model, sandwich)

    def _p_values(self, scores: Floats, fit: Fit, model: Floats, sandwich: Floats) -> Floats:
        mask = fit.mask
        model_factor = Cholesky(model, scale=1.0)
        rank = np.broadcast_to(model_factor.rank, fit.df.shape)
        explained = ratio((model_factor.whiten(scores) ** 2).sum(axis=0), fit.rss)

        mixed = (1 - self._share) * model * ratio(fit.rss, fit.df) + self._share * sandwich
        statistic = (Cholesky(mixed).whiten(scores) ** 2).sum(axis=0)
        if not self._subjects.repeated:
            return _beta_tail(np.minimum(explained, ratio(statistic, fit.df)), rank, fit.df)
        seen = self._subjects.count if mask is None else (self._subjects.totals(mask) > 0).sum(axis=0)
        df = np.minimum(fit.df, seen)
        return np.maximum(_beta_tail(explained, rank, fit.df), _beta_tail(ratio(statistic, df), rank, df))

    def _complete(self, values: Floats) -> tuple[Fit, Floats, Floats, Floats]:
        """The null's fit, the scores, their variance for unit noise, and its sandwich estimate."""
        fit, scores = self.null.score(values, None, self.added)
        identity = np.eye(self.added.shape[1])[:, :, None]
        return fit, scores, identity, self._meat(fit.residuals(), self.added, self._added_pairs)

    def _with_gaps(self, values: Floats, mask: Floats) -> tuple[Fit, Floats, Floats, Floats]:
        """On a feature's own samples the added columns are no longer orthogonal to the null."""
        q = self.null.basis.shape[1]
        gram = self._joint.gram(mask)
        of_null = Cholesky(gram[:q, :q], scale=1.0)
        fit = self.null.fit(values, mask, of_null)
        residuals = fit.residuals()
        scores = self.added.T @ residuals
        overlap = of_null.solve(gram[:q, q:])
        model = gram[q:, q:] - np.einsum("iap,ibp->abp", gram[:q, q:], overlap)
        meat = self._meat(residuals, self._joint.basis, self._unshrunk_joint_pairs)
        half = meat[:, q:] - np.einsum("ikp,kbp->ibp", meat[:, :q], overlap)
        return fit, scores, model, half[q:] - np.einsum("iap,ibp->abp", overlap, half[:q])

    def _meat(self, residuals: Floats, columns: Floats, unshrunk_pairs: Floats) -> Floats:
        if not self._subjects.repeated:
            return unpack(unshrunk_pairs @ np.square(residuals, out=residuals))
        unshrunk = columns * np.sqrt(self._unshrink)[:, None]
        scores = np.stack([self._subjects.totals(column[:, None] * residuals) for column in unshrunk.T])
        meat: Floats = np.einsum("asp,bsp->abp", scores, scores)
        return meat


def _beta_tail(explained: Floats, rank: np.ndarray, df: Floats) -> Floats:
    """The F test's p-value, from the share of the null's residual sum of squares that was explained."""
    testable = (rank > 0) & (df > rank)
    p = np.full(len(explained), np.nan)
    p[testable] = betainc((df - rank)[testable] / 2, rank[testable] / 2, 1 - explained[testable].clip(0, 1))
    return p
