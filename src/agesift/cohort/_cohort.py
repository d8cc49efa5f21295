"""The validated input that every analysis takes."""

from collections.abc import Collection, Sequence
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agesift._errors import InputError, option
from agesift.cohort import _faults as faults
from agesift.cohort import _transforms as transforms
from agesift.cohort._choices import accepted
from agesift.cohort._copies import spare_copies
from agesift.cohort._entries import OUTSIDE_RANGE, Entries, name_of
from agesift.cohort._feature_annotation import checked_annotation
from agesift.cohort._independence import check_independence
from agesift.cohort._inputs import Labelled, labelled
from agesift.cohort._labels import folded
from agesift.cohort._matrix import InMemory, Selection
from agesift.cohort._preparation import prepare
from agesift.cohort._record import MOST_NAMED, LeftOut, Record, Source, covariate_kind
from agesift.cohort._roles import is_personal_id
from agesift.cohort._scan import scan
from agesift.cohort._units import age_unit_of, check_age_scale
from agesift.stats._arrays import Flags, Floats, Indices
from agesift.stats._subjects import Subjects

LIBRARY_SIZE = "log library size"


class Cohort:
    """Samples with an age each, and the features measured on them.

    A Series or DataFrame is matched to pandas `values` by its index; anything else by position. Labels that differ only
    in letter case or padding, or as 1 does from 1.0, are one label.

    Parameters
    ----------
    values : DataFrame or array_like
        Samples x features, with NaN for gaps. An array is used in place, not copied.
    age : array_like
        One per sample, on any continuous axis.
    covariates : DataFrame, optional
        What to adjust for. Numbers enter as straight lines. Text, and whole numbers under a name like batch, are
        categories.
    subject : array_like or "none", optional
        Whose sample each row is, if people were sampled more than once. "none" declares the rows independent.
    related : array_like, optional
        A cage, litter, family or plate. Samples that share one count as one unit; one without a label stands alone.
    time : array_like, optional
        Follow-up from the subject's first sample.
    event : array_like, optional
        1 if follow-up ended in the event, and 0 if not.
    time_unit : {'days', 'weeks', 'months', 'years'}, optional
        The unit of `time`; by default that of the ages.
    group : array_like, optional
        A label, such as sex, for analyses that treat groups apart.
    scores : DataFrame, optional
        Clocks computed elsewhere.
    weights, strata, psu : array_like, optional
        A survey's weights, strata and primary sampling units, for `find_waves`, `clock_effects` and `audit_clocks`.
    age_unit : {'days', 'weeks', 'months', 'years'}, optional
        By default years, if the ages are plainly those of adults.
    age_scale : {'linear', 'log'}, optional
        "log" makes `find_waves` fit on the natural logarithm of age. It still reports ages in their own unit.
    age_range : tuple of float, or str, optional
        The lowest and highest age to keep.
    transform : {'none', 'log', 'log1p', 'logcpm', 'clr', 'logit', 'rank-normal'}, optional
        The scale on which to analyse the values. Raw counts are refused without one.
    min_reads : float, default 10
        With "logcpm", a gene is kept if an age group's worth of samples have this many reads at the median depth.
    annotations : DataFrame, optional
        Columns that are not adjusted for, but that analyses check for confounding.
    feature_annotations : DataFrame, optional
        Symbols and accessions, indexed by the features' names. They appear in tables and figures, and match gene sets.
    accept : str or list of str, optional
        What is real, though it looks like a fault: "codes" for missing values, stray "ages", or "copies" of samples;
        or "scales" unlike those that a clock was trained on.
    source : Source, optional
        Where `read` found the cohort.

    Attributes
    ----------
    samples, age : ndarray
        Sorted by age, in an order that does not depend on the input's. So are all other entries per sample.
    features : Index
        The features' names.
    time : ndarray or None
        What is left of the follow-up at each sample, in the unit of age.
    composition_factors : Series or None
        With "logcpm", each input row's TMM factor.
    left_out : list
        The samples that lack an age, a covariate, a subject, a group or all values, by reason.

    Examples
    --------
    >>> import agesift, pandas as pd
    >>> values = pd.DataFrame({"CRP": [0.4, 1.1, 2.5]}, index=["a", "b", "c"])
    >>> cohort = agesift.Cohort(values, age=pd.Series({"c": 31, "b": 45, "a": 62}))
    >>> list(cohort.samples)
    ['c', 'b', 'a']
    """

    def __init__(
        self,
        values: pd.DataFrame | ArrayLike | Labelled,
        age: ArrayLike,
        covariates: pd.DataFrame | None = None,
        subject: ArrayLike | None = None,
        *,
        related: ArrayLike | None = None,
        time: ArrayLike | None = None,
        event: ArrayLike | None = None,
        time_unit: str | None = None,
        group: ArrayLike | None = None,
        scores: pd.DataFrame | None = None,
        weights: ArrayLike | None = None,
        strata: ArrayLike | None = None,
        psu: ArrayLike | None = None,
        age_unit: str | None = None,
        age_scale: str | None = None,
        age_range: tuple[float, float] | str | None = None,
        transform: str | None = None,
        min_reads: float | None = None,
        annotations: pd.DataFrame | None = None,
        feature_annotations: pd.DataFrame | None = None,
        accept: str | Collection[str] | None = None,
        source: Source | None = None,
    ) -> None:
        self.source = source or Source()
        self._given = given = labelled(values)
        self.about = checked_annotation(feature_annotations)
        self._values, self.features = given.matrix, pd.Index(given.features, dtype=str)
        self._entries = entries = Entries(given, age, age_range)
        self.age_name, self.age_scale = name_of(age, "age"), age_scale or "linear"
        self.age_unit, self.declared_age_unit = age_unit_of(entries.age, age_unit), age_unit
        check_age_scale(self.age_scale, entries.age[~entries.outside_range])

        independent = isinstance(subject, str) and folded(subject) == "none"
        # `read` makes the checks of independence itself, and so always passes "none".
        asked = self.source.options.get("subject") if self.source.options else "none" if independent else None
        self.declared_independent = folded(asked or "") == "none"
        entries.add_labels(None if independent else subject, related, group)
        self.related_name = None if related is None else name_of(related, "related")
        self.group_name = None if group is None else name_of(group, "group")
        entries.add_tables(covariates, annotations, scores)
        if not independent:
            ages, has_scores = pd.Series(entries.age, name=self.age_name), not entries.scores.empty
            check_independence(given, entries.index, ages, entries.subject, entries.annotations, has_scores=has_scores)
        entries.add_outcome(time, event, time_unit, self.age_unit)
        entries.add_survey(weights, strata, psu)

        self._wanted = np.ones(len(entries.age), dtype=bool)
        self._copies = np.zeros(len(entries.age), dtype=bool)
        self._prepare(transform or "none", min_reads)
        self._scan = scan(self._values, entries.age, entries.samples, self.features)
        if self._scan.like_counts and transform is None:
            raise InputError(
                "The values look like raw sequencing counts, in which differences in depth would pass for aging. Pass "
                f"{option('transform', 'logcpm')}, or if they are not counts, "
                f"{option('transform', 'log')} for intensities and otherwise {option('transform', 'none')}."
            )
        self._arrange()
        self.accepted = accepted(accept)
        self._check_faults(self.accepted)

    def _prepare(self, transform: str, min_reads: float | None) -> None:
        entries = self._entries
        ages = np.where(entries.outside_range, np.nan, entries.age)
        prepared = prepare(self._values, self.features, entries.samples, ages, entries.group, transform, min_reads)
        self._values, self.features, self._filtered = prepared.values, prepared.features, prepared.left_out
        self.transform, self._transform, self._totals = transform, prepared.transform, prepared.totals
        self.min_reads = min_reads
        self.composition_factors = None if prepared.factors is None else pd.Series(prepared.factors, entries.samples)
        if prepared.totals is not None and prepared.has_shallow_library:
            entries.annotations[LIBRARY_SIZE] = np.log(prepared.totals)

    def _check_faults(self, accept: Collection[str]) -> None:
        entries = self._entries
        if "ages" not in accept:
            faults.check_ages(self.age, self.samples, self.age_name, on_log_scale=self.age_scale == "log")
        if "codes" not in accept:
            zeros_are_real = self.transform in ("logcpm", "clr") or self._scan.like_counts
            samples = list(entries.samples)
            faults.check_codes(self._values, self._scan.extremes, self.features, samples, zeros_are_real=zeros_are_real)
            numbers = pd.concat([entries.covariates, entries.scores], axis=1).select_dtypes("number")
            if numbers.size:
                held, extremes = InMemory(numbers.to_numpy(float)), np.array([numbers.min(), numbers.max()], float)
                faults.check_codes(held, extremes, numbers.columns, samples, zeros_are_real=True)
        if "copies" not in accept and self.n_features:
            ids = (column for name, column in self.annotations.items() if is_personal_id(str(name)))
            people = [self.subjects.codes, *(pd.factorize(column)[0] for column in ids)]
            if (copies := spare_copies(self._values, self._rows, self.age, people, self.samples)).any():
                self._copies[self._rows[copies]] = True
                self._arrange()

    def _arrange(self) -> None:
        """Sets aside the samples that cannot be used, and sorts the others."""
        entries = self._entries
        lacking = {"no age": np.isnan(entries.age), OUTSIDE_RANGE: entries.outside_range}
        lacking["no values"] = (self._scan.measured == 0) & (self.n_features > 0)
        lacking["a copy of another's values"] = self._copies
        lacking |= entries.lacking(self.group_name)
        kept = self._wanted.copy()
        self.left_out = [*self.source.left_out, *self._filtered]
        for reason, lacks in lacking.items():
            if (lacks & kept).any():
                self.left_out.append(LeftOut("sample", reason, tuple(entries.samples[lacks & kept])))
            kept &= ~lacks

        order = entries.order(self._scan.fingerprints)
        self._rows = rows = order[kept[order]]

        self.is_complete: Flags = self._scan.measured[rows] == self.n_features
        self.has_gaps = not self.is_complete.all()
        self.samples = entries.samples[rows]
        self.age = entries.age[rows]
        self.covariates = entries.covariates.iloc[rows].reset_index(drop=True)
        self.annotations = entries.annotations.iloc[rows].reset_index(drop=True)
        self.scores = entries.scores.iloc[rows].reset_index(drop=True)
        self.group = None if entries.group is None else entries.group.iloc[rows].astype(str).to_numpy(dtype=object)
        self.time = entries.outcome[0][rows] if entries.outcome else None
        self.event = entries.outcome[1][rows] if entries.outcome else None
        codes = np.arange(len(rows)) if entries.subject is None else pd.factorize(entries.subject.iloc[rows])[0]
        self.subjects = Subjects(codes)
        self.units = self.subjects
        if entries.related is not None and len(rows):
            self.units = self.subjects.joined(pd.factorize(entries.related.iloc[rows])[0])
        self.sampling = entries.sampling and entries.sampling[rows]
        if self.sampling and len(rows):
            self.units = self.units.joined(self.sampling.units)

    @property
    def axis(self) -> Floats:
        """The ages on the scale that they are fitted on."""
        return np.log(self.age) if self.age_scale == "log" else self.age

    def in_ages(self, table: pd.DataFrame, *columns: str) -> pd.DataFrame:
        """A table with these columns, by default `age`, taken from the fitted axis to ages."""
        return table.assign(**{name: self.from_axis(table[name].to_numpy(float)) for name in columns or ["age"]})

    def from_axis(self, points: Any) -> Any:
        """Points of that scale as ages."""
        return np.exp(points) if self.age_scale == "log" else points

    @property
    def input_rows(self) -> Indices:
        """Where each sample stood in the input."""
        return self._rows

    def aligned(self, given: Any, name: str) -> pd.DataFrame:
        """A further input with an entry for each row of the input, in the order of the samples."""
        return copy(self._entries.inputs).table(given, name).iloc[self._rows].reset_index(drop=True)

    def every_row(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """In input order, none left out: the rows' `sample`, `age` and `outside` range; and what describes them."""
        entries = self._entries
        rows = pd.DataFrame({"sample": entries.samples, "age": entries.age, "outside": entries.outside_range})
        described = {**entries.annotations, **entries.covariates}
        if entries.group is not None:
            described[str(self.group_name)] = entries.group
        return rows, pd.DataFrame({name: np.asarray(column) for name, column in described.items()}, rows.index)

    def every_value(self, features: Indices) -> Floats:
        """Of those rows, as a fresh array."""
        return self._transform(self._values.read(features).astype(np.float64))

    def of_one_age(self) -> "Cohort":
        """For a question that needs no ages, of a file that has none."""
        return self._with_entries(age=np.zeros(len(self._entries.age))) if np.isnan(self._entries.age).all() else self

    def library_sizes(self) -> Floats:
        """Each input row's sum of counts."""
        if self._totals is not None:
            return self._totals
        return transforms.checked_totals("logcpm", self._values, self.features, self._entries.samples)

    def sample_by_sample(self) -> "Cohort":
        """With counts scaled by each library's own total alone, so that no sample's values depend on the others."""
        return self if self._totals is None else self._with(_transform=transforms.per_million(self._totals))

    def as_given(self, samples: Flags) -> Labelled:
        """Some samples' values of all features, before any filter or transform."""
        matrix = Selection(self._given.matrix, np.arange(self._given.matrix.shape[1]), self._rows[samples])
        return Labelled(InMemory(matrix.read(slice(None))), None, self._given.features)

    @property
    def n_samples(self) -> int:
        return len(self._rows)

    @property
    def n_features(self) -> int:
        return len(self.features)

    def some_features(self, count: int) -> Indices:
        """The positions of features that are as good as random, but do not depend on their names or their order."""
        return np.argsort(self._scan.feature_keys, kind="stable")[:count]

    def chunk(self, features: slice | Indices) -> Floats:
        """Read some features. Analyses reach the values through this alone.

        Parameters
        ----------
        features : slice or array of int
            Their positions.

        Returns
        -------
        ndarray
            A fresh samples x features array, on the cohort's scale, with NaN for gaps.
        """
        values = self._values.read(features)
        # Files come column by column. Turning them first makes each gathered row one run of memory.
        rows = (
            np.ascontiguousarray(values).take(self._rows, axis=0) if values.flags.f_contiguous else values[self._rows]
        )
        return self._transform(np.ascontiguousarray(rows, dtype=np.float64), self._rows)

    def to_frame(self) -> pd.DataFrame:
        """Give the samples as a file would hold them.

        Returns
        -------
        DataFrame
            The design, with follow-up in the unit of age, and then the features.
        """
        entries = self._entries
        design: dict[str, Any] = {"sample": self.samples, self.age_name: self.age}
        if self.subjects.repeated and entries.subject is not None:
            design["subject"] = entries.subject.iloc[self._rows].to_numpy()
        if entries.related is not None:
            design[str(self.related_name)] = entries.related.iloc[self._rows].to_numpy()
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
        entries = self._entries
        names = self.samples if entries.subject is None else entries.subject.iloc[self._rows].astype(str).to_numpy()
        return list(names[self.subjects.first_samples])

    def _with(self, **changes: Any) -> "Cohort":
        other = copy(self)
        vars(other).update(changes)
        other._arrange()
        return other

    def _with_entries(self, **changes: Any) -> "Cohort":
        entries = copy(self._entries)
        vars(entries).update(changes)
        return self._with(_entries=entries)

    def adjusted_for(self, annotation: str) -> "Cohort":
        """The same cohort with one of its annotations as a further covariate."""
        entries = self._entries
        covariates = pd.concat([entries.covariates, entries.annotations[[annotation]]], axis=1)
        return self._with_entries(covariates=covariates, annotations=entries.annotations.drop(columns=annotation))

    def adjusted_for_group(self) -> "Cohort":
        """The same cohort with its groups as a categorical covariate, in place of any column of that name."""
        covariates, group = self._entries.covariates, self._entries.group
        assert group is not None
        return self._with_entries(covariates=covariates.assign(**{str(self.group_name): group.astype("category")}))

    def only(self, samples: Flags) -> "Cohort":
        """Some of the samples."""
        return self._with(_wanted=np.isin(np.arange(len(self._entries.age)), self._rows[samples]))

    def record(
        self, n_features: int | None = None, left_out: Sequence[LeftOut] = (), rows: Indices | slice = slice(None)
    ) -> Record:
        """What the cohort holds. An analysis passes the features and rows it could use, and what it could not."""
        covariates = {str(name): covariate_kind(column) for name, column in self.covariates.iloc[rows].items()}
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
            merged=tuple(self._entries.merged),
            group_name=self.group_name,
            related=(self.related_name, len(np.unique(self.units.codes[rows]))) if self.related_name else None,
            age_scale=self.age_scale,
            survey=str(self.sampling[np.arange(self.n_samples)[rows]]) if self.sampling else None,
            feature_names=tuple(self.features) if self.n_features <= MOST_NAMED else (),
            about=self.about,
        )

    def __repr__(self) -> str:
        return f"<Cohort: {self.record().lines()[0]}>"
