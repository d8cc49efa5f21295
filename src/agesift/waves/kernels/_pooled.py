"""One test, over all features, of whether some directions explain anything beyond a null model.

The numbers in brackets are the equations of docs/method.md.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaincc, roots_gegenbauer

from agesift.parallel._chunks import Additive
from agesift.stats._arrays import Flags, Floats, Indices, column_sums, product, ratio
from agesift.stats._linear import DEPENDENT
from agesift.stats._subjects import Subjects
from agesift.waves import _tuning as tuning
from agesift.waves.kernels._covariance import Pattern
from agesift.waves.kernels._gap_bias import GapBias
from agesift.waves.kernels._nested import Nested, NestedFit
from agesift.waves.kernels._weights import Components

# Gaussian quadrature, and the degree of the series for z.
NODES, DEGREE = 48, 9
# A form that keeps less than this share of its squared size holds nothing but the error of its solver.
EMPTY_FORM = 1e-4


@dataclass(frozen=True)
class Layout:
    """How the samples' noise may be related, and the `cells` of whole units that a statistic's spread comes from."""

    pattern: Pattern
    units: Subjects
    cells: Indices
    # Whether each unit is a cell, and the samples are few enough for a matrix of all pairs.
    is_dense: bool


@dataclass(frozen=True)
class HollowSums(Additive):
    """Sums over features. `products` is cells x cells, or samples x samples."""

    squares: float
    seen: Floats
    products: Floats


@dataclass(frozen=True)
class PooledSums(Additive):
    """`products` is z z' in a dense layout, which has no `hollow` sums, and else z z' times the leading components."""

    features: float
    from_gaps: float
    hollow: tuple[HollowSums, ...]
    products: Floats


class _Hollow:
    """The form K of (5): that of the `tested` columns, less whatever a unit contributes on its own."""

    def __init__(self, basis: Floats, tested: Floats, layout: Layout) -> None:
        self.basis, self.tested, self._layout = basis, tested, layout
        own = layout.pattern.read(tested)
        self.diagonal = layout.pattern.unmixed(own, basis)
        # As when the tested columns only set single units apart.
        self._is_empty = self.diagonal @ own >= (1 - EMPTY_FORM) * np.square(tested.T @ tested).sum()
        (n, width), cells = tested.shape, layout.cells
        self._members = csr_array((np.ones(n), (cells, np.arange(n))))
        places = (cells[:, None] * width + np.arange(width)).ravel(), np.arange(n).repeat(width)
        self._by_direction = csr_array((tested.ravel(), places), (self._members.shape[0] * width, n))

    def _by_cell(self, values: Floats) -> Floats:
        """Cells x (directions x columns)."""
        scores: Floats = (self._by_direction @ values).reshape(self._members.shape[0], -1)
        return scores

    def residualised(self, values: Floats) -> Floats:
        residuals = product(self.basis, self.basis.T @ values)
        return np.subtract(values, residuals, out=residuals)

    def _between_makers(self, coordinates: Floats) -> Floats:
        return self.residualised(self._layout.pattern.times(coordinates, self.residualised(np.eye(len(self.basis)))))

    @cached_property
    def form(self) -> Floats:
        """K itself, samples x samples."""
        return self.tested @ self.tested.T - self._between_makers(self.diagonal)

    def sums(self, z: Floats) -> HollowSums:
        """Of values that are residualised."""
        rows = self._by_cell(z)
        scores = column_sums(rows)
        return HollowSums(float(np.vdot(scores, scores)), self._layout.pattern.read(z), rows @ rows.T)

    def without(self, sums: HollowSums, along: Floats, directions: Floats, removed: Floats) -> HollowSums:
        """The sums of z - removed directions' z, from those of z and from `along`, which is z z' directions.

        All are linear in z z', which loses a matrix of low rank. That spares a second pass over z.
        """
        half = along - removed @ (directions.T @ along) / 2
        lost = self._by_cell(half) @ self._by_cell(removed).T
        return HollowSums(
            sums.squares - 2 * float(np.vdot(self.tested.T @ half, self.tested.T @ removed)),
            sums.seen - 2 * self._layout.pattern.read(half, removed),
            sums.products - lost - lost.T,
        )

    def dense_sums(self, products: Floats) -> HollowSums:
        """From z z'."""
        seen = self._layout.pattern.read(products, np.eye(len(products)))
        return HollowSums(float(np.vdot(self.tested, products @ self.tested)), seen, products)

    def statistic(self, sums: HollowSums) -> float:
        return float(sums.squares - self.diagonal @ sums.seen)

    def _pairs(self, sums: HollowSums) -> Floats:
        """A of (6): each pair of cells' part in the statistic, less what the fit alone puts there."""
        basis, tested, pattern = self.basis, self.tested, self._layout.pattern
        omega = pattern.unmixed(sums.seen, basis)
        if self._layout.is_dense:
            pairs = self.form * (sums.products - self._between_makers(omega))
            pairs = np.asarray(self._members @ np.asarray(self._members @ pairs).T)
        else:
            spread = pattern.times(omega, basis)
            induced = self._by_cell(basis) @ self._by_cell(spread - basis @ (basis.T @ spread) / 2).T
            pairs = sums.products + induced + induced.T
        np.fill_diagonal(pairs, 0.0)
        # Residuals scatter less than errors: by each cell's leverage, and by the dimensions that K leaves unused.
        sizes = self._members @ np.square(tested).sum(axis=1)
        freedom = 1 - ratio(np.square(self._by_cell(basis)).sum(axis=1), sizes)
        freedom *= (freedom > DEPENDENT**0.5) & (sizes > DEPENDENT)
        total = freedom.sum()
        scale = ratio(
            total**2 - freedom @ freedom, total * (total + 1) - 2 * np.count_nonzero(freedom) - DEPENDENT**0.5
        )
        corrected: Floats = pairs * np.sqrt(ratio(scale, np.outer(freedom, freedom)))
        return corrected

    def p_value(self, sums: HollowSums, expected: float, shift: float) -> float:
        """From the gamma distribution with the cumulants that flipping the cells' signs would give (7)."""
        pairs = self._pairs(sums)
        variance = 2 * float(np.vdot(pairs, pairs))
        if self._is_empty or not variance > DEPENDENT**2 * sums.squares**2:
            return 1.0
        skewness = max(8 * float(np.vdot(pairs @ pairs, pairs)) / variance**1.5, 1e-3)
        z, shape = (self.statistic(sums) - expected) / np.sqrt(variance) - shift, 4 / skewness**2
        return float(gammaincc(shape, max(shape + z * np.sqrt(shape), 0.0)))


