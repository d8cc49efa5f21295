"""What every analysis's result has."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from agesift.cohort._record import Record
from agesift.io._output import Output

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Result:
    """A subclass names its module of `agesift.report`, which has `build` and `DRAWINGS`."""

    REPORT: ClassVar[str]

    record: Record
    seed: int

    def __post_init__(self) -> None:
        """Every table of features gets their annotation."""
        for name, table in vars(self).items():
            for key in {"feature", "marker"}.intersection(table.columns if isinstance(table, pd.DataFrame) else ()):
                object.__setattr__(self, name, self.record.about.beside(table, key))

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
        """Write the report, summary, tables and figures.

        Parameters
        ----------
        directory : path
            A new folder, an empty one, or one that holds only unchanged output of agesift, which is replaced whole.

        Returns
        -------
        Path
            That of report.html.
        """
        output = Output.folder(directory, self.record.source.paths)
        output.check()
        output.write_files(self._report().files())
        return output.path / "report.html"

    def _report(self) -> Any:
        return _reporter(self.REPORT).build(self)

    def _plot(self, name: str, ax: "Axes | None", *arguments: object) -> "Axes":
        drawn: Axes = _reporter("style").plot(_reporter(self.REPORT).DRAWINGS[name], self, ax, *arguments)
        return drawn

    def _repr_html_(self) -> str:
        return str(self._report().notebook_view())

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.sentence}>"


def plotting[Function: Callable[..., Any]](**parameters: tuple[str, str]) -> Callable[[Function], Function]:
    """Completes a plot method's docstring. Each keyword is a parameter before `ax`, with its type and meaning."""

    def decorate(method: Function) -> Function:
        entries = parameters | {"ax": ("Axes, optional", "By default those of a new pyplot figure.")}
        listed = "".join(f"{name} : {kind}\n    {meaning}\n" for name, (kind, meaning) in entries.items())
        returns = "Returns\n-------\nAxes\n    Those that were drawn on."
        method.__doc__ = f"{method.__doc__}\n\nParameters\n----------\n{listed}\n{returns}"
        return method

    return decorate


def _reporter(module: str) -> Any:
    """Imported late, so that computing never loads Matplotlib."""
    return import_module(f"agesift.report._{module}")
