"""Cohorts under a null model, made by moving whole subjects' residuals, and p-values from curves drawn on them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from agesift.parallel._chunks import Runner
from agesift.stats._arrays import Floats, Indices, Mask, ratio
from agesift.stats._linear import Projector, orthonormal
from agesift.stats._subjects import Subjects

# Bounds the statistics that wait in memory for the last chunk of features.
MOST_PENDING_CELLS = 10_000_000
LARGEST_BATCH = 100

Move = Literal["shuffle", "flip"]
# From a chunk's values, its mask and some draws: each resample's statistics x features.
OnDraws = Callable[[Floats, Mask, Sequence[Indices]], Iterator[Floats]]


class Resampler:
    """Moves the residuals of a null design. Resample number k depends on the seed and k alone.

    A shuffle returns the residuals only, with their gaps, for statistics that ignore the design's effects. A flip
    keeps each feature's fit, its residual sum of squares and its gaps, all under the weights `scales` squared.
    """

    def __init__(self, design: Floats, subjects: Subjects, move: Move, seed: int, scales: Floats | None = None) -> None:
        self._scales = np.ones((len(design), 1)) if scales is None else scales[:, None]
        self._projector = Projector(orthonormal(design * self._scales))
        self._subjects, self._move, self._seed = subjects, move, seed

    def _draw(self, number: int) -> Indices:
        rng = np.random.default_rng([self._seed, self._move == "flip", number])
        if self._move == "shuffle":
            return self._subjects.shuffled(rng)
        return rng.choice([-1, 1], self._subjects.count).astype(np.int8)[self._subjects.codes]

    def _resamples(self, values: Floats, mask: Mask, draws: Sequence[Indices]) -> Iterator[tuple[Floats, Mask]]:
        fit = self._projector.fit(values * self._scales, mask)
        residuals = fit.residuals()
        # What a perfect fit leaves is rounding error, which must not pass for data.
        residuals[:, fit.rss == 0] = 0.0
        fitted = values - residuals / self._scales
        for draw in draws:
            if self._move == "shuffle":
                yield residuals[draw], None if mask is None else mask[draw]
                continue
            flipped = self._projector.fit(residuals * draw.astype(float)[:, None], mask, fit.gram)
            resample = flipped.residuals()
            resample *= np.sqrt(ratio(fit.rss, flipped.rss))
            resample *= 1 / self._scales
            resample += fitted
            yield resample, mask

    def first(self, values: Floats, mask: Mask) -> tuple[Floats, Mask]:
        """Resample number 0."""
        return next(self._resamples(values, mask, [self._draw(0)]))

    def on_resamples(self, per_feature: Callable[[Iterator[tuple[Floats, Mask]]], Iterator[Floats]]) -> OnDraws:
        return lambda values, mask, draws: per_feature(self._resamples(values, mask, draws))

    def run(
        self,
        count: int,
        runner: Runner,
        load: Callable[[slice], tuple[Floats, Mask]],
        per_feature: OnDraws,
        summarise: Callable[[Floats], Floats | Indices],
        n_statistics: int,
    ) -> Floats:
        """One row per resample. `summarise` sees the statistics of all features."""
        size = int(np.clip(MOST_PENDING_CELLS // (n_statistics * runner.n_features), 1, LARGEST_BATCH))

        def work(draws: Sequence[Indices], features: slice) -> Floats:
            return np.array([statistics.astype(np.float32) for statistics in per_feature(*load(features), draws)])

        rows: list[Floats | Indices] = []
        for start in range(0, count, size):
            draws = [self._draw(number) for number in range(start, min(start + size, count))]
            parts = list(replace(runner, progress=None).map("", partial(work, draws)))
            rows.extend(runner.each(summarise, np.concatenate(parts, axis=-1)))
            if runner.progress:
                runner.progress("Shuffling ages" if self._move == "shuffle" else "Flipping residuals", len(rows), count)
        return np.array(rows, dtype=float)


@dataclass(frozen=True)
class NullCurves:
    """A curve among resampled ones, which it joins in setting each point's mean and SD, so that the test is exact.

    The statistic is the largest standardised deviation over the points.
    """

    mean: Floats
    sd: Floats
    # The statistic of each resampled curve, ascending.
    extremes: Floats
    two_sided: bool

    @classmethod
    def of(cls, observed: Floats, resampled: Floats, *, least_sd: float, two_sided: bool) -> "NullCurves":
        curves = np.vstack([observed, resampled])
        scales = cls(curves.mean(axis=0), np.hypot(curves.std(axis=0), least_sd), np.empty(0), two_sided)
        return replace(scales, extremes=np.sort(scales.deviations(resampled).max(axis=1)))

    def deviations(self, values: Floats, points: Indices | slice = slice(None)) -> Floats:
        deviations: Floats = (values - self.mean[points]) / self.sd[points]
        return np.abs(deviations) if self.two_sided else deviations

    def p(self, deviation: float) -> float:
        hits = np.count_nonzero(self.extremes >= deviation - 1e-9)
        return float((1 + hits) / (1 + len(self.extremes)))

    def envelope(self, level: float) -> tuple[Floats, Floats]:
        """The curve leaves it exactly when p is at most `level`."""
        reach = (self.extremes[-int(level * (1 + len(self.extremes)) + 1e-9)] + 1e-9) * self.sd
        return self.mean - reach, self.mean + reach