def _gaussian_products(basis: Floats) -> Floats:
    """The expected products of z under even Gaussian noise, beyond those of plain residuals, which K annuls.

    The residuals are uniform on a sphere, so these are a series of Gegenbauer polynomials in their correlations.
    """
    maker, df = np.eye(len(basis)) - basis @ basis.T, len(basis) - basis.shape[1]
    if df < 3:
        return 0 * maker
    lengths = np.sqrt(np.maximum(np.diag(maker), 0.0))
    nodes, weights = roots_gegenbauer(NODES, df / 2 - 1)
    z = np.sqrt(df) * nodes * (1 - tuning.KAPPA + tuning.KAPPA / np.maximum(1 - nodes**2, tuning.LEAST_SHARE))
    cosines = np.concatenate([nodes, ratio(maker, np.outer(lengths, lengths) - DEPENDENT).clip(-1, 1).ravel()])
    before, last, total = np.ones(len(cosines)), cosines, np.zeros(maker.size)
    for degree in range(2, 1 + (DEGREE if df < tuning.FEW_UNITS else 3)):
        before, last = last, ((2 * degree + df - 4) * cosines * last - (degree - 1) * before) / (degree + df - 3)
        at_nodes = last[: len(nodes)]
        total += (weights @ (z * at_nodes)) ** 2 / (weights @ at_nodes**2) / weights.sum() * last[len(nodes) :]
    products: Floats = np.outer(lengths, lengths) * total.reshape(maker.shape)
    return products


