"""From values to curves, and from curves to clusters."""

from dataclasses import dataclass

import numpy as np

from agesift.clusters import _fuzzy as fuzzy
from agesift.clusters._linkage import complete_linkage, principal_coordinates
from agesift.smoothing._smoother import Smoother
from agesift.stats._arrays import Floats, Indices, Mask, column_squares, ratio
from agesift.stats._linear import ROUNDING

METHODS = ("hierarchical", "fuzzy")
SCALES = ("features", "curves", "none")
# A feature is clustered only if its values reach past these quantiles of the ages.
SPANNED = (0.1, 0.9)
FEWEST_GRID_POINTS = 3


def centred_curves(smoother: Smoother, values: Floats, mask: Mask, *, in_sds: bool = True) -> Floats:
    """Points x features: each curve's distance from the feature's mean, NaN if the feature does not vary."""
    adjusted = smoother.adjusted(values, mask)
    sizes = np.full(values.shape[1], len(values)) if mask is None else mask.sum(axis=0)
    means = ratio(adjusted.sum(axis=0), sizes)
    spread = column_squares(adjusted) - sizes * means**2
    sds = np.sqrt(ratio(np.where(spread > ROUNDING * column_squares(values), spread, np.nan), sizes - 1))
    curves = smoother.smooth(adjusted, mask)[0]
    curves -= means
    curves *= np.where(sds > 0, ratio(1.0, sds) if in_sds else 1.0, np.nan)
    return curves


@dataclass(frozen=True)
class Grouping:
    """`labels` numbers the clusters from 1, largest first; 0 is a feature without a usable curve.

    `curves` is `grid` x features as they were clustered, `centroids` grid x clusters, and `memberships` features x
    clusters.
    """

    grid: Floats
    curves: Floats
    labels: Indices
    centroids: Floats
    memberships: Floats | None
    fuzzifier: float | None

    @property
    def sizes(self) -> Indices:
        return np.bincount(self.labels)[1:]


@dataclass(frozen=True)
class Clustering:
    k: int
    method: str
    scale: str
    fuzzifier: float | None

    def group(
        self, grid: Floats, curves: Floats, age: Floats, rng: np.random.Generator, starts: int = 1
    ) -> Grouping | None:
        """Clusters on the ages that all usable curves share. None if there are too few curves, or too few ages."""
        low, high = np.quantile(age, SPANNED)
        known = ~np.isnan(curves)
        usable = known[(low <= grid) & (grid <= high)].all(axis=0) & known.any(axis=0)
        shared = known[:, usable].all(axis=1)
        if usable.sum() < self.k or shared.sum() < FEWEST_GRID_POINTS:
            return None
        curves = np.where(usable, curves[shared], np.nan)
        if self.scale == "curves":
            curves = ratio(curves - curves.mean(axis=0), curves.std(axis=0, ddof=1))
        points = curves.T[usable]

        fuzzifier = None
        memberships: Floats
        if self.method == "hierarchical":
            memberships = np.eye(self.k)[complete_linkage(points, self.k)]
        else:
            fuzzifier = self.fuzzifier or fuzzy.usual_fuzzifier(*points.shape)
            reduced = principal_coordinates(points)
            reduced /= reduced.std() or 1.0
            runs = (
                fuzzy.c_means(reduced, fuzzy.spread_centres(reduced, self.k, rng), fuzzifier) for _ in range(starts)
            )
            memberships = min(runs, key=lambda run: run[1])[0].T
        nearest = memberships.argmax(axis=1)
        sizes = np.bincount(nearest, minlength=self.k)
        order = np.argsort(-sizes, kind="stable")
        labels = np.zeros(len(usable), dtype=np.intp)
        labels[usable] = 1 + np.argsort(order)[nearest]
        weights = memberships[:, order[: np.count_nonzero(sizes)]] ** (fuzzifier or 1)
        shares = np.full((len(usable), self.k), np.nan)
        shares[usable] = memberships[:, order]
        centroids = points.T @ weights / weights.sum(axis=0)
        return Grouping(grid[shared], curves, labels, centroids, shares if fuzzifier else None, fuzzifier)


def agreement(labels: Indices, others: Indices) -> tuple[Floats, Floats]:
    """Each cluster's Jaccard index with its best match among the others, and whether each feature is in that match.

    Features that either clustering left out are NaN, and do not count.
    """
    both = (labels > 0) & (others > 0)
    shared = np.zeros((labels.max() + 1, others.max() + 1))
    np.add.at(shared, (labels[both], others[both]), 1)
    jaccard = ratio(shared, shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared)
    return jaccard.max(axis=1)[1:], np.where(both, jaccard.argmax(axis=1)[labels] == others, np.nan)
