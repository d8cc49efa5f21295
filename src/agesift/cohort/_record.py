"""The account of what went into an analysis, which every result carries."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from agesift._wording import counted, listing
from agesift.cohort._choices import SCALES
from agesift.cohort._feature_annotation import FeatureAnnotation
from agesift.cohort._labels import is_categorical

MOST_NAMED = 40


@dataclass(frozen=True)
class LeftOut:
    """Samples or columns that take no part, and why."""

    kind: str
    reason: str
    names: tuple[str, ...]

    def __str__(self) -> str:
        return f"{counted(len(self.names), self.kind)} ({self.reason}): {listing(self.names)}"


@dataclass(frozen=True)
class Cells:
    """For samples that are sums of cells of one type: each sample's donor, and each type's cells in each donor."""

    donors: dict[str, str]
    counts: dict[str, dict[str, int]]


@dataclass(frozen=True)
class Source:
    """Where a cohort came from: its file, the options it was read with, and what reading left out.

    `paths` are the files that were read, which no output may replace. `notes` are what a reader must know of the
    reading, such as a vendor's warnings.
    """

    file: str | None = None
    sha256: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    left_out: tuple[LeftOut, ...] = ()
    paths: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    cells: Cells | None = None


@dataclass(frozen=True)
class Record:
    """A cohort without its values."""

    n_samples: int
    n_subjects: int
    n_features: int
    age_name: str
    age_range: tuple[float, float] | None
    has_gaps: bool
    covariates: dict[str, str]
    left_out: tuple[LeftOut, ...]
    source: Source
    transform: str = "none"
    # Spellings that were taken for one label.
    merged: tuple[str, ...] = ()
    group_name: str | None = None
    # The column that says which samples are related, and the number of units that it leaves.
    related: tuple[str, int] | None = None
    age_scale: str = "linear"
    survey: str | None = None
    # Only if they are few enough to be printed.
    feature_names: tuple[str, ...] = ()
    about: FeatureAnnotation = field(default_factory=FeatureAnnotation, compare=False)

    def lines(self) -> list[str]:
        size = counted(self.n_samples, "sample")
        if self.n_subjects < self.n_samples:
            size += f" from {counted(self.n_subjects, 'subject')}"
        lines = [f"{size}, {counted(self.n_features, 'feature')}" if self.n_features else size]
        if self.age_range:
            lines[0] += f", {self.age_name} from {self.age_range[0]:g} to {self.age_range[1]:g}"
        if self.feature_names:
            lines.append(f"Features: {listing(self.feature_names, MOST_NAMED)}")
        if self.age_scale == "log":
            lines.append("Fitted on the logarithm of age")
        if self.related:
            lines.append(f"{counted(self.related[1], 'independent unit')}, by {self.related[0]}")
        if self.survey:
            lines.append(f"A survey, with {self.survey}")
        if self.transform != "none":
            lines.append(f"Values {SCALES[self.transform]}")
        if self.group_name:
            lines.append(f"In groups by {self.group_name}")
        if self.merged:
            lines.append(f"Taken as one label: {listing(self.merged)}")
        if self.covariates:
            lines.append("Adjusted for " + ", ".join(f"{name} ({kind})" for name, kind in self.covariates.items()))
        return [*lines, *(f"Left out {entry}" for entry in self.left_out), *self.source.notes]


# For results that rest on many simulated cohorts.
NO_COHORT = Record(0, 0, 0, "age", None, False, {}, (), Source())


def covariate_kind(column: "pd.Series[Any]") -> str:
    """Categories come with their sizes, where a misspelt one stands out."""
    if not is_categorical(column):
        return "numeric"
    sizes = column.astype(str).value_counts().sort_index()
    return "categories: " + listing((f"{size:,} {label}" for label, size in sizes.items()), 6)
