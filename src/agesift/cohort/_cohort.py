"""The validated input that every analysis takes."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agesift._errors import InputError
from agesift._options import check_choice
from agesift._wording import listing
from agesift.cohort import _transforms as transforms
from agesift.cohort._matrix import InMemory, Matrix, Selection
from agesift.cohort._record import SCALES, LeftOut, Record, Source
from agesift.cohort._units import age_unit_of
from agesift.stats._arrays import Flags, Floats, Indices
from agesift.stats._subjects import Subjects

# Squares of larger values would overflow in sums, and no assay produces them.
LARGEST_VALUE = 1e30
OUTSIDE_RANGE = "outside --age-range"


@dataclass(frozen=True)
class Labelled:
    """Values with their names. Without `samples`, other inputs are matched by position."""

    matrix: Matrix
    samples: "pd.Index[Any] | None"
    features: "Sequence[str] | pd.Index[str]"


class Cohort:
    """Samples with an age each, and the features measured on them.

    Parameters
    ----------
    values : DataFrame or array, samples x features, with NaN for gaps. An array is used in place, not copied.
    age : One per sample, on any continuous axis.
    covariates : What to adjust for. Numeric columns enter as straight lines, all others as categories.
    subject : Whose sample each row is, if people were sampled more than once.
    time, event : Follow-up from the subject's first sample, in the unit of `age`, and 1 if it ended in the event.
        The attribute `time` holds what is left of it at each sample.
    group : A label, such as sex, for analyses that treat groups apart.
    scores : Clocks computed elsewhere, for `audit_clocks`.
    age_unit : "days", "weeks", "months" or "years". By default years if the ages are plainly those of adults.
    age_range : The lowest and highest age to keep.
    transform : "log", "log1p", "logcpm" or "rank-normal": the scale on which to analyse the values.
    annotations : Columns that are not adjusted for, but that analyses check for confounding.

    A Series or DataFrame is matched to the rows of a DataFrame `values` by its index; anything else by
    position. Samples that lack an age, a covariate, a subject, a group or all values are listed in `left_out`.
    The attributes hold the samples sorted by age, in an order that does not depend on the input's.
    """

    def __init__(
        self,
        values: pd.DataFrame | ArrayLike | Labelled,
        age: ArrayLike,
        covariates: pd.DataFrame | None = None,
        subject: ArrayLike | None = None,
        time: ArrayLike | None = None,
        event: ArrayLike | None = None,
        *,
        group: ArrayLike | None = None,
        scores: pd.DataFrame | None = None,
        age_unit: str | None = None,
        age_range: tuple[float, float] = (-np.inf, np.inf),
        transform: str = "none",
        annotations: pd.DataFrame | None = None,
        source: Source | None = None,
    ) -> None:
        self.source = source or Source()
        self.age_name = str(getattr(age, "name", None) or "age")
        given = _labelled(values)
        self._values, self.features = given.matrix, pd.Index(given.features, dtype=str)
        self._labelled = given.samples is not None
        self._index = index = pd.RangeIndex(given.matrix.shape[0]) if given.samples is None else given.samples

        def table(given: Any, name: str) -> pd.DataFrame:
            return _aligned(given, name, index, self._labelled)

        self._age, self._age_range = _numbers(table(age, "age"), "age"), age_range
        self.age_unit, self.declared_age_unit = age_unit_of(self._age, age_unit), age_unit
        self._covariates = table(covariates, "covariates").infer_objects()
        self._subject = None if subject is None else table(subject, "subject").iloc[:, 0]
        self._group = None if group is None else table(group, "group").iloc[:, 0]
        self.group_name = None if group is None else str(getattr(group, "name", None) or "group")
        self._scores, self._annotations = table(scores, "scores"), table(annotations, "annotations")
        self._samples = np.array([str(label) for label in index], dtype=object)
        for name, column in self._covariates.select_dtypes("number").items():
            _numbers(column.to_frame(), f"covariate '{name}'")

        if (time is None) != (event is None):
            raise InputError("An outcome needs both the follow-up (--time) and how it ended (--event).")
        self._outcome: tuple[Floats, Floats] | None = None
        if time is not None:
            self._outcome = self._follow_up(
                _numbers(table(time, "time"), "time"), _numbers(table(event, "event"), "event")
            )

        self._wanted = np.ones(len(self._age), dtype=bool)
        self._prepare(transform)
        self._fingerprints, self._measured = self._scan()
        self._arrange()

    def _prepare(self, transform: str) -> None:
        check_choice("transform", transform, SCALES)
        self._transform, kept = transforms.prepare(transform, self._values, self.features, self._samples)
        self.transform, self._filtered = transform, []
        if not kept.all():
            self._filtered = [LeftOut("feature", transforms.LOW_COUNTS, tuple(self.features[~kept]))]
            self._values, self.features = Selection(self._values, np.flatnonzero(kept)), self.features[kept]
        if self._transform.depths is not None:
            self._annotations["log library size"] = np.log(self._transform.depths)

    def _follow_up(self, time: Floats, event: Floats) -> tuple[Floats, Floats]:
        """Each sample's remaining follow-up and its end, from the subject's first sample, even if that is left out."""
        for row in np.flatnonzero(time < 0)[:1]:
            raise InputError(
                f"Follow-up is negative in sample {self._samples[row]}. Correct it, or mark it as missing."
            )
        for row in np.flatnonzero(~np.isnan(event) & (event != 0) & (event != 1))[:1]:
            raise InputError(f"event must be 1 or 0, but is {event[row]:g} in sample {self._samples[row]}.")
        if self._subject is None:
            return time, event
        visits = pd.DataFrame({"age": self._age, "time": time, "event": event})
        by_subject = visits.sort_values(["age", "time", "event"]).groupby(self._subject, observed=True)
        first = by_subject.transform("first", skipna=False).sort_index()
        return (first["time"] - (visits["age"] - first["age"])).to_numpy(), first["event"].to_numpy()

    def _scan(self) -> tuple[Indices, Indices]:
        """A hash of each row, or 0 if no ages are tied, and how many values the row has."""
        multipliers = np.random.PCG64(0).random_raw(len(self.features)) | np.uint64(1)
        fingerprints = np.zeros(len(self._age), dtype=np.uint64)
        measured = np.full(len(self._age), len(self.features))
        tied = len(np.unique(self._age)) < len(self._age)
        for rows, columns, tile in self._values.tiles():
            # One quick pass tells whether a tile needs a closer look.
            has_gaps = not float(np.einsum("ij,ij->", tile, tile)) < LARGEST_VALUE
            if has_gaps:
                self._refuse_infinite(rows, columns, tile)
                measured[rows] -= np.count_nonzero(np.isnan(tile), axis=1)
            if tied:
                # Single precision, so that a last digit lost in a text file cannot reorder the rows. Adding 0
                # and taking the minimum leave one bit pattern each for zero and for a gap.
                single = np.add(tile, 0.0, dtype=np.float32, casting="same_kind")
                bits = (np.fmin(single, np.inf) if has_gaps else single).view(np.uint32)
                fingerprints[rows] += np.einsum("ij,j->i", bits, multipliers[columns])
        return fingerprints, measured

    def _refuse_infinite(self, rows: slice, columns: slice, tile: Floats) -> None:
        too_large = np.abs(tile) >= LARGEST_VALUE
        if too_large.any():
            row, column = np.argwhere(too_large)[0]
            raise InputError(
                f"Feature '{self.features[columns][column]}' is "
                f"{'infinite' if np.isinf(tile[row, column]) else tile[row, column]} in sample "
                f"{self._samples[rows][row]}. Correct the value, or declare it missing with --missing Inf,-Inf."
            )

    def _arrange(self) -> None:
        """Sets aside the samples that cannot be used, and sorts the others."""
        ages = self._age
        lacking = {"no age": np.isnan(ages), OUTSIDE_RANGE: self._outside_range()}
        lacking["no values"] = (self._measured == 0) & (self.n_features > 0)
        lacking |= {f"no {name}": column.isna().to_numpy() for name, column in self._covariates.items()}
        if self._subject is not None:
            lacking["no subject"] = self._subject.isna().to_numpy()
        if self._group is not None:
            lacking[f"no {self.group_name}"] = self._group.isna().to_numpy()
        kept = self._wanted.copy()
        self.left_out = [*self.source.left_out, *self._filtered]
        for reason, lacks in lacking.items():
            if (lacks & kept).any():
                self.left_out.append(LeftOut("sample", reason, tuple(self._samples[lacks & kept])))
            kept &= ~lacks

        # Labels break only the ties between identical rows, so renaming a category changes nothing.
        labels = [column for _, column in self._covariates.items()] + [
            c for c in (self._subject, self._group) if c is not None
        ]
        keys = [
            ages,
            self._fingerprints,
            *(self._outcome or ()),
            *(pd.factorize(_sortable(column), sort=True)[0] for column in labels),
        ]
        order = np.lexsort(keys[::-1])
        self._rows = rows = order[kept[order]]

        self.has_gaps = bool((self._measured[rows] < self.n_features).any())
        self.samples = self._samples[rows]
        self.age = ages[rows]
        self.covariates = self._covariates.iloc[rows].reset_index(drop=True)
        self.annotations = self._annotations.iloc[rows].reset_index(drop=True)
        self.scores = self._scores.iloc[rows].reset_index(drop=True)
        self.group = None if self._group is None else self._group.iloc[rows].astype(str).to_numpy(dtype=object)
        self.time = self._outcome[0][rows] if self._outcome else None
        self.event = self._outcome[1][rows] if self._outcome else None
        codes = np.arange(len(rows)) if self._subject is None else pd.factorize(self._subject.iloc[rows])[0]
        self.subjects = Subjects(codes)

    def _outside_range(self) -> Flags:
        return (self._age < self._age_range[0]) | (self._age > self._age_range[1])

    @property
    def input_rows(self) -> Indices:
        """Where each sample stood in the input."""
        return self._rows

    def aligned(self, given: Any, name: str) -> pd.DataFrame:
        """A further input with an entry for each row of the input, in the order of the samples."""
        return _aligned(given, name, self._index, self._labelled).iloc[self._rows].reset_index(drop=True)

    def every_row(self, features: Indices) -> tuple[pd.DataFrame, Floats]:
        """All rows in input order, none left out: their `sample`, `age`, `group` and `outside` range, and values."""
        rows = {"sample": self._samples, "age": self._age, "outside": self._outside_range()}
        return pd.DataFrame(rows).assign(group=self._group), self._transform(
            self._values.read(features).astype(np.float64)
        )

    def library_sizes(self) -> Floats:
        """Each input row's sum of counts."""
        depths = transforms.prepare("logcpm", self._values, self.features, self._samples)[0].depths
        assert depths is not None
        return depths

    @property
    def n_samples(self) -> int:
        return len(self._rows)

    @property
    def n_features(self) -> int:
        return len(self.features)

    def chunk(self, features: slice | Indices) -> Floats:
        """A fresh samples x features array. Analyses reach the values through this alone."""
        values = self._values.read(features)
        # Files come column by column. Turning them first makes each gathered row one run of memory.
        rows = (
            np.ascontiguousarray(values).take(self._rows, axis=0) if values.flags.f_contiguous else values[self._rows]
        )
        return self._transform(np.ascontiguousarray(rows, dtype=np.float64), self._rows)

    def to_frame(self) -> pd.DataFrame:
        """The samples as a file would hold them, with follow-up in the unit of age."""
        design: dict[str, Any] = {"sample": self.samples, self.age_name: self.age}
        if self.subjects.repeated and self._subject is not None:
            design["subject"] = self._subject.iloc[self._rows].to_numpy()
        if self.group_name is not None and self.group_name not in self.covariates:
            design[self.group_name] = self.group
        if self.time is not None:
            since_first = self.age - self.age[self.subjects.first_samples][self.subjects.codes]
            design |= {"time": self.time + since_first, "event": self.event}
        values = pd.DataFrame(self.chunk(slice(None)), columns=self.features)
        return pd.concat([pd.DataFrame(design), self.covariates, self.scores, values], axis=1)

    @property
    def subject_names(self) -> list[str]:
        """In the order of the subjects' codes."""
        names = self.samples if self._subject is None else self._subject.iloc[self._rows].astype(str).to_numpy()
        return list(names[self.subjects.first_samples])

    def _with(self, **changes: Any) -> "Cohort":
        other = copy(self)
        vars(other).update(changes)
        other._arrange()
        return other

    def adjusted_for(self, annotation: str) -> "Cohort":
        """The same cohort with one of its annotations as a further covariate."""
        covariates = pd.concat([self._covariates, self._annotations[[annotation]]], axis=1)
        return self._with(_covariates=covariates, _annotations=self._annotations.drop(columns=annotation))

    def adjusted_for_group(self) -> "Cohort":
        """The same cohort with its groups as a categorical covariate, in place of any column of that name."""
        assert self._group is not None
        return self._with(_covariates=self._covariates.assign(**{str(self.group_name): self._group.astype("category")}))

    def only(self, samples: Flags) -> "Cohort":
        """Some of the samples."""
        return self._with(_wanted=np.isin(np.arange(len(self._age)), self._rows[samples]))

    def record(
        self, n_features: int | None = None, left_out: Sequence[LeftOut] = (), rows: Indices | slice = slice(None)
    ) -> Record:
        """What the cohort holds. An analysis passes the features and rows it could use, and what it could not."""
        covariates = {str(name): _kind(column) for name, column in self.covariates.iloc[rows].items()}
        age = self.age[rows]
        return Record(
            n_samples=len(age),
            n_subjects=len(np.unique(self.subjects.codes[rows])),
            n_features=self.n_features if n_features is None else n_features,
            age_name=self.age_name,
            age_range=(float(age[0]), float(age[-1])) if len(age) else None,
            has_gaps=self.has_gaps,
            covariates=covariates,
            left_out=(*self.left_out, *left_out),
            source=self.source,
            transform=self.transform,
        )

    def __repr__(self) -> str:
        return f"<Cohort: {self.record().lines()[0]}>"


