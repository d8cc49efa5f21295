"""The three questions, put to one study in a single pass over its features."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from agesift._level import LEVEL
from agesift.cohort._matrix import Columns
from agesift.parallel._chunks import Additive, Progress
from agesift.stats._arrays import Floats, Indices, ratio
from agesift.waves import _tuning as tuning
from agesift.waves._crests import FEWEST_AGES_FOR_A_CREST, Crest, find_crests
from agesift.waves._effects import Effects
from agesift.waves._model import CURVE, FLAT, LINES, RICH, TREND, Model
from agesift.waves._question import Question
from agesift.waves._rate import RateCurve, RateEstimator, RateSums
from agesift.waves._study import Study
from agesift.waves.kernels._pooled import PooledSums


@dataclass(frozen=True)
class _Totals(Additive):
    pooled: tuple[PooledSums, ...]
    rates: tuple[RateSums, ...]


class Assessment:
    """`features` holds, by name, what was found for each. With `shape_only`, nothing is asked about change as such.

    Without `rates`, no crest is sought. A p-value is NaN if the study cannot answer its question.
    """

    def __init__(
        self,
        study: Study,
        jobs: int = 1,
        progress: Progress | None = None,
        *,
        shape_only: bool = False,
        rates: bool = True,
    ) -> None:
        self.study, self.model = study, Model(study)
        model = self.model
        self.runner = model.runner(jobs, progress)
        self.questions: dict[str, Question] = {}
        self._slopes = None
        if model.can_test(FLAT, CURVE) and not shape_only:
            self.questions["age"] = Question(model, model.models, FLAT, CURVE, steps=[TREND])
            self._slopes = Effects(model, model.blocks[TREND], model.models, CURVE)
        if model.can_test(LINES, CURVE):
            self.questions["nonlinear"] = Question(model, model.models, LINES, CURVE)

        self.rates = [RateEstimator(model, model.models, np.empty((len(model.scales), 0)))] if rates else []
        if rates and "nonlinear" in self.questions and model.factors.size:
            blocks = [model.blocks[0], np.hstack([model.blocks[FLAT], model.factors]), *model.blocks[TREND:]]
            self.rates.append(RateEstimator(model, model.weighted(blocks), model.factors))
        parts, self.totals = self.runner.gather("Testing features", self._work)
        self.features = {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}

    def _work(self, features: Columns) -> tuple[dict[str, Floats], _Totals]:
        chunk, pooled = self.model.chunk(features), []
        fit, untested = chunk.fit, np.full((3, len(chunk.notes)), np.nan)
        own: dict[str, Floats] = {"age": untested[:2], "nonlinear": untested[:1], "slope": untested}
        for name, question in self.questions.items():
            own[name], sums = question.answer(chunk)
            pooled.append(sums)
        if self._slopes:
            own["slope"] = self._slopes.of(chunk)[:, 0]
        fits = [self.model.refit(fit, estimator.models) for estimator in self.rates]
        slopes = [estimator.slopes(fit, chunk.usable) for estimator, fit in zip(self.rates, fits, strict=True)]
        rates = list(map(RateEstimator.sums, self.rates, fits, slopes))
        own |= {
            "inverse_sd": np.where(chunk.usable, fit.inverse_sd(RICH), np.nan),
            "note": 1.0 * chunk.notes,
            "n": fit.counts,
            "misfit": ratio(np.array([fit.rss(TREND), fit.rss(CURVE)]), fit.rss(FLAT)),
            "in_rate": 1.0 * (slopes[0].used if slopes else chunk.usable),
        }
        return own, _Totals(tuple(pooled), tuple(rates))

    def _with(self, features: dict[str, Floats], totals: _Totals) -> Self:
        other = copy(self)
        other.features, other.totals = features, totals
        for cached in ("_p_values", "curves", "_crests"):
            vars(other).pop(cached, None)
        return other

    def among(self, features: Indices) -> Self:
        """What these features alone show."""
        return self._with(*self._work(np.sort(features)))

    def without(self, features: Indices) -> Self:
        """What the other features would have shown."""
        others = {name: np.delete(found, features, axis=-1) for name, found in self.features.items()}
        return self._with(others, self.totals - self.among(features).totals)

    @cached_property
    def _p_values(self) -> dict[str, float]:
        """A crest answers both questions too, and in a few units it can be clearer than their own tests (11)."""
        pairs = zip(self.questions.items(), self.totals.pooled, strict=True)
        own = {name: question.p_value(self.features[name], sums) for (name, question), sums in pairs}
        by_crest = min((crest.p for crest in self._crests[0]), default=1.0) / tuning.CREST_SHARE
        return {name: min(p / (1 - tuning.CREST_SHARE), by_crest, 1.0) for name, p in own.items()}

    @property
    def p_age(self) -> float:
        return self._p_values.get("age", np.nan)

    @property
    def p_nonlinear(self) -> float:
        """Nonlinear change is change, so this is no smaller than `p_age`."""
        return float(np.maximum(self._p_values.get("nonlinear", np.nan), np.nan_to_num(self.p_age)))

    @cached_property
    def curves(self) -> Sequence[RateCurve]:
        """The plain rate curve and, if the features share noise factors, that without them."""
        pairs = zip(self.rates, self.totals.rates, strict=True)
        return [estimator.curve(sums) for estimator, sums in pairs if sums.features and estimator.ages.size]

    @property
    def crests_testable(self) -> bool:
        return bool(self.curves) and len(np.unique(self.study.age)) >= FEWEST_AGES_FOR_A_CREST

    @cached_property
    def _crests(self) -> tuple[list[Crest], int]:
        if not self.crests_testable:
            return [], 0
        return find_crests(self.curves, np.unique(self.study.age), LEVEL)

    @property
    def crests(self) -> list[Crest]:
        return self._crests[0] if self.p_nonlinear <= LEVEL else []

    @property
    def crest_curve(self) -> int:
        """Which of the curves showed the crests."""
        return self._crests[1] if self.crests else 0
