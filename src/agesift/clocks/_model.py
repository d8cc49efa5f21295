"""A clock that is ready to apply: fitted here, saved earlier, published, or from a table of weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agesift import _options as options
from agesift._errors import InputError, about_file, option
from agesift._options import refuse_unused
from agesift._wording import listing
from agesift.clocks._rule import Formula
from agesift.clocks._storage import DESCRIBED, to_json
from agesift.clocks._training import medians
from agesift.cohort._choices import SCALES, YEARS
from agesift.cohort._cohort import OUTSIDE_RANGE, Cohort
from agesift.cohort._faults import rows_with_codes
from agesift.cohort._labels import folded, label_key
from agesift.cohort._record import LeftOut
from agesift.cohort._requirements import check_is_cohort
from agesift.cohort._transforms import Transform, per_million
from agesift.cohort._units import OLDEST_HUMAN
from agesift.io._options import Chosen, ReadOptions
from agesift.io._output import Output
from agesift.io._reader import read_cohort
from agesift.io._table import Names
from agesift.parallel._chunks import Runner
from agesift.parallel._settings import checked_jobs
from agesift.stats._arrays import Flags, Floats


@dataclass(frozen=True, kw_only=True, repr=False)
class Clock:
    """Gives each person a result that does not depend on who else is in the file.

    Attributes
    ----------
    method : str
        How it was built, or its published name.
    output : {'biological_age', 'score'}
        A score has no age scale.
    markers : list of str
        The features that it needs.
    transform : str
        That of the training data. The clock applies it to values that have none.
    notes : list of str
        What a user of the clock must know.
    trained_on : dict or None
        The size, settings and checksum of the training data.
    left_out : list
        What training left out, by name. It is not saved, since clocks get shared.
    """

    method: str
    output: str
    markers: Sequence[str]
    formulas: Sequence[Formula]
    transform: str = "none"
    age_unit: str | None = None
    group_column: str | None = None
    notes: Sequence[str] = ()
    trained_on: Mapping[str, Any] | None = None
    left_out: Sequence[LeftOut] = ()
    inputs: Sequence[Path] = ()

    @property
    def needs_age(self) -> bool:
        return any(formula.rule.needs_age for formula in self.formulas)

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the clock as readable JSON, which `agesift.load_clock` opens.

        Parameters
        ----------
        path : path
            A new file that ends in .json, or unchanged output of agesift.

        Returns
        -------
        Path
            The file.
        """
        if type(self) is not Clock:
            raise InputError(f"'{self.method}' is built in. Load it by its name.")
        content = to_json({name: getattr(self, name) for name in DESCRIBED}, self.formulas, self.markers)
        Output.file(path, ".json", self.inputs).write_file(content)
        return Path(path)

    def read(
        self, path: Any, *, columns: Mapping[str, str] | None = None, jobs: int | None = None, **options: Any
    ) -> Cohort:
        """Read the columns that this clock needs, and no others.

        Parameters
        ----------
        path : path, DataFrame or AnnData
            The people's data.
        columns : dict, optional
            The column that holds each marker, where the names differ.
        jobs : int, optional
            Threads; by default, or with -1, one per core.
        **options
            Those of `agesift.read`.

        Returns
        -------
        Cohort
            For `predict`.
        """
        given = ReadOptions(**options).given()
        unused = ("features", "covariates", "categorical", *(() if self.group_column else ("by",)))
        refuse_unused("on a clock that is already built", **{name: given.get(name) for name in unused})
        if given.get("transform") == self.transform:
            del given["transform"]
        defaults: dict[str, Any] = {
            "age": "age" if self.needs_age else None,
            "subject": "none",
            "transform": "none",
            "by": self.group_column,
            "covariates": [],
            # Each row is scored on its own, and one with a code gets a note.
            "accept": ["codes", "ages", "copies"],
        }
        chosen = Chosen(
            lambda names: self._columns(names, columns or {}),
            [*(columns or {}).values(), *self.markers],
            self.transform == "logcpm",
        )
        return read_cohort(path, ReadOptions(**defaults | given), checked_jobs(jobs), chosen)

    def _marker(self, name: str, keyword: str) -> str:
        """The marker that a user's name means."""
        for marker in self.markers:
            if folded(marker) == folded(name):
                return marker
        raise InputError(
            f"{option(keyword)} names '{name}', which is not among the clock's markers: {listing(self.markers, 15)}."
        )

    def _usual_column(self, marker: str, names: Sequence[str]) -> str:
        return marker

    def _columns(self, names: Sequence[str], columns: Mapping[str, str]) -> list[int]:
        if not isinstance(columns, Mapping):
            raise InputError(f"{option('columns')} must map each marker to its column.")
        mapped = {self._marker(marker, "columns"): column for marker, column in columns.items()}
        wanted = [mapped.get(marker) or self._usual_column(marker, names) for marker in self.markers]
        found = Names(names).find_all(wanted, "columns")
        if len(found) < len(wanted):
            raise InputError(f"Two of the clock's markers would come from one column. Correct {option('columns')}.")
        return found

    def _prepared(
        self, values: Floats, columns: Sequence[str], units: Mapping[str, str]
    ) -> tuple[Floats, list[tuple[Flags, str]]]:
        """The values as the formula takes them, and the rows that can have no result, with the cause."""
        if units:
            raise InputError(
                f"{option('units')} applies to PhenoAge only. Give '{self.method}' the units it was built with."
            )
        return values, []

    def _on_scale(self, cohort: Cohort, values: Floats) -> tuple[Floats, list[tuple[Flags, str]]]:
        if self.trained_on is None or cohort.transform == self.transform:
            return values, []
        if cohort.transform != "none":
            raise InputError(
                f"The clock takes values {SCALES[self.transform]}, not {option('transform', cohort.transform)}."
            )
        transform = per_million(cohort.library_sizes()) if self.transform == "logcpm" else Transform(self.transform)
        with np.errstate(all="ignore"):
            scaled = transform(values)
        impossible = ~np.isfinite(scaled) & ~np.isnan(values)
        if self.transform == "logit":
            impossible |= (values < 0) | (values > 1)
        return np.where(impossible, np.nan, scaled), [(np.asarray(impossible.any(axis=1)), "a marker has no logarithm")]

    def _ages(self, ages: Floats, declared: str | None) -> Floats:
        """In the clock's unit, which they are taken to have unless another is declared."""
        if self.age_unit is None:
            return ages
        converted = ages * (YEARS[declared or self.age_unit] / YEARS[self.age_unit])
        oldest = np.fmax.reduce(converted, initial=0) * YEARS[self.age_unit]
        if oldest > OLDEST_HUMAN:
            raise InputError(
                f"The ages reach {oldest:,.0f} years. If they are not in {self.age_unit}, pass {option('age_unit')}."
            )
        return converted

    def predict(
        self,
        cohort: Cohort,
        *,
        columns: Mapping[str, str] | None = None,
        units: Mapping[str, str] | None = None,
        impute: str | None = None,
    ) -> pd.DataFrame:
        """Apply the clock.

        Parameters
        ----------
        cohort : Cohort
            The people.
        columns : dict, optional
            The feature that holds each marker, where the names differ.
        units : dict, optional
            The unit of each of PhenoAge's markers, where it is not the published one. CRP's is always needed.
        impute : {'median'}, optional
            Fills gaps with the training medians, or for a clock without any with this cohort's.

        Returns
        -------
        DataFrame
            One row for each row of the input, in its order, with a `note` wherever there is no result.
        """
        check_is_cohort(cohort)
        options.check_choice("impute", impute, (None, "median"))
        with about_file(cohort.source.file):
            positions = np.array(self._columns(list(cohort.features), columns or {}))
            rows, values = cohort.sample_by_sample().every_row(positions)
            coded = rows_with_codes(values), "a value looks like a code for a missing one"
            values, off_scale = self._on_scale(cohort, values)
            values, faults = self._prepared(values, list(cohort.features[positions]), units or {})
            age = self._ages(rows["age"].to_numpy(), cohort.declared_age_unit)
            if self.group_column and cohort.group_name is None:
                raise InputError(
                    f"This clock was fitted per {self.group_column}. Name that column with {option('by')}."
                )
        groups = rows["group"].astype(object).map(label_key, na_action="ignore").to_numpy()
        faults += [
            *off_scale,
            coded,
            (rows["outside"].to_numpy(), OUTSIDE_RANGE),
            (np.isnan(age) & self.needs_age, "no age"),
        ]
        if self.group_column:
            known = [label_key(formula.group) for formula in self.formulas]
            if len(set(known)) < len(known):
                raise InputError(
                    f"The clock was fitted apart on spellings of one {self.group_column}: "
                    f"{listing(formula.group for formula in self.formulas)}. Fit it again."
                )
            faults.append(
                (~pd.Series(groups).isin(known).to_numpy(), f"{self.group_column} is not {' or '.join(known)}")
            )

        notes = np.full(len(rows), "", dtype=object)
        result, divergence = np.full((2, len(rows)), np.nan)
        for formula in self.formulas:
            own = (
                np.flatnonzero(groups == label_key(formula.group))
                if formula.group is not None
                else np.arange(len(rows))
            )
            result[own], notes[own] = self._applied(formula, values[own], age[own], impute)
            if line := formula.age_line:
                divergence[own] = result[own] - line.intercept - line.slope * age[own]
        for faulty, cause in reversed(faults):
            result[faulty], divergence[faulty], notes[faulty] = np.nan, np.nan, cause
        table = pd.DataFrame({"sample": rows["sample"], self.output: result, "note": notes})
        return table.assign(divergence=divergence) if self.formulas[0].age_line else table

    def _applied(self, formula: Formula, values: Floats, age: Floats, impute: str | None) -> tuple[Floats, list[str]]:
        used = np.any(formula.rule.weights.reshape(len(self.markers), -1), axis=1)
        gaps, scaling = np.isnan(values) & used, formula.scaling
        source = "the training median"
        if impute and scaling.medians is None:
            empty = np.isnan(values).all(axis=0)
            own = np.where(empty, np.nan, medians(values, Runner(values.shape[1], len(values), 1)))
            scaling, source = replace(scaling, medians=own), "this file's median"
        standardised = (scaling if impute else replace(scaling, medians=None)).standardised(values)
        standardised[:, ~used] = 0.0
        # With no marker of its own, a result would be the medians' and not the person's.
        failed = np.isnan(standardised).any(axis=1) | (gaps.sum(axis=1) == used.sum())
        result = np.where(failed, np.nan, formula.rule(np.nan_to_num(standardised), np.nan_to_num(age)))
        markers, notes = np.array(self.markers, dtype=object), [""] * len(values)
        for row in np.flatnonzero(gaps.any(axis=1)):
            notes[row] = f"{'missing' if failed[row] else f'imputed with {source}'}: {listing(markers[gaps[row]])}"
        return result, notes

    def __repr__(self) -> str:
        return f"<Clock '{self.method}' on {listing(self.markers)}>"
