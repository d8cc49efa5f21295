"""Detection limits in a pilot cohort. An effect acts on the true values, and the assay then cuts them off."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from agesift._level import LEVEL
from agesift.stats._arrays import Flags, Floats, Mask, ratio
from agesift.stats._linear import DEPENDENT, Projector, orthonormal
from agesift.waves.rivals._values import piled_at_limits

# Rounds of fitting, and of drawing the cut values afresh (stochastic EM).
ROUNDS = 60


@dataclass(frozen=True)
class Limits:
    """Each feature's floor and ceiling, which are infinite where it has none; and the share of its values there."""

    floors: Floats
    ceilings: Floats
    shares: Floats

    @classmethod
    def of(cls, values: Floats, mask: Mask) -> Self:
        measured = values if mask is None else np.where(mask, values, np.nan)
        low, high = np.fmin.reduce(measured), np.fmax.reduce(measured)
        at_floor, at_ceiling = piled_at_limits(measured) & (low < high)
        floors, ceilings = np.where(at_floor, low, -np.inf), np.where(at_ceiling, high, np.inf)
        counts = ((measured == floors) | (measured == ceilings)).sum(axis=0)
        return cls(floors, ceilings, ratio(counts, (~np.isnan(measured)).sum(axis=0)))

    @property
    def limited(self) -> Flags:
        return self.shares > 0

    @property
    def inflation(self) -> Floats:
        """Of the variance of a slope of lifted values: for what the limit hides, and as much again for the draw."""
        shares = self.shares.clip(DEPENDENT, 1 - LEVEL)
        z = ndtri(shares)
        density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        information = 1 - shares + z * density + density**2 / shares
        return np.where(self.limited, 2 / information - 1, 1.0)

    def lifted(self, values: Floats, mask: Mask, design: Floats, rng: np.random.Generator) -> Floats:
        """With each cut value drawn from beyond its limit, for Gaussian noise about the design."""
        if not (limited := self.limited).any():
            return values
        given, mask = values[:, limited], None if mask is None else mask[:, limited]
        sides = 1.0 * (given == self.floors[limited]) - (given == self.ceilings[limited])
        if mask is not None:
            sides *= mask
        projector, latent = Projector(orthonormal(design)), given
        for _ in range(ROUNDS):
            fit = projector.fit(latent, mask)
            means, sds = fit.basis @ fit.coefficients, np.sqrt(ratio(fit.rss, fit.df))
            beyond = ndtr(sides * ratio(given - means, sds))
            drawn = means + sides * sds * ndtri(np.maximum(beyond * rng.random(given.shape), DEPENDENT))
            latent = np.where(sides * (given - drawn) > 0, drawn, given)
        values = values.copy()
        values[:, limited] = latent
        return values

    def applied(self, values: Floats) -> Floats:
        return np.clip(values, self.floors, self.ceilings)
