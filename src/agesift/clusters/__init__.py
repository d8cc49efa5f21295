"""Clusters of smoothed trajectories, and whether noise would have given them too."""

from agesift.clusters.analysis import cluster_trajectories
from agesift.clusters.result import ClustersResult

__all__ = ["ClustersResult", "cluster_trajectories"]
