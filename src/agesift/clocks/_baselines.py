"""The naive clocks that others must beat: equal and random weights."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from agesift.clocks._cross_sectional import equal_weights, random_draws
from agesift.clocks._people import People
from agesift.clocks._training import Settings, Training, UntrainableError
from agesift.stats._arrays import Floats


def _by_own_signs(training: Training, count: int) -> tuple[Floats, Floats]:
    """A regression gives correlated markers opposite signs, which only its own weights make sense of."""
    correlations, values = training.correlations[training.screened], training.standardised.among(training.screened)
    total = values @ np.sign(correlations)
    in_ages = total * (total @ (training.age - training.mean_age)) / (total @ total) + training.mean_age
    ranks = np.argsort(np.argsort(-np.abs(correlations), kind="stable"))
    sizes = np.random.default_rng([training.settings.seed, 1]).random((len(ranks), count))[ranks]
    return in_ages, values @ (sizes * np.sign(correlations)[:, None])


def _as_in_the_paper(training: Training, count: int) -> tuple[Floats, Floats]:
    markers, weights = random_draws(training, count)
    return equal_weights(training)(training.design, training.age), training.standardised.among(markers) @ weights


@dataclass(frozen=True)
class Baselines:
    """`random` is people x draws. They learn only signs, and nothing of the outcome, so they need no folds."""

    equal: Floats
    random: Floats
    failure: str

    @classmethod
    def of(cls, people: People, count: int, settings: Settings) -> Self:
        equal, failure = np.full(len(people.age), np.nan), ""
        # Its memory is not taken until it is written to.
        random = np.empty((len(people.age), count if people.values.size else 0))
        for group in range(len(people.group_names) if people.values.size else 0):
            rows = people.groups == group
            try:
                training = Training(
                    people.values, people.age[rows], None, settings, rows=rows, with_medians=people.n_imputed > 0
                )
                equal[rows], own = (_as_in_the_paper if settings.in_sample else _by_own_signs)(training, count)
            except UntrainableError as error:
                failure, random[rows] = str(error), np.nan
                continue
            if rows.all():
                return cls(equal, own, failure)
            random[rows] = own
        return cls(equal, random, failure)
