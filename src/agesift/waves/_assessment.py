"""The three questions, put to one study in a single pass over its features."""

from collections.abc import Callable, Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import methodcaller
from typing import Self

import numpy as np

from agesift._level import LEVEL
from agesift.cohort._matrix import Columns
from agesift.parallel._chunks import Additive, Progress
from agesift.stats._arrays import Floats, Indices, ratio
from agesift.waves import _tuning as tuning
from agesift.waves._crests import FEWEST_AGES_FOR_A_CREST, Crest, find_crests, is_sharper
from agesift.waves._designs import CURVE, FLAT, LINES, RICH, TREND
from agesift.waves._effects import Effects
from agesift.waves._model import Model, zooms
from agesift.waves._question import Question
from agesift.waves._rate import RateCurve, RateEstimator, RateSums
from agesift.waves._study import Study
from agesift.waves.kernels._pooled import PooledSums

EVERYTHING = ("age", "nonlinear", "rates")


@dataclass(frozen=True)
class _Totals(Additive):
    pooled: tuple[PooledSums, ...]
    rates: tuple[RateSums, ...]


class Assessment:
    """What is `asked` of a study: "age", "nonlinear" and "rates". The pass is made when its results are first needed.

    A p-value is NaN if the study cannot answer its question.
    """

    def __init__(
        self,
        study: Study,
        jobs: int = 1,
        progress: Progress | None = None,
        *,
        asked: Collection[str] = EVERYTHING,
        model: Model | None = None,
    ) -> None:
        self.study, self.asked, self.model = study, asked, model or Model(study)
        model = self.model
        self.runner = model.runner(jobs, progress)
        self.questions: dict[str, Question] = {}
        self._slopes = None
        if "age" in asked and model.can_test(FLAT, CURVE):
            self.questions["age"] = Question(model, model.models, FLAT, CURVE, steps=[TREND])
            self._slopes = Effects(model, model.blocks[TREND], model.models, CURVE)
        if "nonlinear" in asked and model.can_test(LINES, CURVE):
            self.questions["nonlinear"] = Question(model, model.models, LINES, CURVE)
        self.rates: list[RateEstimator] = []
        if "rates" in asked:
            kinds = [False, True] if model.can_test(LINES, CURVE) and model.factors.size else [False]
            self.rates = self.runner.together(
                [partial(RateEstimator.local, model, without_factors=own) for own in kinds]
            )
        # If this has only some features: the assessment of all, and how to take these from it.
        self._origin: tuple[Assessment, Callable[[Assessment], Assessment]] | None = None
        self._zoomed: dict[int, Assessment] = {}

    @cached_property
    def _gathered(self) -> tuple[dict[str, Floats], _Totals]:
        parts, totals = self.runner.gather("Testing features", self._work)
        return {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}, totals

    @property
    def features(self) -> dict[str, Floats]:
        """What was found for each, by name."""
        return self._gathered[0]

    @property
    def totals(self) -> _Totals:
        return self._gathered[1]

    def _work(self, features: Columns) -> tuple[dict[str, Floats], _Totals]:
        chunk, pooled = self.model.chunk(features), []
        fit, untested = chunk.fit, np.full((3, len(chunk.notes)), np.nan)
        own: dict[str, Floats] = {"age": untested[:2], "nonlinear": untested[:1], "slope": untested}
        for name, question in self.questions.items():
            own[name], sums = question.answer(chunk)
            pooled.append(sums)
        if self._slopes:
            own["slope"] = self._slopes.of(chunk)[:, 0]
        fits = [fit.under(estimator.models) for estimator in self.rates]
        slopes = [estimator.slopes(fit, chunk.usable) for estimator, fit in zip(self.rates, fits, strict=True)]
        rates = list(map(RateEstimator.sums, self.rates, fits, slopes, strict=True))
        own |= {
            "inverse_sd": np.where(chunk.usable, fit.inverse_sd(RICH), np.nan),
            "note": 1.0 * chunk.notes,
            "n": fit.counts,
            "misfit": ratio(np.array([fit.rss(TREND), fit.rss(CURVE)]), fit.rss(FLAT)),
            "in_rate": 1.0 * (slopes[0].used if slopes else chunk.usable),
        }
        return own, _Totals(tuple(pooled), tuple(rates))

    def _part(self, gathered: tuple[dict[str, Floats], _Totals], how: Callable[["Assessment"], "Assessment"]) -> Self:
        other = copy(self)
        vars(other).update(_gathered=gathered, _origin=(self, how), _zoomed={})
        for cached in ("_p_values", "curves", "_crests", "sharpest"):
            vars(other).pop(cached, None)
        return other

    def among(self, features: Indices) -> Self:
        """What these features alone show."""
        return self._part(self._work(np.sort(features)), methodcaller("among", features))

    def without(self, features: Indices) -> Self:
        """What the other features would have shown."""
        others = {name: np.delete(found, features, axis=-1) for name, found in self.features.items()}
        return self._part((others, self.totals - self.among(features).totals), methodcaller("without", features))

    def zoomed(self, zoom: int) -> "Assessment":
        """The rates alone, under a kernel that is this many times narrower."""
        if zoom == 1:
            return self
        if zoom not in self._zoomed:
            if self._origin:
                whole, take = self._origin
                self._zoomed[zoom] = take(whole.zoomed(zoom))
            else:
                study, runner = replace(self.study, zoom=zoom), self.runner
                self._zoomed[zoom] = Assessment(
                    study, runner.jobs, runner.progress, asked=["rates"], model=self.model.zoomed(zoom)
                )
        return self._zoomed[zoom]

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
        possible = [(estimator, sums) for estimator, sums in pairs if sums.features and estimator.ages.size]
        return self.runner.together([partial(estimator.curve, sums) for estimator, sums in possible])

    @property
    def crests_testable(self) -> bool:
        return bool(self.curves) and len(np.unique(self.study.age)) >= FEWEST_AGES_FOR_A_CREST

    @cached_property
    def _crests(self) -> tuple[list[Crest], int]:
        if not self.crests_testable:
            return [], 0
        searched = 1 if self.study.zoom == 1 else len(zooms(self.model))
        crests, curve = find_crests(self.curves, np.unique(self.study.age), LEVEL / searched)
        return [replace(crest, p=crest.p * searched) for crest in crests], curve

    def crests_by_bandwidth(self) -> Iterator[list[Crest]]:
        """From the widest to the narrowest, each of which takes a pass. None unless the change is nonlinear."""
        if self.p_nonlinear <= LEVEL and self.crests_testable:
            yield from (self.zoomed(zoom)._crests[0] for zoom in zooms(self.model))

    @property
    def first_crests(self) -> tuple[Crest, ...]:
        """Those of the widest bandwidth that shows any."""
        return tuple(next(filter(None, self.crests_by_bandwidth()), ()))

    @cached_property
    def sharpest(self) -> "Assessment":
        """This under the bandwidth that shows the crests best."""
        best = self
        for zoom, crests in zip(zooms(self.model), self.crests_by_bandwidth(), strict=False):
            if crests and is_sharper(crests, best._crests[0], float(np.median(np.diff(self.rates[0].ages)))):
                best = self.zoomed(zoom)
        return best

    @property
    def crests(self) -> list[Crest]:
        return self.sharpest._crests[0] if self.p_nonlinear <= LEVEL else []

    @property
    def crest_curve(self) -> int:
        """Which of this bandwidth's curves shows its crests."""
        return self._crests[1] if self._crests[0] else 0
