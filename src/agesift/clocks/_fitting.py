"""`fit_clock`: from a cohort to a clock that can be saved."""

from dataclasses import replace
from typing import Any

import numpy as np

from agesift._declaration import takes
from agesift._errors import InputError, about_file, option
from agesift.clocks._method import ASSUMPTION
from agesift.clocks._methods import CROSS_SECTIONAL, METHODS, check_methods
from agesift.clocks._model import Clock
from agesift.clocks._people import People, checked_settings
from agesift.clocks._rule import Formula, Scaling, age_line
from agesift.clocks._training import Settings, Training
from agesift.clocks._tuning import Tuning
from agesift.clocks._working_set import needs_working_set, with_enough_markers
from agesift.cohort._cohort import Cohort
from agesift.cohort._requirements import check_plain, working_on
from agesift.parallel._settings import Seed
from agesift.stats._arrays import Flags, Floats


@takes(Tuning)
def fit_clock(
    cohort: Cohort, method: str, *, impute: str | None = None, seed: Seed = 0, jobs: int | None = None, **options: Any
) -> Clock:
    """Train a clock on each subject's first sample, and one per group if the cohort has groups.

    Parameters
    ----------
    cohort : Cohort
        Without covariates.
    method : str
        Such as "ridge", "elastic-net", "kdm" or, with an outcome, "cox". docs/clocks.md defines all.
    impute : {'median'}, optional
        Fills gaps. By default a sample that lacks a marker is left out.
    seed : int, Generator or None, default 0
        Fixes the folds.
    jobs : int, optional
        Threads; by default, or with -1, one per core.
    **options

    Returns
    -------
    Clock
        To `predict` with, or to `save`.

    Examples
    --------
    >>> import agesift
    >>> cohort = agesift.simulate.ClockScenario().draw(seed=0).cohort
    >>> list(agesift.fit_clock(cohort, "kdm").predict(cohort))
    ['sample', 'biological_age', 'note', 'divergence', 'age']
    """
    tuning = Tuning(**options)
    with working_on(cohort):
        check_plain(cohort, takes_related=False)
        check_methods("method", [method], tuning, has_outcome=cohort.time is not None)
        settings = checked_settings(cohort, tuning, seed, jobs)
        if len(cohort.covariates.columns):
            raise InputError(
                f"A clock is not adjusted for covariates, so pass {option('covariates', [])}. Fit one per group with "
                f"{option('by')}, or keep such columns from becoming markers with {option('exclude')}."
            )
        if cohort.transform in ("rank-normal", "clr"):
            raise InputError(
                "Ranks and log-ratios depend on what else is in the file, so a clock cannot be saved on them. "
                f"Use {option('transform', 'log')}."
            )
        people, formulas = _trained(cohort.sample_by_sample(), method, impute, settings)
    used = np.any([formula.rule.sizes for formula in formulas], axis=0)
    notes = [ASSUMPTION] * (method in CROSS_SECTIONAL) + people.cautions
    notes += [
        f"{f'{formula.group}: ' * (formula.group is not None)}{note}"
        for formula in formulas
        for note in formula.rule.notes
    ]
    record = people.record
    return Clock(
        method=method,
        output="biological_age" if METHODS[method].has_age_scale else "score",
        markers=list(people.markers[used]),
        formulas=[_on_markers(formula, used) for formula in formulas],
        transform=cohort.transform,
        age_unit=cohort.age_unit,
        group_column=cohort.group_name,
        notes=notes,
        left_out=record.left_out,
        inputs=record.source.paths,
        trained_on={
            "n_samples": record.n_samples,
            "age_range": list(record.age_range or ()),
            "left_out": {f"{entry.kind}s, {entry.reason}": len(entry.names) for entry in record.left_out},
            "seed": settings.seed,
            "sha256": record.source.sha256,
        },
    )


def _trained(cohort: Cohort, method: str, impute: str | None, settings: Settings) -> tuple[People, list[Formula]]:
    formulas: list[Formula] = []

    def train(people: People) -> list[Floats]:
        formulas[:] = [_formula(people, number, method, settings) for number in range(len(people.group_names))]
        return [formula.rule.pressures for formula in formulas if formula.rule.pressures is not None]

    if needs_working_set(cohort, method):
        return with_enough_markers(cohort, impute, train, settings.jobs), formulas
    train(people := People.of(cohort, impute))
    return people, formulas


def _formula(people: People, group: int, method: str, settings: Settings) -> Formula:
    rows, name = people.groups == group, people.group_names[group]
    with about_file(name and f"group '{name}'"):
        outcome = people.outcome[rows] if people.outcome else None
        training = Training(people.values, people.age[rows], outcome, settings, rows=rows, with_medians=True)
        rule = METHODS[method].train(training)
    results = rule(training.design, training.age) if rule.held_out is None else rule.held_out
    return Formula(name, training.scaling, replace(rule, held_out=None), age_line(results, training.age))


def _on_markers(formula: Formula, used: Flags) -> Formula:
    means, sds, medians = formula.scaling.means, formula.scaling.sds, formula.scaling.medians
    scaling = Scaling(means[used], sds[used], None if medians is None else medians[used])
    return replace(
        formula, scaling=scaling, rule=replace(formula.rule, weights=formula.rule.weights[used], pressures=None)
    )
