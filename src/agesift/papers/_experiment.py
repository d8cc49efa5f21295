"""What an experiment gets, and what it hands back: a claim, a measurement, and panels to draw."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agesift.cohort._cohort import Cohort
from agesift.parallel._chunks import Progress
from agesift.parallel._processes import in_processes


@dataclass(frozen=True)
class Series:
    """`role` picks the colour. A "mark" is a vertical line at each x; a "span" shades between two."""

    label: str
    x: ArrayLike
    y: ArrayLike = np.nan
    low: ArrayLike = np.nan
    high: ArrayLike = np.nan
    kind: Literal["line", "points", "bars", "mark", "span"] = "line"
    role: Literal["misleading", "valid", "reference", "faint", "any"] = "any"

    def table(self) -> pd.DataFrame:
        columns = np.broadcast_arrays(
            *(np.asarray(part, dtype=float) for part in (self.x, self.y, self.low, self.high))
        )
        return pd.DataFrame(dict(zip(("x", "y", "low", "high"), columns, strict=True)))


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    from_zero: bool = False


@dataclass(frozen=True, kw_only=True)
class Finding:
    """`rows` are the figure's panels. `holds` is the paper's claim, as `measured` here."""

    title: str
    claim: str
    measured: str
    holds: bool
    setting: str
    rows: Sequence[Sequence[Panel]]
    stand_in: str = ""

    @property
    def table(self) -> pd.DataFrame:
        """Everything that the figure draws."""
        pieces = {
            (row, column, panel.title, series.label, number): series.table()
            for row, panels in enumerate(self.rows, start=1)
            for column, panel in enumerate(panels, start=1)
            for number, series in enumerate(panel.series)
        }
        table = pd.concat(pieces, names=["row", "column", "panel", "series", "number", "place"]).reset_index()
        return table.drop(columns=["number", "place"])


@dataclass(frozen=True)
class Bench:
    """`cohort` and `ages` are the user's, where the papers had data that are not public."""

    runs: int
    seed: int
    jobs: int
    cohort: Cohort | None
    ages: tuple[float, ...] | None
    progress: Progress | None
    _done: dict[str, object] = field(default_factory=dict)

    def rng(self, name: str, number: int = 0) -> np.random.Generator:
        """A stream for each name, so that an experiment gives the same alone as among the others."""
        return np.random.default_rng([self.seed, zlib.crc32(name.encode()), number])

    def once[Part](self, name: str, work: Callable[[], Part]) -> Part:
        if name not in self._done:
            self._done[name] = work()
        return self._done[name]  # type: ignore[return-value]

    def repeat[Part](self, name: str, work: Callable[[np.random.Generator], Part]) -> list[Part]:
        rngs = [self.rng(name, number) for number in range(self.runs)]
        return self.once(name, lambda: in_processes(name, work, rngs, self.jobs, self.progress))
