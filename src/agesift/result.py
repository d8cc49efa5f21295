"""What every analysis's result has, and the wording they share."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from agesift.record import Record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from agesift.report.frame import Report

LEVEL = 0.05


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Result:
    """A subclass names its module of `agesift.report`, which has `build` and `DRAWINGS`."""

    REPORT: ClassVar[str]

    record: Record
    seed: int

    @property
    def n_samples(self) -> int:
        return self.record.n_samples

    @property
    def n_features(self) -> int:
        return self.record.n_features

    @property
    def sentence(self) -> str:
        """The finding in plain words."""
        raise NotImplementedError

    @property
    def finding(self) -> str:
        """What a command prints."""
        return self.sentence

    @property
    def cautions(self) -> list[str]:
        """What a reader must know beside the finding."""
        return []

    def save(self, directory: str | PathLike[str]) -> Path:
        """Writes the report, summary, tables and figures to a folder, and returns the report's path."""
        return self.report().save(Path(directory))

    def report(self) -> "Report":
        report: Report = _report(self.REPORT).build(self)
        return report

    def _plot(self, name: str, ax: "Axes | None", *arguments: object) -> "Axes":
        drawn: Axes = _report("style").plot(_report(self.REPORT).DRAWINGS[name], self, ax, *arguments)
        return drawn

    def _repr_html_(self) -> str:
        return self.report().notebook_view()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.sentence}>"


def _report(module: str) -> Any:
    """Imported late, so that computing never loads Matplotlib."""
    return import_module(f"agesift.report.{module}")


def format_p(p: float) -> str:
    if p < 1e-4:
        return "p < 0.0001"
    # Rounding must not carry a p-value across the level.
    return f"p = {p:.4f}" if abs(p - LEVEL) < 0.001 else f"p = {p:.2g}"


def joined(parts: Sequence[str]) -> str:
    """'a, b and c'."""
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}" if parts else ""
