"""What a twin shows of a test's p-values: how often each is really reached without any signal."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betainc

from agesift.stats._arrays import Floats, ratio
from agesift.stats._linear import DEPENDENT
from agesift.waves import _tuning as tuning

# The twin's p-values are followed down to this rank or this tail, at this many points.
LAST_RANK, LEAST_TAIL, RANKS = 50, 1e-8, 12
# Here one feature among thousands makes a claim alone.
FAR_TAIL = 1e-4
TINY = float(np.finfo(float).tiny)


def beta_tail(explained: Floats, rank: Floats, df: Floats) -> Floats:
    """The F test's p-value, from the share of the null's sum of squares that was explained."""
    testable = (rank > 0) & (df > 0)
    p = np.full(len(explained), np.nan)
    p[testable] = betainc(df[testable] / 2, rank[testable] / 2, 1 - explained[testable].clip(0, 1))
    return p


@dataclass(frozen=True)
class Calibration:
    """The logarithms of some nominal p-values, and of the true ones."""

    nominal: Floats
    true: Floats

    @classmethod
    def of(cls, statistics: Floats, probabilities: Floats) -> Self:
        """From the arguments of `beta_tail` for features without signal, each of which stands for a probability.

        Where their far tail is longer than the nominal one, it is lengthened as much again, up to a margin.
        """
        # The leading term of the p-value's logarithm, which is far quicker.
        order = np.argsort(statistics[2] * np.log(1 - statistics[0] + DEPENDENT))
        tails = np.cumsum(probabilities[order]) / probabilities.sum()
        least = max(tails[LAST_RANK], LEAST_TAIL)
        places = np.unique(np.searchsorted(tails, np.geomspace(least, tails[-1] / 2, RANKS)))
        nominal = np.maximum.accumulate(np.nan_to_num(beta_tail(*statistics[:, order[places]]), nan=1.0))
        nominal = np.maximum(nominal, TINY)
        true = tails[places]
        margins = np.where(true < FAR_TAIL, np.clip(true / nominal, 1, tuning.TAIL_MARGIN), 1.0)
        true = np.maximum.accumulate(margins * true)
        return cls(np.log(np.append(nominal, 1)), np.log(np.append(true, 1)))

    def raised(self, p: Floats) -> Floats:
        """The share of the twin's p-values that are as small, if that is more. Past them it goes on as a power law."""
        nominal, true, logs = self.nominal, self.true, np.log(np.maximum(p, TINY))
        slope = min(float(ratio(true[2] - true[0], nominal[2] - nominal[0])), 1.0)
        twin: Floats = np.exp(np.interp(logs, nominal, true) + slope * np.minimum(logs - nominal[0], 0))
        return np.maximum(p, twin)
