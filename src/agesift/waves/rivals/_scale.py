"""The rivals that blame the values' scale or its limits."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import logit

from agesift._level import CRITICAL_Z
from agesift.cohort._cohort import Cohort
from agesift.cohort._matrix import Columns
from agesift.parallel._chunks import Runner
from agesift.stats._arrays import Floats, ratio
from agesift.waves import _tuning as tuning
from agesift.waves._assessment import Assessment
from agesift.waves._study import Study
from agesift.waves.kernels._fills import filled_share, tied_at_fills
from agesift.waves.rivals._challenge import Challenge
from agesift.waves.rivals._values import fit_of, gap_lean, is_limited, trial_values, with_changed


class _PilotKept:
    """Values that are costly to make, with the pilot's made only once."""

    def __init__(self, study: Study, runner: Runner) -> None:
        self._values, pilot = study.values, np.sort(study.pilot)
        self._kept, self._places = runner.over_columns(study.values, pilot), np.full(study.n_features, -1)
        self._places[pilot] = np.arange(len(pilot))

    def __call__(self, features: Columns) -> Floats:
        places = self._places[features]
        values = self._kept.take(places, axis=1)
        if (others := places < 0).any():
            values[:, others] = self._values(np.arange(len(self._places))[features][others])
        return values


def _where_possible(change: Callable[[Floats], Floats], highest: float, values: Floats) -> Floats:
    """Changes the features that lie above 0 and below `highest`."""
    possible, changed = (np.fmin.reduce(values) > 0) & (np.fmax.reduce(values) < highest), values.copy()
    changed[:, possible] = change(values[:, possible])
    return changed


def logarithm(_cohort: Cohort, last: Assessment) -> Challenge:
    """Unlike `scale`, this allows any noise on the other scale."""
    trial, design = trial_values(last), last.study.null

    def skewness(values: Floats) -> float:
        fit = fit_of(values, design)
        noise = fit.standardised(0)
        return float(np.abs(ratio(np.einsum("ij,ij,ij->j", noise, noise, noise), fit.counts)).mean())

    changes = {"logarithm": partial(_where_possible, np.log, np.inf), "logit": partial(_where_possible, logit, 1.0)}
    given = skewness(trial) if (np.fmin.reduce(trial) > 0).any() else 0.0
    # The skewness of Gaussian noise has a variance of 6 over the number of values.
    if given < CRITICAL_Z * np.sqrt(6 / (last.study.units.count * trial.shape[1])):
        given = 0.0
    skews = {name: skewness(change(trial)) for name, change in changes.items() if given}
    if min(skews.values(), default=0.0) >= (1 - tuning.LEAST_SHARE) * given:
        return Challenge("The values are not clearly less skewed on the log or logit scale.")
    name = min(skews, key=skews.__getitem__)
    return Challenge(f"Took the {name} of each feature that has one.", with_changed(last.study, changes[name]))


def _straightened(study: Study, trial: Floats, runner: Runner, *, gaps_are_low: bool = False) -> Study:
    # Numba is loaded only when there is curvature to challenge.
    from agesift.waves.rivals._latent_noise import fitted_straightener

    straight = with_changed(study, fitted_straightener(study, trial, runner, gaps_are_low=gaps_are_low))
    has_gaps = study.has_gaps and not gaps_are_low
    return replace(straight, values=_PilotKept(straight, runner), is_straightened=True, has_gaps=has_gaps)


def floors(_cohort: Cohort, last: Assessment) -> Challenge:
    study, trial, runner = last.study, trial_values(last), last.runner
    lean = gap_lean(trial, study.null)
    if abs(lean) > CRITICAL_Z:
        if lean < 0:
            return Challenge(
                "Let the gaps stand for low values.", _straightened(study, trial, runner, gaps_are_low=True)
            )
        upside_down = _straightened(with_changed(study, np.negative), -trial, runner, gaps_are_low=True)
        return Challenge("Let the gaps stand for high values.", with_changed(upside_down, np.negative))
    if share := filled_share(trial):
        note = "Let low values that look filled in stand for values under a limit."
        tied = partial(tied_at_fills, expected=share > 1 / 2)
        return Challenge(note, _straightened(with_changed(study, tied), tied(trial), runner))
    if is_limited(trial).any():
        note = "Let values that are tied at a limit stand for values beyond it."
        return Challenge(note, _straightened(study, trial, runner))
    return Challenge("No values are tied at a limit, and no gaps stand for extreme values.")


def scale(_cohort: Cohort, last: Assessment) -> Challenge:
    study = last.study
    if study.is_straightened:
        return Challenge("The rival 'floors' has already allowed any monotone scale.")
    straight = _straightened(study, trial_values(last), last.runner)
    return Challenge("Each feature was put on the monotone scale on which it is closest to a line.", straight)
