"""Whether one model explains anything beyond another: asked of each feature, and of all at once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from agesift._level import LEVEL
from agesift.cohort._matrix import Columns
from agesift.parallel._chunks import Additive, Runner
from agesift.stats._arrays import Floats
from agesift.stats._fdr import benjamini_hochberg
from agesift.waves._designs import FEWEST_RESIDUALS
from agesift.waves._dropouts import LuckySplits, has_dropouts, pilot_with_dropouts
from agesift.waves._model import Chunk, Model
from agesift.waves.kernels._nested import Nested
from agesift.waves.kernels._pooled import PooledSums


def simes(p_values: Iterable[float] | Floats) -> float:
    """One p-value for all of these nulls together, which is their least q-value. NaN does not count."""
    p = np.sort(np.asarray(p_values, dtype=float))
    p = p[~np.isnan(p)]
    return float(np.min(p * len(p) / np.arange(1, len(p) + 1), initial=1.0))


def q_values(p_features: Floats, p_all: float) -> Floats:
    """No feature is a discovery of a claim that the features together do not support."""
    q = benjamini_hochberg(p_features)
    return np.maximum(q, p_all) if p_all > LEVEL else q


class Question:
    """With `steps`, each feature is also tested for what those smaller models add, and the first column counts more."""

    def __init__(self, model: Model, models: Nested, null: int, richer: int, steps: Sequence[int] = ()) -> None:
        self._model, self._models = model, models
        weights = np.ones(models.widths[richer] - models.widths[null])
        if steps:
            weights[0] = np.sqrt(max(len(weights) - 1, 1))
        self.pooled = model.pooled_test(models, null, weights)
        self._tests = [model.feature_noise.test(models, null, level, richer) for level in (richer, *steps)]
        dropouts = pilot_with_dropouts(model)
        self._luck = [LuckySplits.of(dropouts, model, models, test) for test in self._tests if dropouts.size]

    def answer(self, chunk: Chunk) -> tuple[Floats, PooledSums]:
        """The p-values, (tests, features), and the features' part in the pooled test."""
        fit = chunk.fit.under(self._models)
        p = np.where(chunk.usable, [test.p_values(fit, chunk.means) for test in self._tests], np.nan)
        if self._luck:
            values = chunk.values
            own = has_dropouts(values.shifted if values.mask is None else np.where(values.mask, values.shifted, np.nan))
            p[:, own] = [luck.raised(row) for luck, row in zip(self._luck, p[:, own], strict=True)]
        p = np.where(chunk.least_p == 1, 1.0, np.maximum(p, chunk.least_p))
        return p, self.pooled.sums(fit, chunk.usable & np.logical_not(chunk.is_unpooled))

    def p_value(self, p_features: Floats, sums: PooledSums) -> float:
        """(11). Pooling finds a small change in many features, and their own tests a large change in a few."""
        return simes([*self.pooled.p_values(sums), simes([simes(p) for p in p_features])])


@dataclass(frozen=True)
class _Sums(Additive):
    pooled: tuple[PooledSums, ...]


def ask(
    model: Model, designs: Sequence[tuple[Floats, Floats]], runner: Runner, stage: str
) -> list[tuple[float, Floats]]:
    """For each null, without its intercept, and columns to add to it: the p-value of all features, and of each.

    They are NaN if the study cannot answer.
    """
    questions = {}
    for k, (null, added) in enumerate(designs):
        models = model.weighted([model.blocks[0], null, added])
        if models.widths[1] < models.widths[2] <= len(null) - FEWEST_RESIDUALS and model.pilot_features.size:
            questions[k] = Question(model, models, 1, 2)

    def work(features: Columns) -> tuple[list[Floats], _Sums]:
        chunk = model.chunk(features)
        answers = [question.answer(chunk) for question in questions.values()]
        return [p for p, _ in answers], _Sums(tuple(sums for _, sums in answers))

    found = [(np.nan, np.full(runner.n_features, np.nan))] * len(designs)
    if questions:
        parts, totals = runner.gather(stage, work)
        for (k, question), chunks, sums in zip(questions.items(), zip(*parts, strict=True), totals.pooled, strict=True):
            p = np.hstack(chunks)
            found[k] = question.p_value(p, sums), p[0]
    return found
