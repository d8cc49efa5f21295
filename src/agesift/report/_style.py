"""The look that all figures share."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter
from numpy.typing import ArrayLike

from agesift._result import Result
from agesift._wording import printable

INK, BLUE, ORANGE, GREY, GREEN = "#1c2733", "#1f66a8", "#c4510f", "#97a3af", "#2f7d4f"
WIDTH = 8.0
# Past this many, points are drawn as an image, which keeps the report small.
MOST_VECTOR_POINTS = 400


@contextmanager
def house_style() -> Iterator[None]:
    settings: dict[Any, object] = {
        "font.size": 9,
        "axes.titlesize": 9.5,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "savefig.dpi": 200,
        # Users' names stay text: $x_1$ is no formula, and any script is drawn by the viewer's fonts.
        "text.parse_math": False,
        "text.usetex": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "agesift",
    }
    with mpl.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def plot(draw: Callable[..., None], result: Result, ax: Axes | None, *arguments: object) -> Axes:
    """A drawing on the user's axes, or on a new pyplot figure."""
    with house_style():
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.subplots(layout="constrained")[1]
        draw(result, ax, *arguments)
    return ax


def sheet(height: float, left: float = 0.75, right: float = 0.15, top: float = 0.3) -> Figure:
    """An empty figure, with margins in inches. A layout engine would draw everything twice."""
    figure = Figure(figsize=(WIDTH, height))
    figure.subplots_adjust(left=left / WIDTH, right=1 - right / WIDTH, bottom=0.5 / height, top=1 - top / height)
    return figure


def panels(count: int) -> tuple[Figure, list[Axes]]:
    """Small plots, three to a row."""
    rows = max(-(-count // 3), 1)
    figure = sheet(2.4 * rows, left=0.7)
    figure.subplots_adjust(hspace=0.5, wspace=0.36)
    return figure, [figure.add_subplot(rows, min(count, 3), place + 1) for place in range(count)]


def heatmap_sheet(names: "pd.Index[str]") -> Figure:
    left = 0.3 + 0.07 * max(len(shortened(name)) for name in names)
    return sheet(max(0.7 + 0.115 * len(names), 1.8), left=left, right=0.9, top=0.1)


def heatmap(ax: Axes, table: pd.DataFrame, limit: float, label: str, ends: tuple[float, float] | None = None) -> None:
    """A named row for each of the table's, from blue at -limit to red at +limit."""
    image = ax.imshow(
        table,
        aspect="auto",
        interpolation="none",
        cmap=mpl.colormaps["RdBu_r"].with_extremes(bad="#d0d0d0"),
        vmin=-limit,
        vmax=limit,
        extent=(*ends, len(table) - 0.5, -0.5) if ends else None,
    )
    ax.set_yticks(range(len(table)), [shortened(name) for name in table.index], fontsize=7)
    ax.tick_params(axis="y", length=0)
    ax.figure.colorbar(image, cax=ax.inset_axes((1.02, 0, 0.02, 1)), label=label)


def label_age(result: Result, ax: Axes) -> None:
    ax.set_xlabel(shortened(result.record.age_name))
    if result.record.age_scale == "log":
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(NullFormatter())


def legend_above(ax: Axes, columns: int = 4) -> None:
    legend = ax.legend(
        loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, fontsize=8, columnspacing=1.2, borderaxespad=0.3
    )
    # A cloud's points are too faint to be seen alone.
    for line in legend.get_lines():
        line.set(alpha=1, markersize=max(line.get_markersize(), 4))


def points(ax: Axes, x: ArrayLike, y: ArrayLike, colour: str = GREY, label: str | None = None, among: int = 0) -> None:
    """The more there are, the fainter. Groups that should look alike give the number that they are `among`."""
    count = max(np.size(x), among)
    size, opacity = (3.5, 0.8) if count <= MOST_VECTOR_POINTS else (2.0, max(0.08, min(0.6, 800 / count)))
    ax.plot(x, y, "o", color=colour, ms=size, mew=0, alpha=opacity, label=label, rasterized=count > MOST_VECTOR_POINTS)


def name_points(ax: Axes, rows: np.ndarray) -> None:
    """Rows of name, x and y. A name that would cover an earlier one moves down."""
    placed: list[tuple[float, float]] = []
    ax.margins(x=0.12, y=0.08)
    # Until then, the transform has the limits of an empty plot.
    ax.autoscale_view()
    for name, x, y in sorted(rows.tolist(), key=lambda row: -row[2]):
        across, up = ax.transData.transform((x, y)) * 72 / ax.figure.dpi
        drop = 0.0
        while any(abs(across - left) < 50 and abs(up - drop - level) < 8.5 for left, level in placed):
            drop += 1.5
        placed.append((across, up - drop))
        ax.annotate(shortened(name, 20), (x, y), (5, 2 - drop), textcoords="offset points", fontsize=8)


def shortened(name: str, most: int = 32) -> str:
    """A label that fits."""
    name = printable(name)
    return name if len(name) <= most else name[: most - 1] + "…"
