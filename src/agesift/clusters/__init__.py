"""Clusters of smoothed trajectories, and whether noise would have given them too."""
