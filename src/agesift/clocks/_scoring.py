"""Every person's result under every clock, from models that did not see that person."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from agesift.clocks._cross_sectional import random_draws
from agesift.clocks._methods import METHODS, OUTCOME_TRAINED
from agesift.clocks._people import People
from agesift.clocks._training import Settings, Training, UntrainableError
from agesift.parallel._chunks import Progress
from agesift.stats._arrays import Flags

FOLDS = 5
# Folds that train on each other's deaths are not independent. So a clock that learns from the outcome scores only the
# folds from this one on, each from those before it.
FIRST_FORWARD_FOLD = 2


class Scores:
    """`results` maps a method to its values, NaN where it has none; `random` is people x draws."""

    def __init__(self, people: People, methods: Sequence[str], n_random: int, settings: Settings) -> None:
        self._people, self._settings = people, settings
        n = len(people.age)
        # Dealt within the groups, so that each has every fold.
        shuffled = np.random.default_rng([settings.seed, 2]).permutation(n)
        self.folds = np.argsort(np.lexsort((shuffled, people.groups))) % FOLDS
        self.results = {method: np.full(n, np.nan) for method in methods}
        self.random = np.full((n, n_random), np.nan)
        self.notes: dict[str, list[str]] = defaultdict(list)
        self.failures: dict[str, str] = {}

    def _splits(self, in_sample: bool) -> Iterator[tuple[list[str], Flags, Flags]]:
        """Methods, the rows they learn from, and the rows they score."""
        forward = [method for method in self.results if method in OUTCOME_TRAINED]
        others = [method for method in self.results if method not in forward]
        for group in range(len(self._people.group_names)):
            own = self._people.groups == group
            if in_sample:
                yield others, own, own
            for fold in range(FOLDS):
                if not in_sample:
                    yield others, own & (self.folds != fold), own & (self.folds == fold)
                if forward and fold >= FIRST_FORWARD_FOLD:
                    yield forward, own & (self.folds < fold), own & (self.folds == fold)

    def fill(self, in_sample: bool, progress: Progress | None) -> None:
        splits = list(self._splits(in_sample))
        for done, (methods, learning, scored) in enumerate(splits, start=1):
            try:
                self._score(methods, learning, scored)
            except UntrainableError as error:
                self.failures |= dict.fromkeys(methods, str(error))
            if progress:
                progress("Training clocks", done, len(splits))

    def _score(self, methods: list[str], learning: Flags, scored: Flags) -> None:
        people = self._people
        outcome = people.outcome[learning] if people.outcome else None
        training = Training(
            people.values[learning], people.age[learning], outcome, self._settings, with_medians=people.n_imputed > 0
        )
        standardised = training.scaling.standardised(people.values[scored])
        for method in methods:
            try:
                rule = METHODS[method].train(training)
            except UntrainableError as error:
                self.failures[method] = str(error)
                continue
            self.results[method][scored] = rule(standardised, people.age[scored])
            self.notes[method] = self.notes[method] or list(rule.notes)
        if "equal" in methods and self.random.size:
            # The equal weights have met the same failure, and noted it.
            with suppress(UntrainableError):
                markers, weights = random_draws(training, self.random.shape[1])
                self.random[scored] = standardised.take(markers, axis=1) @ weights + training.mean_age
