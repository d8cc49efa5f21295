"""Slopes and contrasts between ages: plain least squares, with errors that allow for unequal variance and for units."""

import numpy as np
from scipy.special import stdtrit

from agesift._level import LEVEL
from agesift.stats._arrays import Floats, column_squares, ratio
from agesift.stats._linear import DEPENDENT, Cholesky, Projector, in_general_position, orthonormal
from agesift.waves._model import Chunk, Model
from agesift.waves.kernels._nested import Nested


class Effects:
    """The coefficients of `columns` (10). The noise is what model `level` of `noise` leaves.

    They are fitted `beside` the covariates, unless other columns are given.
    """

    def __init__(self, model: Model, columns: Floats, noise: Nested, level: int, beside: Floats | None = None) -> None:
        self._model, self._noise, self._level = model, noise, level
        self._prior = model.feature_noise.prior(noise, level)
        design = np.hstack([model.blocks[0], model.study.covariates if beside is None else beside, columns])
        self._roots = model.study.roots[:, None]
        design *= self._roots
        self._projector = Projector(in_general_position(orthonormal(design)))
        lengths = np.sqrt(column_squares(design))
        in_basis = self._projector.basis.T @ ratio(design, lengths)
        solver, wanted = np.linalg.pinv(in_basis, rcond=DEPENDENT**0.5), slice(-columns.shape[1], None)
        self._readers = ratio(solver, lengths[:, None])[wanted]
        self._estimable = np.diag(solver @ in_basis)[wanted] > 1 - DEPENDENT**0.5
        self._unshrunk = np.sqrt(ratio(1.0, noise.freedom(level)))[:, None]

    def _influences(self, mask: Floats | None) -> list[Floats]:
        """For each coefficient, what it multiplies each value by; all 0 where the gaps leave it undetermined."""
        basis = self._projector.basis
        if mask is None:
            return [basis @ reader[:, None] for reader in self._readers]
        gram = self._projector.gram(mask)
        factor, influences = Cholesky(gram, scale=1.0), list[Floats]()
        for reader in self._readers[:, :, None]:
            solved = factor.solve(reader.repeat(mask.shape[1], axis=1))
            reached = np.einsum("abj,bj->aj", gram, solved)
            solved *= column_squares(reached - reader) <= DEPENDENT * column_squares(reader)
            influences.append((basis @ solved) * mask)
        return influences

    def of(self, chunk: Chunk) -> Floats:
        """The estimates, their standard errors and their df: 3 x columns x features."""
        model, units = self._model, self._model.study.units
        fit, share = chunk.fit.under(self._noise), model.feature_noise.share
        rss, df = fit.rss(self._level), fit.df(self._level)
        prior_rss, prior_df = self._prior.of_features(rss, df, chunk.means)
        found = []
        for influence in self._influences(fit.mask):
            influence *= self._roots
            weighted = influence / model.scales[:, None]
            parts, stretched = units.totals(weighted**2), weighted * self._unshrunk
            if units.repeated:
                sandwich = column_squares(units.totals(fit.residuals(self._level) * stretched))
            else:
                sandwich = np.einsum("ij,ij->j", fit.squares(self._level), stretched**2)
            variance = share * sandwich + (1 - share) * parts.sum(axis=0) * ratio(rss + prior_rss, df + prior_df)
            # Satterthwaite's df.
            own_df = np.minimum(ratio(parts.sum(axis=0) ** 2, column_squares(parts)), df)
            total_df = ratio(1.0, ratio(share**2, own_df) + ratio((1 - share) ** 2, df + prior_df))
            estimate = np.einsum("ij,ij->j", influence, chunk.values.shifted)
            is_known = chunk.usable & (variance > 0) & (df > 0)
            found.append(np.where(is_known, [estimate, np.sqrt(variance), total_df], np.nan))
        return np.where(self._estimable[:, None], np.swapaxes(found, 0, 1), np.nan)


def reach(errors: Floats, df: Floats) -> Floats:
    """Half the length of the 95% interval."""
    known = np.geomspace(0.5, 1e6, 400)
    half: Floats = errors * np.exp(np.interp(np.log(df), np.log(known), np.log(stdtrit(known, 1 - LEVEL / 2))))
    return half
