"""One test, over all features, of whether added regressors explain anything beyond a null design.

The null is fitted inside each block of subjects, so under it the scores of different blocks are independent
with mean zero. The statistic adds up products of scores from different blocks, each divided by a variance
that comes from yet other blocks. So it has mean zero under any variance trend, skew or correlation between
features: no bias is left to add up over thousands of them. Sign flips give its null distribution.
"""

from abc import ABC, abstractmethod
from itertools import combinations, combinations_with_replacement

import numpy as np

from agesift.stats._arrays import Floats, Indices, Mask, ratio, row_products
from agesift.stats._linear import Fit, Projector, spanning_columns
from agesift.stats._subjects import Subjects
from agesift.waves.kernels._blocks import deal, padded_rows

# Blocks form four folds. A product between two folds takes its variance from the other two.
FOLDS = 4
# A feature that is almost constant in those two folds must not drown out all other features.
# The floor is the one place where a variance sees the scores it divides, so it is lower where df are few.
VARIANCE_FLOOR, FLOOR_IN_FULL_FROM_DF = 0.02, 14
# Set by simulation on lognormal noise with one feature or one dominant factor.
SKEW_GUARD, MOST_SKEWNESS = 2.0, 1.5
# Five blocks have only 16 patterns of signs, so no p-value could reach 0.05.
FEWEST_FLIPPED_UNITS = 6
MOST_SAMPLES_FLIPPED_SINGLY = 250
USUAL_BLOCKS, MOST_BLOCKS = 16, 32


class _Deal:
    """One way to deal the samples into blocks, with the null projected out of the added columns in each."""

    def __init__(self, null: Floats, added: Floats, blocks: Indices, n_blocks: int) -> None:
        self.rows = padded_rows(blocks, n_blocks)
        self._padding = self.rows < 0
        basis = spanning_columns(self.gather(null))
        basis[self._padding] = 0.0
        self.projector = Projector(basis)
        residual = self.projector.fit(self.gather(added)).residuals()
        tested = spanning_columns(residual.reshape(-1, added.shape[1]))
        self.tested = tested.reshape(*self.rows.shape, tested.shape[1])

    def gather(self, values: Floats) -> Floats:
        blocked = values[self.rows]
        blocked[self._padding] = 0.0
        return blocked

    def split(self, values: Floats, mask: Mask) -> tuple[Floats, Mask]:
        return self.gather(values), None if mask is None else self.gather(mask)

    def scatter(self, block_by_block: Floats) -> Floats:
        """A matrix over padded blocks, back in the samples' order."""
        flat = self.rows.ravel()
        places = np.argsort(flat)[np.count_nonzero(flat < 0) :]
        return block_by_block.reshape(len(flat), len(flat))[np.ix_(places, places)]


def _precisions(fit: Fit, pairs: list[tuple[int, int]], used: Floats) -> Floats:
    """For each pair of folds, each used feature's inverse variance from the blocks outside them."""
    outside = (np.arange(len(fit.df)) % FOLDS != np.array(pairs)[:, :, None]).all(axis=1).astype(float)
    df, rss, total = outside @ fit.df, outside @ fit.rss, fit.rss.sum(axis=0)
    floor = VARIANCE_FLOOR * np.minimum(df / FLOOR_IN_FULL_FROM_DF, 1.0) ** 2 * ratio(total, fit.df.sum(axis=0))
    return ratio(df * used * (rss > 0), np.maximum(rss, floor * df))


class FlipTest(ABC):
    """`products` of each chunk add up to a matrix over the flipped units, which `p_value` judges."""

    scheme: str
    # How many units carry any information. With u of them, no p-value can be below 2^(1 - u).
    n_units: int
    _n_subjects: int

    @abstractmethod
    def products(self, values: Floats, mask: Mask, used: Floats) -> Floats:
        """The contribution of the features where `used` is 1."""

    def _flippable(self, products: Floats, measured_share: float) -> Floats:
        """The products, scaled so that flipping them gives the statistic's spread."""
        return products

    def p_value(
        self, products: Floats, measured_share: float, skewness: float, n_draws: int, rng: np.random.Generator
    ) -> float:
        """`skewness` is `noise.shared_skewness`. Flips assume symmetry where few features decide the result."""
        guard = 1 + SKEW_GUARD * min(skewness, MOST_SKEWNESS) / np.sqrt(self._n_subjects)
        signs = 2.0 * rng.integers(0, 2, (n_draws, len(products)), dtype=np.int8) - 1.0
        draws = guard * row_products(signs @ self._flippable(products, measured_share), signs)
        hits = np.count_nonzero(draws >= products.sum() - 1e-9 * np.abs(products).sum())
        return float((1 + hits) / (1 + n_draws))


