"""The level of every test, interval and false discovery rate."""

from statistics import NormalDist

LEVEL = 0.05
# So many standard errors are beyond chance at that level, on either side.
CRITICAL_Z = NormalDist().inv_cdf(1 - LEVEL / 2)
