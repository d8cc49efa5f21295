"""The account of what went into an analysis, which every result carries."""

from dataclasses import dataclass, field
from typing import Any

from agesift._wording import counted, listing

SCALES = {
    "none": "as they were supplied",
    "log": "as base-2 logarithms",
    "log1p": "as base-2 logarithms of one plus the value",
    "logcpm": "as base-2 logarithms of counts per million",
    "rank-normal": "as normal scores of their ranks",
}


@dataclass(frozen=True)
class LeftOut:
    """Samples or columns that take no part, and why."""

    kind: str
    reason: str
    names: tuple[str, ...]

    def __str__(self) -> str:
        return f"{counted(len(self.names), self.kind)} ({self.reason}): {listing(self.names)}"


@dataclass(frozen=True)
class Source:
    """Where a cohort came from: its file, the options it was read with, and what reading left out."""

    file: str | None = None
    sha256: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    left_out: tuple[LeftOut, ...] = ()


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

    def lines(self) -> list[str]:
        size = counted(self.n_samples, "sample")
        if self.n_subjects < self.n_samples:
            size += f" from {counted(self.n_subjects, 'subject')}"
        lines = [f"{size}, {counted(self.n_features, 'feature')}"]
        if self.age_range:
            lines[0] += f", {self.age_name} from {self.age_range[0]:g} to {self.age_range[1]:g}"
        lines += [f"Values {SCALES[self.transform]}"] * (self.transform != "none")
        if self.covariates:
            lines.append("Adjusted for " + ", ".join(f"{name} ({kind})" for name, kind in self.covariates.items()))
        return lines + [f"Left out {entry}" for entry in self.left_out]


# For results that rest on many simulated cohorts.
NO_COHORT = Record(0, 0, 0, "age", None, False, {}, (), Source())