def is_categorical(column: "pd.Series[Any]") -> bool:
    return not pd.api.types.is_numeric_dtype(column) or pd.api.types.is_bool_dtype(column)


def _kind(column: "pd.Series[Any]") -> str:
    """Categories come with their sizes, where a misspelt one stands out."""
    if not is_categorical(column):
        return "numeric"
    sizes = column.astype(str).value_counts().sort_index()
    return "categories: " + listing((f"{size:,} {label}" for label, size in sizes.items()), 6)


def _sortable(column: "pd.Series[Any]") -> "pd.Series[Any]":
    return column.astype(str) if is_categorical(column) else column


def _labelled(values: pd.DataFrame | ArrayLike | Labelled) -> Labelled:
    if isinstance(values, Labelled):
        return values
    try:
        if isinstance(values, pd.DataFrame | pd.Series):
            frame = pd.DataFrame(values)
            single = all(dtype == np.float32 for dtype in set(frame.dtypes))
            matrix = frame.to_numpy(dtype=np.float32 if single else np.float64)
            return Labelled(
                InMemory(matrix), frame.index if isinstance(values, pd.DataFrame) else None, frame.columns.astype(str)
            )
        matrix = np.ma.filled(values.astype(float), np.nan) if np.ma.isMaskedArray(values) else np.asarray(values)
        if matrix.dtype != np.float32:
            matrix = matrix.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"values must hold numbers, with NaN for gaps: {error}") from error
    if matrix.ndim not in (1, 2):
        raise InputError(f"values must be samples x features, but it has {matrix.ndim} dimensions.")
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    return Labelled(InMemory(matrix), None, [f"feature_{number}" for number in range(1, matrix.shape[1] + 1)])


