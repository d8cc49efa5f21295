"""The rivals that follow from the cohort's columns and ages."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from agesift._wording import counted, listing
from agesift.cohort._cohort import Cohort
from agesift.cohort._design import columns_of
from agesift.cohort._labels import is_categorical
from agesift.cohort._requirements import DETERMINED, MOST_COVARIATE_COLUMNS, has_age_classes, has_one_unit_per_age
from agesift.stats._arrays import Flags, Floats
from agesift.stats._linear import orthonormal
from agesift.stats._splines import natural_spline, spline_knots
from agesift.waves import _tuning as tuning
from agesift.waves._assessment import Assessment
from agesift.waves._designs import spline_dfs
from agesift.waves._question import ask
from agesift.waves._study import Study, indicators
from agesift.waves.rivals._challenge import Challenge, goes_with_age, goes_with_curvature, share_of_age


def _quoted(names: list[str]) -> str:
    return listing(map(repr, names))


def _curve_of(numbers: Floats, study: Study) -> Floats:
    """A spline as flexible as the study can afford, whose first column is the straight line."""
    df = int(np.clip(study.units.count // tuning.UNITS_PER_DF**2, 1, 2 * tuning.SPLINE_DF))
    return natural_spline(numbers, spline_knots(numbers, df))


def _has_levels(column: "pd.Series[Any]") -> bool:
    return is_categorical(column) or column.nunique() <= 2


def _numeric_regressors(column: "pd.Series[Any]", study: Study) -> Floats:
    curve = _curve_of(column.fillna(column.median()).to_numpy(float), study)
    return np.column_stack([curve, column.isna()]) if column.hasnans else curve


def technical_regressors(cohort: Cohort, study: Study) -> dict[str, Floats]:
    """For each technical column that a study could be adjusted for."""
    room, found = min(len(study.age) // 2, MOST_COVARIATE_COLUMNS), {}
    for name, column in columns_of(cohort, "technical").items():
        if not _has_levels(column):
            found[name] = _numeric_regressors(column, study)
        elif column.nunique() <= room:
            found[name] = indicators(pd.factorize(column)[0])
    return found


def _is_idle(last: Assessment, wider: Study, age_share: float) -> bool:
    """In a small study, columns that go with age by chance would cost most of the single features.

    If they are far enough from age, an effect that could fake a feature's change would show in their own test.
    """
    model, given = last.model, last.study
    if given.units.count >= tuning.FEW_UNITS or age_share > tuning.LOOSELY_AGE or wider.units is not given.units:
        return False
    design = np.hstack(model.blocks[1:]), model.by_row(wider.covariates[:, given.covariates.shape[1] :])
    return ask(model, [design], last.runner, "Testing technical columns")[0][0] > tuning.LEAST_SHARE


def _own_curve(study: Study, rows: Flags) -> Floats:
    """Columns that keep some samples from saying anything of age."""
    spline = natural_spline(study.age, spline_knots(study.age, spline_dfs(study)[1]))
    return orthonormal(np.where(rows[:, None], np.column_stack([np.ones(len(rows)), spline]), 0.0))


def _adjusted(cohort: Cohort, last: Assessment, kind: str) -> Challenge:
    columns, given, study, shares = columns_of(cohort, kind), last.study, last.study, {}
    used: list[str] = []
    for name, column in columns.items():
        codes = pd.factorize(column)[0]
        if _has_levels(column) or kind == "composition":
            room = min(len(codes) // 2, MOST_COVARIATE_COLUMNS) - study.covariates.shape[1]
            if codes.max() > MOST_COVARIATE_COLUMNS:
                study, used = study.related(codes), [*used, name]
                continue
            added = indicators(codes)
            wider = study.with_levels(name, codes) if added.shape[1] <= room else study.related(codes)
        else:
            added = _numeric_regressors(column, study)
            wider = study.adjusted_for(added)
        if goes_with_age(given, added):
            study, used, shares[name] = wider, [*used, name], share_of_age(given, added)
    if not used:
        return Challenge(f"Not associated with age: {_quoted(list(columns))}." if columns else "No such column.")
    strongest = max(shares, key=shares.__getitem__, default=used[0])
    share = max(shares.get(strongest, 0.0), share_of_age(given, study.covariates))
    note = f"Adjusted for {_quoted(used)}, which {'goes' if len(used) == 1 else 'go'} with age."
    if share >= tuning.NEARLY_AGE:
        named = [strongest] if shares.get(strongest, 0.0) >= tuning.NEARLY_AGE else used
        determined = f"{share:.0%} of the variance of age is determined by {_quoted(named)}."
        note = determined if share > DETERMINED else f"{note} {determined}"
    blank = np.any([columns[name].isna() for name in used], axis=0)
    # Where most samples lack a label, lacking it is a label.
    if 0 < blank.sum() <= len(blank) / 2:
        study = study.adjusted_for(_own_curve(given, blank))
        note += f" Set aside {counted(int(blank.sum()), 'sample')} with a blank there."
    if _is_idle(last, study, share):
        note += " No effect shows, so single features were not adjusted."
        return Challenge(note, study, share, stands_aside=True)
    return Challenge(note, study, share)


def technical(cohort: Cohort, last: Assessment) -> Challenge:
    return _adjusted(cohort, last, "technical")


def composition(cohort: Cohort, last: Assessment) -> Challenge:
    return _adjusted(cohort, last, "composition")


def curved_covariates(cohort: Cohort, last: Assessment) -> Challenge:
    study = last.study
    used: list[str] = []
    for name, column in sorted(cohort.covariates.items()):
        if not is_categorical(column) and column.nunique() > 2:
            curve = _curve_of(column.to_numpy(float), study)
            if curve.shape[1] > 1 and goes_with_age(last.study, curve[:, 1:]):
                study, used = study.adjusted_for(curve[:, 1:]), [*used, str(name)]
    if not used:
        return Challenge("No numeric covariate whose curve would go with age.")
    return Challenge(f"Fitted a spline for {_quoted(used)}.", study)


def related(cohort: Cohort, last: Assessment) -> Challenge:
    study, columns = last.study, columns_of(cohort, "related")
    for column in columns.values():
        study = study.related(pd.factorize(column)[0])
    if study.units.count == last.study.units.count:
        return Challenge("No unused column such as cage, litter or family.")
    if has_one_unit_per_age(study.age, study.units):
        return Challenge(f"There is only one {_quoted(list(columns))} for each age.", study, 1.0)
    return Challenge(f"Took {_quoted(list(columns))} as the unit: {counted(study.units.count, 'unit')}.", study)


def mixtures(_cohort: Cohort, last: Assessment) -> Challenge:
    study = last.study
    used: list[str] = []
    for name, codes in sorted(study.levels.items()):
        # The largest levels first, for as many as there is room.
        labels, sizes = np.unique(codes, return_counts=True)
        room = max(study.units.count // tuning.UNITS_PER_DF - study.own_lines.shape[1], 0)
        members = 1.0 * (codes[:, None] == labels[np.argsort(-sizes, kind="stable")[: min(len(labels) - 1, room)]])
        lines = (members - members.mean(axis=0)) * (study.age - study.age.mean())[:, None]
        if lines.size and goes_with_curvature(last.study, lines):
            study, used = replace(study, own_lines=np.hstack([study.own_lines, lines])), [*used, name]
    if not used:
        return Challenge("No category whose shares differ by age.")
    return Challenge(f"Gave each level of {_quoted(used)} its own line.", study)


def top_coding(cohort: Cohort, last: Assessment) -> Challenge:
    if not has_age_classes(cohort):
        return Challenge("The ages are not in classes.")
    study = last.study
    younger = study.age < study.age[-1]
    note = f"Left out the {counted(int((~younger).sum()), 'sample')} of the oldest class, {cohort.age[-1]:g}."
    return Challenge(note, study.only(younger))
