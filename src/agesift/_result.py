"""What every analysis's result has."""

from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from agesift.cohort._record import Record

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from agesift.report._frame import Report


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
    return import_module(f"agesift.report._{module}")