class BlockFlips(FlipTest):
    """Flips whole blocks: exact for symmetric errors, however a subject's samples are correlated."""

    scheme = "block flips"

    def __init__(self, null: Floats, added: Floats, blocks: Indices, n_blocks: int, subjects: Subjects) -> None:
        self._n_subjects = subjects.count
        self._deal = _Deal(null, added, blocks[subjects.codes], n_blocks)
        self.n_units = int(np.count_nonzero((self._deal.tested**2).sum(axis=(1, 2)) > 1e-8))

    def products(self, values: Floats, mask: Mask, used: Floats) -> Floats:
        fit, scores = self._deal.projector.score(*self._deal.split(values, mask), self._deal.tested)
        folds = [np.ascontiguousarray(scores[fold::FOLDS]) for fold in range(FOLDS)]
        size = scores[0].size
        products = np.zeros((len(scores), len(scores)))
        pairs = list(combinations_with_replacement(range(FOLDS), 2))
        for (first, second), precision in zip(pairs, _precisions(fit, pairs, used), strict=True):
            weighted = folds[first] * precision
            between = weighted.reshape(-1, size) @ folds[second].reshape(-1, size).T
            products[first::FOLDS, second::FOLDS] = np.triu(between, 1) if first == second else between
        return products


class SampleFlips(FlipTest):
    """For cohorts too small to have many blocks: averages over deals into four, and flips single samples.

    The average wins back the pairs of samples that one deal wastes. Residuals within a block are not
    independent, so flips understate the spread by factors that follow from the design.
    """

    scheme = "sample flips"

    def __init__(self, null: Floats, added: Floats, deals: list[Indices]) -> None:
        self._n_subjects = len(null)
        self._deals = [_Deal(null, added, blocks, FOLDS) for blocks in deals]
        between = 1.0 - np.eye(FOLDS)[:, None, :, None]
        self._kernels = [between * np.einsum("gia,hka->gihk", d.tested, d.tested) for d in self._deals]
        kernels = np.stack([d.scatter(kernel) for d, kernel in zip(self._deals, self._kernels, strict=True)])
        self.n_units = int(np.count_nonzero(np.abs(kernels).sum(axis=(0, 1)) > 1e-8))
        makers = np.stack([self._residual_maker(d) for d in self._deals])
        self._leverage = 1.0 - np.trace(makers.mean(axis=0)) / len(null)
        # For unit noise: each pair's share of the statistic's variance, over what flipping would credit to it.
        weighted = kernels[:, None] * np.einsum("rij,sij->rsi", makers, makers)[..., None]
        credited = np.einsum("rsik,rski->ik", weighted, weighted.swapaxes(0, 1))
        self._pair_scale = np.sqrt(ratio(kernels.sum(axis=0) ** 2, np.where(credited > 1e-20, credited, 0.0)))

    @staticmethod
    def _residual_maker(deal: _Deal) -> Floats:
        basis = deal.projector.basis
        hat = deal.scatter(np.einsum("gh,gik->gihk", np.eye(FOLDS), basis @ basis.swapaxes(1, 2)))
        return np.eye(len(hat)) - hat

    def products(self, values: Floats, mask: Mask, used: Floats) -> Floats:
        pairs = list(combinations(range(FOLDS), 2))
        total = np.zeros((len(values), len(values)))
        for one_deal, kernel in zip(self._deals, self._kernels, strict=True):
            fit = one_deal.projector.fit(*one_deal.split(values, mask))
            residuals, gram = fit.residuals(), np.zeros_like(kernel)
            for (first, second), precision in zip(pairs, _precisions(fit, pairs, used), strict=True):
                gram[first, :, second] = (residuals[first] * precision) @ residuals[second].T
            total += one_deal.scatter(gram * kernel)
        return total

    def _flippable(self, products: Floats, measured_share: float) -> Floats:
        # Gaps leave fewer samples in a block, each with more leverage.
        with_gaps = max(1 - self._leverage / measured_share, (1 - self._leverage) / 2)
        flippable: Floats = products * self._pair_scale * (1 - self._leverage) / with_gaps
        return flippable


def flips_single_samples(subjects: Subjects) -> bool:
    return subjects.count <= MOST_SAMPLES_FLIPPED_SINGLY and not subjects.repeated


def flip_test(
    null: Floats, added: Floats, subjects: Subjects, x: Floats, strata: Indices, rng: np.random.Generator
) -> FlipTest:
    """The scheme that suits the design. Both designs are orthonormal; blocks are to span `x`."""
    # Replicates at one x tell a block nothing more of the curve.
    n_samples, rank = len(np.unique(subjects.codes + 1j * x)), null.shape[1]
    x, strata = subjects.totals(x) / subjects.sizes, strata[subjects.first_samples]
    if flips_single_samples(subjects):
        n_deals = int(np.clip(400 // n_samples, 3, 8))
        return SampleFlips(null, added, [deal(x, strata, FOLDS, rng) for _ in range(n_deals)])
    roomy, tight = n_samples // (5 * rank), n_samples // (min(rank, 6) + 3)
    n_blocks = max(min(max(roomy, USUAL_BLOCKS), MOST_BLOCKS, tight, subjects.count), FOLDS)
    return BlockFlips(null, added, deal(x, strata, n_blocks, rng), n_blocks, subjects)
