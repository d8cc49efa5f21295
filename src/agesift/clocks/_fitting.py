"""`fit_clock`: from a cohort to a clock that can be saved."""

from dataclasses import replace
from typing import Any

import numpy as np

from agesift import _options as options
from agesift._errors import InputError, about_file
from agesift.clocks._methods import ASSUMPTION, CROSS_SECTIONAL, METHODS, WITHOUT_AGE_SCALE, Trainer
from agesift.clocks._model import Clock, Formula, age_line
from agesift.clocks._people import People, checked_settings
from agesift.clocks._rule import Scaling
from agesift.clocks._training import Settings, Training
from agesift.cohort._cohort import Cohort
from agesift.parallel._chunks import tuned_for_chunks
from agesift.stats._arrays import Flags


def fit_clock(
    cohort: Cohort, method: str, *, impute: str | None = None, seed: int = 0, jobs: int | None = None, **tuning: Any
) -> Clock:
    """Trains a clock on each subject's first sample, and one per group if the cohort has groups.

    Parameters
    ----------
    method : "mlr", "ridge", "elastic-net", "kdm", "kdm-plain", "pca", "equal", "random" or "dysregulation"; or, for
        a cohort with an outcome, "gompertz", "cox" or "accelerage".
    impute : "median" fills gaps. By default a sample that lacks a marker is left out.
    tuning : `l1_ratio`, `components`, `reference_age`, `preselect` or `life_table`, as for `agesift.clocks`.

    Examples
    --------
    >>> from agesift.simulate import ClockScenario
    >>> cohort = ClockScenario().draw(seed=0).cohort
    >>> list(fit_clock(cohort, "kdm").predict(cohort))
    ['sample', 'biological_age', 'note', 'divergence']
    """
    options.check_choice("method", method, METHODS)
    with about_file(cohort.source.file), tuned_for_chunks():
        settings = checked_settings(cohort, seed=seed, jobs=jobs, **tuning)
        if len(cohort.covariates.columns):
            raise InputError(
                "A clock is not adjusted for covariates. Fit one per group with --by, or keep such columns from "
                "becoming markers with --exclude."
            )
        if cohort.transform == "rank-normal":
            raise InputError(
                "Ranks depend on who else is in the file, so a clock cannot be saved on them. Use --transform log."
            )
        people = People.of(cohort, impute)
        formulas = [_formula(people, number, method, settings) for number in range(len(people.group_names))]
    used = np.any([formula.rule.weights.reshape(len(people.markers), -1).any(axis=1) for formula in formulas], axis=0)
    notes = [ASSUMPTION] * (method in CROSS_SECTIONAL) + people.cautions
    notes += [
        f"{f'{formula.group}: ' * (formula.group is not None)}{note}"
        for formula in formulas
        for note in formula.rule.notes
    ]
    record = people.record
    return Clock(
        method=method,
        output="score" if method in WITHOUT_AGE_SCALE else "biological_age",
        markers=list(people.markers[used]),
        formulas=[_on_markers(formula, used) for formula in formulas],
        transform=cohort.transform,
        age_unit=cohort.age_unit,
        group_column=cohort.group_name,
        notes=notes,
        left_out=record.left_out,
        trained_on={
            "n_samples": record.n_samples,
            "age_range": list(record.age_range or ()),
            "left_out": {f"{entry.kind}s, {entry.reason}": len(entry.names) for entry in record.left_out},
            "seed": seed,
            "sha256": record.source.sha256,
        },
    )


def _formula(people: People, group: int, method: str, settings: Settings) -> Formula:
    rows, name = people.groups == group, people.group_names[group]
    with about_file(name and f"group '{name}'"):
        outcome = people.outcome[rows] if people.outcome else None
        training = Training(people.values[rows], people.age[rows], outcome, settings, with_medians=True)
        rule = Trainer(training).rule(method)
    results = rule(training.z, training.age) if rule.held_out is None else rule.held_out
    return Formula(name, training.scaling, replace(rule, held_out=None), age_line(results, training.age))


def _on_markers(formula: Formula, used: Flags) -> Formula:
    means, sds, medians = formula.scaling.means, formula.scaling.sds, formula.scaling.medians
    scaling = Scaling(means[used], sds[used], None if medians is None else medians[used])
    return replace(formula, scaling=scaling, rule=replace(formula.rule, weights=formula.rule.weights[used]))
