"""The result of `cluster_trajectories`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from agesift._level import LEVEL
from agesift._result import Result, plotting
from agesift._wording import format_p, listing
from agesift.clusters._grouping import Clustering, Grouping
from agesift.smoothing._smoother import Smoothing
from agesift.stats._arrays import Indices

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Hennig (2007): under this mean Jaccard index, a cluster has dissolved.
DISSOLVED = 0.5


@dataclass(frozen=True)
class Shapes:
    """Grid x clusters: the centroids, and the range that holds the middle 80% of the members' curves."""

    centroids: pd.DataFrame
    low: pd.DataFrame
    high: pd.DataFrame
    sizes: Indices

    @classmethod
    def of(cls, grouping: Grouping) -> "Shapes":
        numbers = pd.RangeIndex(1, len(grouping.sizes) + 1, name="cluster")
        ranges = [np.quantile(grouping.curves[:, grouping.labels == number], [0.1, 0.9], axis=1) for number in numbers]
        centroids, low, high = (
            pd.DataFrame(values, pd.Index(grouping.grid, name="age"), numbers)
            for values in (grouping.centroids, *np.stack(ranges, axis=-1))
        )
        return cls(centroids, low, high, grouping.sizes)


@dataclass(frozen=True, repr=False, eq=False)
class ClustersResult(Result):
    """Clusters of trajectories, beside those of noise. docs/curves.md describes every column.

    Attributes
    ----------
    p_structure : float
        Against no change with age; NaN without resamples. It is the largest of the next three.
    p_shuffle, p_flips : float
        The curves' strength among shuffled ages, and among sign flips, which keep uneven variance.
    p_means : float
        `p_age` of `find_waves`, which reacts only to the features' means.
    clusters : DataFrame
        Each cluster's size, family-wise p-value, strength and stability.
    features : DataFrame
        Each feature's cluster, stability and any fuzzy memberships, in input order.
    n_bootstraps : int
        The resamples of subjects that could be clustered.
    """

    REPORT = "clusters"

    p_structure: float
    p_shuffle: float
    p_flips: float
    p_means: float
    clusters: pd.DataFrame
    features: pd.DataFrame
    shapes: Shapes
    noise_shapes: Shapes | None
    smoothing: Smoothing
    clustering: Clustering
    n_resamples: int
    n_bootstraps: int
    confounding: list[str]

    @property
    def labels(self) -> "pd.Series[int]":
        """Each feature's cluster, numbered from 1 by size; 0 if it was left out."""
        return self.features.set_index("feature")["cluster"]

    @property
    def centroids(self) -> pd.DataFrame:
        """Grid x clusters."""
        return self.shapes.centroids

    @property
    def noise_centroids(self) -> pd.DataFrame:
        """The same from one shuffle of the ages."""
        return self.noise_shapes.centroids if self.noise_shapes else self.centroids.iloc[:0, :0]

    @property
    def supported(self) -> list[int]:
        """The clusters that are stronger than noise."""
        return list(self.clusters["cluster"][self.clusters["p"] <= LEVEL])

    @property
    def sentence(self) -> str:
        if not self.n_resamples:
            return "The clusters were not tested, and noise gives clusters too."
        p, count = format_p(self.p_structure), len(self.clusters)
        if self.p_structure > LEVEL:
            return f"No evidence that the curves hold more than smoothed noise ({p}). Do not interpret the clusters."
        if not self.supported:
            return (
                f"The curves hold more than noise ({p}), but no cluster is shown to be stronger than noise on its own."
            )
        return (
            f"The curves hold more than noise ({p}), and {len(self.supported)} of the {count} clusters "
            f"{'is' if len(self.supported) == 1 else 'are'} stronger than noise: {listing(self.supported, 12)}. That "
            "shows change with age, not that the bends in a centroid are real or that the clusters are distinct."
        )

    @property
    def cautions(self) -> list[str]:
        clusters = self.clusters
        dissolved = clusters["cluster"][(clusters["p"] <= LEVEL) & (clusters["stability"] < DISSOLVED)]
        unstable = (
            f"Stronger than noise, but not stable: cluster {listing(dissolved, 12)}. With the subjects resampled, "
            "their members are grouped differently, so do not rely on the lists."
        )
        return [unstable] * bool(len(dissolved)) + self.confounding

    @plotting()
    def plot_centroids(self, ax: "Axes | None" = None) -> "Axes":
        """All centroids, over those from shuffled ages."""
        return self._plot("centroids", ax)

    @plotting(cluster=("int, default 1", "Its number."))
    def plot_cluster(self, cluster: int = 1, ax: "Axes | None" = None) -> "Axes":
        """One centroid, with the spread of its members' curves."""
        return self._plot("cluster", ax, cluster)
