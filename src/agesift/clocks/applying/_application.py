"""One clock on one file: read, check, fill, compute, and check again."""

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._level import CRITICAL_Z
from agesift._wording import counted, listing
from agesift.clocks._rule import HIGHEST_TRANSFORMED, HORVATH_ADULT_AGE, Formula
from agesift.clocks.applying import _plausibility as plausibility
from agesift.clocks.applying._applied import LEAST_COVERAGE, Applied, Notes, UncoveredError, residuals_on_age
from agesift.clocks.applying._definition import Definition, Reference
from agesift.clocks.applying._inputs import Choices, Inputs
from agesift.cohort._choices import SCALES
from agesift.cohort._entries import OUTSIDE_RANGE
from agesift.cohort._faults import rows_with_codes
from agesift.cohort._labels import label_key
from agesift.cohort._transforms import Transform, per_million
from agesift.stats._arrays import Flags, Floats, ratio

CODED = "a value looks like a code for a missing one"


class Application:
    """`values` is rows x markers. Once it has run, they are as the formula took them, with the gaps filled."""

    def __init__(self, clock: Definition, inputs: Inputs, choices: Choices) -> None:
        self._clock, self._inputs, self._choices = clock, inputs, choices
        places = clock.places(inputs.finder, choices.columns)
        self._names = [
            inputs.finder.names[own[0]] if own else marker for marker, own in zip(clock.markers, places, strict=True)
        ]
        self.values, self._notes = inputs.values(places), Notes(len(inputs.age))
        self._in_file = np.array([bool(own) for own in places])
        self._absent = np.isnan(self.values).all(axis=0)
        self._cautions: list[str] = []

    def _reference(self, formula: Formula) -> Reference | None:
        """The published one is of betas, so it cannot stand for values that were transformed."""
        is_on_scale = self._clock.trained_on is not None or self._inputs.cohort.transform == "none"
        return self._clock.reference(formula, self.values) if is_on_scale else None

    def _coverage(self) -> tuple[float, float]:
        """The share of the weight that is present, and the error that filling the rest may cause."""
        formula, absent = self._clock.formulas[0], self._absent
        if not absent.any():
            return 1.0, 0.0
        sizes, reference = formula.rule.sizes, self._reference(formula)
        coverage = float(1 - sizes[absent].sum() / sizes.sum())
        if reference is None and self._in_file.all():
            return coverage, 0.0
        lacking = f"{counted(int(absent.sum()), 'marker')} of '{self._clock.method}'"
        named = listing((self._names[k] for k in np.flatnonzero(absent)), 20 if reference is None else 3)
        if reference is None or np.isnan(reference.values[absent]).any() or coverage < LEAST_COVERAGE:
            cause = (
                f"It needs {LEAST_COVERAGE:.0%}."
                if coverage < LEAST_COVERAGE and reference
                else "No reference can stand for them."
            )
            raise UncoveredError(
                f"The file lacks {lacking}: {named}. That leaves {coverage:.0%} of its weight. {cause} If the columns "
                f"have other names, give them with {option('columns')}."
            )
        if not reference.is_needed:
            self._cautions.append(f"The file lacks {lacking}, which were left out of its fit.")
            return coverage, np.nan
        error = CRITICAL_Z * float(np.linalg.norm((sizes * ratio(reference.sds, formula.scaling.sds))[absent]))
        # The steepest slope of each link.
        error *= {"none": 1.0, "distance": 1.0, "horvath": 1.0 + HORVATH_ADULT_AGE, "logistic": 0.25}.get(
            str(formula.rule.link), np.nan
        )
        size = f" That may move a result by up to about {error:.2g} {self._clock.unit}".rstrip() + "."
        self._cautions.append(
            f"The file lacks {lacking}, with {1 - coverage:.1%} of its weight. The filling is from "
            f"{reference.name}.{size * bool(np.isfinite(error))}"
        )
        return coverage, error

    def _put_on_scale(self) -> None:
        clock, cohort, values = self._clock, self._inputs.cohort, self.values
        if clock.source and cohort.transform != "none":
            raise InputError(
                f"{clock.method} takes its markers as they were measured. Leave out {option('transform')}."
            )
        if clock.trained_on is None or cohort.transform == clock.transform:
            return
        if cohort.transform != "none":
            raise InputError(
                f"The clock takes values {SCALES[clock.transform]}, not {option('transform', cohort.transform)}."
            )
        transform = per_million(cohort.library_sizes()) if clock.transform == "logcpm" else Transform(clock.transform)
        with np.errstate(all="ignore"):
            scaled = transform(values.copy())
        impossible = ~np.isfinite(scaled) & ~np.isnan(values)
        if clock.transform == "logit":
            plausibility.impossible_betas(values, self._names)
            impossible |= (values < 0) | (values > 1)
        self._notes.fault(np.asarray(impossible.any(axis=1)), "a marker has no logarithm")
        self.values = np.where(impossible, np.nan, scaled)

    def _members(self) -> list[Flags]:
        """The rows of each formula."""
        clock = self._clock
        if (labels := clock.groups(self._inputs, self._choices)) is None:
            return [np.ones(len(self.values), dtype=bool)]
        known = [label_key(formula.group) for formula in clock.formulas]
        self._notes.fault(~labels.isin(known).to_numpy(), f"{labels.name} is not {' or '.join(known)}")
        return [labels.isin([label]).to_numpy() for label in known]

    def _check_values(self, members: list[Flags], coded: Flags) -> None:
        clock, cohort, values = self._clock, self._inputs.cohort, self.values
        refusing, impossible = "scales" not in cohort.accepted, np.zeros(values.shape, dtype=bool)
        if clock.takes_betas and cohort.transform == "none":
            impossible = plausibility.impossible_betas(values, self._names)
            if clock.trained_on is None and refusing and clock.unit != "share":
                failed, cautions = plausibility.unlike_methylation(self._inputs.likeness, values)
                self._notes.fault(failed, "the sample's betas are unlike human methylation, as if its array had failed")
                self._cautions += cautions
        if clock.trained_on is not None:
            count = clock.trained_on.get("n_samples", 1) / len(members)
            for formula, rows in zip(clock.formulas, members, strict=True):
                impossible[rows] |= plausibility.unlike_training(
                    values[rows], formula, self._names, count, refusing=refusing
                )
            if refusing:
                parts = [values[rows & ~impossible.any(axis=1)] for rows in members]
                plausibility.check_not_swapped(parts, clock.formulas, str(clock.group_column))
        self._notes.on_cells(impossible & coded[:, None], self._names, CODED, is_fault=True)
        self._notes.fault(coded, CODED)
        self._notes.on_cells(impossible, self._names, "not a possible value, or in another unit", is_fault=True)
        values[impossible] = np.nan

    def _fill(self, formula: Formula, rows: Flags) -> None:
        values, sizes, impute, notes = self.values, formula.rule.sizes, self._choices.impute, self._notes
        gaps = np.isnan(values) & rows[:, None]
        if not gaps.any():
            return
        reference, fills, source = self._reference(formula), np.full(len(sizes), np.nan), ""
        if reference:
            fills, source = reference.values, f"filled from {reference.name}"
        if impute and formula.scaling.medians is not None:
            fills = formula.scaling.medians if impute == "median" else formula.scaling.means
            source = f"imputed with the training {impute}"
        elif impute:
            fills = np.where(self._absent, fills, pd.DataFrame(values).agg(impute))
            source = f"imputed with this file's {impute}"
        lacking, coverage = gaps & (sizes > 0), ~gaps @ sizes / sizes.sum()
        # With no marker of its own, a result would be the fills' and not the person's.
        too_few = coverage < LEAST_COVERAGE if reference else coverage == 0
        failed = too_few | (lacking & np.isnan(fills)).any(axis=1)
        notes.on_cells(lacking & failed[:, None], self._names, "missing", is_fault=True)
        if reference and not reference.is_needed:
            return
        notes.on_cells(lacking, self._names, source, is_fault=False)
        np.copyto(values, np.nan_to_num(fills), where=gaps)

    def _check_results(self, results: Floats, age: Floats) -> None:
        clock, (low, high) = self._clock, self._clock.possible_results
        self._notes.fault(
            ~((low <= results) & (results <= high)),
            "the result is no possible age, so the values do not suit this clock",
        )
        both = ~self._notes.failed & ~np.isnan(age)
        if clock.output == "score" or not both.any():
            return
        is_table = clock.trained_on is None and not clock.source and clock.formulas[0].rule.link == "none"
        if is_table and np.abs(results[both]).max() < HIGHEST_TRANSFORMED < np.median(age[both]) / 2:
            raise InputError(
                f"The weights give at most {results[both].max():.2g}, for ages of about {np.median(age[both]):.3g}. "
                f"They seem to need a transform, such as {option('age_transform', 'horvath')}."
            )
        youngest, oldest = (clock.trained_on or {}).get("age_range") or (-np.inf, np.inf)
        if outside := int(((age < youngest) | (age > oldest))[both].sum()):
            self._cautions.append(
                f"'{clock.method}' was trained on ages {youngest:g} to {oldest:g}. Outside them: "
                f"{counted(outside, 'row')}."
            )

    def run(self) -> Applied:
        clock, inputs, notes = self._clock, self._inputs, self._notes
        coverage, fill_error = self._coverage()
        coded = rows_with_codes(self.values)
        self._put_on_scale()
        self._cautions += clock.prepared(self.values, self._names, self._choices, notes)
        members = self._members()
        self._check_values(members, coded)
        notes.fault(inputs.rows["outside"].to_numpy(), OUTSIDE_RANGE)
        age, impossible_age = inputs.ages(clock.age_unit)
        notes.fault(impossible_age & clock.needs_age, "the age is not possible")
        notes.fault(np.isnan(age) & clock.needs_age, "no age")
        notes.remark(impossible_age, "the age is not possible, so there is no divergence")

        results, divergences = np.full((2, len(age)), np.nan)
        for formula, rows in zip(clock.formulas, members, strict=True):
            self._fill(formula, rows)
            results[rows] = clock.results(formula, self.values, np.nan_to_num(age), inputs, notes)[rows]
            if line := formula.age_line:
                divergences[rows] = (results - line.intercept - line.slope * age)[rows]
        self._check_results(results, age)
        notes.remark(
            np.full(len(age), fill_error > 0),
            f"the absent markers may move it by {fill_error:.2g} {clock.unit}".strip(),
        )
        results[notes.failed], divergences[notes.failed] = np.nan, np.nan
        return Applied(
            results=results,
            divergences=divergences if clock.formulas[0].age_line else residuals_on_age(results, age),
            notes=notes.texts,
            coverage=coverage,
            n_absent=int(self._absent.sum()),
            fill_error=fill_error,
            cautions=self._cautions,
        )


def results_table(clock: Definition, inputs: Inputs, applied: Applied) -> pd.DataFrame:
    columns = {clock.output: applied.results, "note": applied.notes, "divergence": applied.divergences}
    return pd.DataFrame({"sample": inputs.rows["sample"], **columns, "age": inputs.age})
