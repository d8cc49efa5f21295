"""Values that a limit cuts off on one side, cut off alike on the other, so that their mean ignores their variance.

This is Powell's (1986) symmetric censoring. It needs a median that was measured.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from agesift.stats._arrays import Flags, Floats, ratio
from agesift.waves import _tuning as tuning

# For the rounding in a sum of weights.
SLACK = 1e-9


@dataclass(frozen=True)
class Censored:
    """Some features' `values`, which of them are under a limit or over one, and the samples' relative `sds`.

    Quantiles weigh a sample by one over its SD. Chance would put a plain median to one side of all the quiet samples.
    """

    values: Floats
    low: Flags
    high: Flags
    sds: Floats

    @cached_property
    def _known(self) -> Flags:
        known: Flags = self.low | ~np.isnan(self.values)
        return known

    @cached_property
    def cut(self) -> Floats:
        """The share of each feature that is beyond its limit, on the side with more."""
        weights = 1 / self.sds
        return ratio(np.maximum(weights @ self.low, weights @ self.high), weights @ self._known)

    @property
    def can_balance(self) -> Flags:
        """Whether a feature has a limit, and enough values that neither cut would reach."""
        found: Flags = (self.cut > 0) & ((1 - 2 * self.cut) * self._known.sum(axis=0) >= tuning.UNITS_PER_DF - SLACK)
        return found

    @property
    def is_past_balancing(self) -> Flags:
        found: Flags = (self.cut > 0) & ~self.can_balance
        return found

    def only(self, rows: Flags) -> "Censored":
        return Censored(self.values[rows], self.low[rows], self.high[rows], self.sds[rows])

    def at_limits(self) -> Floats:
        """With the values beyond a limit at the nearest that was measured. What was filled in may lie anywhere."""
        measured = np.where(self.low | self.high, np.nan, self.values)
        measured = np.where(np.isnan(measured).all(axis=0), self.values, measured)
        nearest = [np.fmin.reduce(measured), np.fmax.reduce(measured)]
        values: Floats = np.select([self.low, self.high], nearest, self.values)
        return values

    def measured_range(self) -> tuple[float, float]:
        """Over all features; infinite on a side without a limit."""
        measured = self.values[~(self.low | self.high | np.isnan(self.values))]
        return (
            float(measured.min(initial=np.inf)) if self.low.any() else -np.inf,
            float(measured.max(initial=-np.inf)) if self.high.any() else np.inf,
        )

    def is_near(self, bounds: tuple[float, float], reach: float) -> Flags:
        """Whether a feature has no limit of its own, but its level is within `reach` of one of the `bounds`.

        A mean that is weighted for precision is independent of any difference. The extreme values are not.
        """
        weights = self.sds**-2
        levels = ratio(weights @ np.nan_to_num(self.values), weights @ ~np.isnan(self.values))
        found: Flags = (self.cut == 0) & (np.minimum(levels - bounds[0], bounds[1] - levels) < reach)
        return found

    def usual_step(self) -> float:
        """From a feature's values at its limit to the nearest that was measured; 0 if gaps stand for them all."""
        steps = np.fmax.reduce(np.abs(self.at_limits() - self.values))
        return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0

    def balanced(self) -> Floats:
        """The features that it cannot balance stay as they are."""
        own, values = self.can_balance, self.values.copy()
        extended = np.where(self.low, -np.inf, np.where(self.high, np.inf, values))[:, own]
        order = np.argsort(extended, axis=0, kind="stable")
        ordered = np.take_along_axis(extended, order, axis=0)
        shares = np.cumsum(~np.isnan(ordered) / self.sds[order], axis=0)
        shares /= shares[-1]
        cut, half = self.cut[own] + SLACK / 2, np.full(own.sum(), 0.5)
        ranks = (shares < np.array([cut, half - SLACK / 2, half + SLACK / 2, 1 - cut])[:, None]).sum(axis=1)
        lowest, below, above, highest = np.take_along_axis(ordered, ranks, axis=0)
        median = (below + above) / 2
        reach = np.minimum(median - lowest, highest - median)
        # A score of a few steps may have no room at all between the cuts.
        values[:, own] = np.where(reach > 0, extended.clip(median - reach, median + reach), values[:, own])
        return values

    def is_lifted(self, level: float, furthest: float, *, fills_are_far: bool = False) -> Flags:
        """Whether a feature is past balancing, and leaves its limit as the SDs alone could make it.

        They could not if it does so too often, at this `level`, or by a root mean square of more than `furthest`.
        That is measured from the limit, or if `fills_are_far` from the nearest value that was measured.
        """
        found, sds = self.is_past_balancing, self.sds
        is_floor = (self.low.sum(axis=0) >= self.high.sum(axis=0))[found]
        values, known = self.values[:, found] * np.where(is_floor, 1, -1), self._known[:, found]
        is_out = known & ~np.where(is_floor, self.low[:, found], self.high[:, found])
        excess = values - np.fmin.reduce(values)
        halves = 1.0 * np.array([sds <= sds.mean(), sds > sds.mean()])
        quiet, noisy = ratio(halves @ np.nan_to_num(excess), halves @ ~np.isnan(excess))
        p_often = _p_of_detections(halves @ is_out, halves @ known, ratio(halves @ sds, halves.sum(axis=1)))
        over = np.where(is_out, excess, np.nan)
        if fills_are_far:
            over -= np.fmin.reduce(over)
        is_near = np.nansum(np.square(over), axis=0) <= furthest**2 * is_out.sum(axis=0)
        found[found] = (noisy >= quiet) & is_near & (p_often > level)
        return found


def _p_of_detections(detected: Floats, counts: Floats, sds: Floats) -> Floats:
    """Of so many in the second of two groups, for Gaussian values with these `sds` and one mean."""
    shares, weights = (detected + 0.5) / (counts + 1), sds * [-1, 1]
    probits = ndtri(shares)
    variances = shares * (1 - shares) / (counts + 1) * 2 * np.pi * np.exp(probits**2)
    p: Floats = ndtr(-(weights @ probits) / np.sqrt(weights**2 @ variances))
    return p


def shown_share(cuts: Floats) -> Floats:
    """Of a small change in the log SD of Gaussian values, if such shares of them are tied at a limit."""
    cuts = np.maximum(cuts, SLACK)
    distance = -ndtri(cuts)
    density = np.exp(-(distance**2) / 2) / np.sqrt(2 * np.pi)
    lift = density - distance * cuts
    variance = 1 - cuts + distance**2 * cuts - distance * density - lift**2
    share: Floats = 1 - distance * cuts * (distance + lift) / variance
    return share