class PooledTest:
    """Tests what one of the nested models adds to another, with a weight for each added column.

    Noise that the features share drowns the test. So if the null's residuals have `leading` components, a second view
    clips them to the size of independent noise. Leaving them out would take a strong signal with them.
    `shift` is the statistic's mean under the null, in its SDs, that comes from estimating the samples' weights.
    """

    def __init__(
        self, models: Nested, null: int, weights: Floats, layout: Layout, leading: Components, shift: float
    ) -> None:
        self._null, self._units, self._is_dense, self._shift = null, layout.units, layout.is_dense, shift
        basis = models.of(null)
        tested = models.basis[:, basis.shape[1] :][:, : len(weights)] * np.sqrt(weights)
        self._stretch = ratio(1.0, models.freedom(null))[:, None]
        self._hollow = _Hollow(basis, tested, layout)
        self._gap_bias = GapBias(models, null, weights, self._hollow.diagonal[: len(basis)])
        self._leading = np.linalg.qr(self._hollow.residualised(leading.scores))[0]
        self._clipped = self._leading * (1 - np.sqrt(leading.edges))
        self._bias = 0.0
        if layout.is_dense and not layout.units.repeated:
            self._bias = float(np.vdot(self._hollow.form, _gaussian_products(basis)))

    def _studentised(self, fit: NestedFit, used: Flags) -> Floats:
        """z of (4)."""
        rss, inverse_sd = fit.rss(self._null), used * fit.inverse_sd(self._null)
        left: Floats = fit.squares(self._null) * self._stretch
        if self._units.repeated:
            left = self._units.totals(left)
        np.subtract(rss, left, out=left)
        np.maximum(left, np.where(rss > 0, tuning.LEAST_SHARE * rss, 1.0), out=left)
        factors = np.divide(tuning.KAPPA * inverse_sd * rss, left, out=left)
        factors += (1 - tuning.KAPPA) * inverse_sd
        z: Floats = factors[self._units.codes] if self._units.repeated else factors
        z *= fit.residuals(self._null)
        return z

    def _without_leading(self, z: Floats) -> Floats:
        leading = product(self._clipped, self._leading.T @ z)
        return np.subtract(z, leading, out=leading)

    def sums(self, fit: NestedFit, used: Flags) -> PooledSums:
        """Of the features that are `used`."""
        hollow, z, from_gaps = self._hollow, self._studentised(fit, used), 0.0
        if fit.factor is not None and fit.mask is not None:
            # Studentising leaves a little of the null in z, which lopsided gaps would turn into a tested direction.
            z -= product(hollow.basis, fit.factor.solve(hollow.basis.T @ z)) * fit.mask
            from_gaps = self._gap_bias.of(fit, z)
        elif not self._is_dense:
            z = hollow.residualised(z)
        if self._is_dense:
            return PooledSums(float(used.sum()), from_gaps, (), z @ z.T)
        return PooledSums(float(used.sum()), from_gaps, (hollow.sums(z),), z @ (z.T @ self._leading))

    def _views(self, sums: PooledSums) -> Iterable[HollowSums]:
        if not self._is_dense:
            (plain,) = sums.hollow
            if not self._leading.size:
                return [plain]
            return [plain, self._hollow.without(plain, sums.products, self._leading, self._clipped)]
        views = [self._hollow.residualised(self._hollow.residualised(sums.products).T)]
        if self._leading.size:
            views.append(self._without_leading(self._without_leading(views[0]).T))
        return map(self._hollow.dense_sums, views)

    def p_values(self, sums: PooledSums) -> list[float]:
        """One for each view."""
        # Clipping leaves an unknown share of what the gaps do to the statistic, so that view takes the worse end.
        views = zip(self._views(sums), (sums.from_gaps, max(sums.from_gaps, 0.0)), strict=False)
        bias = self._bias * sums.features
        return [self._hollow.p_value(view, from_gaps + bias, self._shift) for view, from_gaps in views]
