"""How much: the share of the change with age that lines miss, and the share of each feature that age explains."""

from dataclasses import dataclass

import numpy as np

from agesift._level import LEVEL
from agesift.parallel._chunks import Additive
from agesift.stats._arrays import Floats, ratio
from agesift.waves._claim import Claim
from agesift.waves._designs import CURVE, FLAT, LINES, RICH, TREND
from agesift.waves._model import Chunk, Model
from agesift.waves._squares import Squares, SquareSums


@dataclass(frozen=True)
class Share:
    """With its 95% interval. NaN without any change, or in a design that can show no shape."""

    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan


@dataclass(frozen=True)
class ShareSums(Additive):
    """`deflated` is what the first two totals lose where the part that the spline misses counts as noise."""

    squares: SquareSums
    plain: Floats
    deflated: Floats


class Shares:
    """The fitted curves are split, with all samples counting equally, into a line, bends, and finer bends (18)."""

    def __init__(self, model: Model) -> None:
        model = model.unweighted()
        self._roots, self._models = model.scales[:, None], model.models
        parts = [model.models.between(*pair) for pair in ((FLAT, TREND), (LINES, CURVE), (CURVE, RICH))]
        line, bends, finer = np.repeat(np.eye(3), [part.shape[1] for part in parts], axis=1)
        # What even the rich spline misses of a sharp step is up to half of what its finer knots have gained.
        self._missed = missed = finer / 2
        totals = [bends + finer, line + bends + finer, bends + finer + missed, line + bends + finer + missed]
        self._totals = np.array(totals[:2])
        self._squares, self._tested = Squares(model, np.hstack(parts).T, np.array(totals)), line + bends

    def of(self, chunk: Chunk) -> tuple[Floats, ShareSums]:
        """The share of each feature's variance, beyond the covariates, that its spline explains; and the sums."""
        fit = self._models.fit(chunk.values.shifted * self._roots, chunk.values.mask)
        squares, sums = self._squares.of(fit, chunk.usable)
        own = self._totals @ np.nan_to_num(squares)
        misfit = ratio(np.fmax(self._missed @ squares, 0.0), chunk.fit.df(RICH))
        signal = np.maximum(self._tested @ squares, 0.0)
        return signal / (signal + len(self._models.basis)), ShareSums(sums, own.sum(axis=1), own @ misfit)

    def nonlinear(self, sums: ShareSums, claim: Claim) -> Share:
        """The interval reaches 0 unless the verdict is nonlinear, since a rival may account for all of it."""
        totals = self._squares.totals(sums.squares)
        if totals is None or not claim.p_age <= LEVEL or np.isnan(claim.p_nonlinear):
            return Share()
        estimate = float(ratio(*totals.estimates[:2]))
        low, high = totals.interval(0, 1)
        shift = float(ratio(*(sums.plain + sums.deflated)) - ratio(*sums.plain))
        low, high = low + min(shift, 0.0), max(high, totals.interval(2, 3)[1], high - estimate) + max(shift, 0.0)
        return Share(*np.clip([estimate, low if claim.p_nonlinear <= LEVEL else 0.0, high], 0.0, 1.0).tolist())