def _aligned(given: Any, name: str, index: "pd.Index[Any]", by_label: bool) -> pd.DataFrame:
    """A per-sample input as a table in the order of the values' rows."""
    if given is None:
        return pd.DataFrame(index=pd.RangeIndex(len(index)))
    if np.ndim(given) == 0 and not isinstance(given, dict):
        raise InputError(f"{name} must have one entry per sample, not be the single value {given!r}.")
    frame = pd.DataFrame(given)
    if len(frame) != len(index):
        raise InputError(f"{name} has {len(frame):,} rows but values has {len(index):,}. Samples go in rows.")
    if by_label and isinstance(given, pd.Series | pd.DataFrame) and not frame.index.equals(index):
        if index.is_unique and index.isin(frame.index).all():
            frame = frame.loc[index]
        elif not any(side.equals(pd.RangeIndex(len(index))) for side in (index, frame.index)):
            raise InputError(
                f"The index of {name} ({listing(frame.index, 3)}) does not match that of values "
                f"({listing(index, 3)}). Give both the same labels, or pass an array to match by position."
            )
    return frame.reset_index(drop=True).rename(columns=str)


def _numbers(table: pd.DataFrame, name: str) -> Floats:
    try:
        (numbers,) = table.to_numpy(dtype=np.float64, na_value=np.nan).T
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be one number per sample: {error}") from error
    for row in np.flatnonzero(np.abs(numbers) >= LARGEST_VALUE)[:1]:
        raise InputError(f"{name} is {numbers[row]} in data row {row + 1}. Correct it, or mark it as missing.")
    return np.asarray(numbers)
