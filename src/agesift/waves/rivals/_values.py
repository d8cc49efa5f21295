"""For the rivals that change the values: some features to try things on, and the signs of a limit in them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from agesift._level import LEVEL
from agesift.cohort._design import split
from agesift.cohort._matrix import Columns
from agesift.stats._arrays import Flags, Floats, ratio
from agesift.waves import _tuning as tuning
from agesift.waves._assessment import Assessment
from agesift.waves._study import Study
from agesift.waves.kernels._nested import Nested, NestedFit

# A rival's settings are found on this many values.
TRIAL_CELLS = 150_000


def _changed(values: Callable[[Columns], Floats], change: Callable[[Floats], Floats], features: Columns) -> Floats:
    return change(values(features))


def with_changed(study: Study, change: Callable[[Floats], Floats]) -> Study:
    return replace(study, values=partial(_changed, study.values, change))


def trial_values(last: Assessment) -> Floats:
    """The pilot's features that come first in an order that does not depend on the file's."""
    pilot = last.study.pilot[np.isin(last.study.pilot, last.model.pilot_features)]
    return last.study.values(np.sort(pilot[: max(TRIAL_CELLS // len(last.study.age), tuning.MANY_FEATURES)]))


def fit_of(values: Floats, design: Floats) -> NestedFit:
    loaded = split(values.copy(), may_have_gaps=True)
    return Nested([design]).fit(loaded.shifted, loaded.mask)


def gap_lean(trial: Floats, design: Floats) -> float:
    """A z-value, which is negative if the gaps lie where the features' fitted values are low."""
    fit = fit_of(trial, design)
    if fit.mask is None:
        return 0.0
    fitted = fit.models.basis @ fit.coefficients(0) * fit.inverse_sd(0)
    products = (fitted - fitted.mean(axis=0)) * (fit.mask.mean(axis=0) - fit.mask)
    # Many features can tell gaps that follow the values from gaps that follow age.
    parts = products.sum(axis=0) if trial.shape[1] >= tuning.FEATURES_PER_DF else products
    return float(ratio(parts.sum(), np.sqrt(np.vdot(parts, parts))))


def piled_at_limits(values: Floats) -> Flags:
    """Which features have many values tied at their lowest, and which at their highest."""
    counts = np.array([(values == limit.reduce(values)).sum(axis=0, dtype=np.int32) for limit in (np.fmin, np.fmax)])
    piled: Flags = counts / len(values) > max(LEVEL, 2 / len(values))
    return piled


def is_limited(values: Floats) -> Flags:
    return np.asarray(piled_at_limits(values).any(axis=0))
