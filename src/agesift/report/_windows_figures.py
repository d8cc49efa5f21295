"""The figures of `deswan`. Each `draw_` function fills one axes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from agesift.report._style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    heatmap,
    heatmap_sheet,
    label_age,
    legend_above,
    sheet,
)
from agesift.windows._result import DeswanResult

FEATURES_IN_HEATMAP = 60
STRONGEST_SHADE = 6


def _line(ax: Axes, table: pd.DataFrame, column: str, **style: Any) -> None:
    # Dots keep a window between two untestable ones visible.
    style = {"marker": ".", "ms": 4, "lw": 1.3, "clip_on": False, **style}
    ax.plot(table["center"], table[column], **style)


def _finish(result: DeswanResult, ax: Axes, label: str, columns: int = 3) -> None:
    ax.set_ylim(0, max(ax.get_ylim()[1], 1))
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.set_ylabel(label)
    legend_above(ax, columns)
    label_age(result, ax)


def _count_label(result: DeswanResult) -> str:
    return f"Features with {'nominal ' * result.nominal}q < {result.plan.thresholds[0]:g}"


def draw_curve(result: DeswanResult, ax: Axes) -> None:
    curve = result.curve
    _line(
        ax,
        curve,
        "n_significant",
        color=BLUE,
        lw=2,
        zorder=5,
        label="After LOESS" if result.plan.smoothing else "Observed",
    )
    if result.plan.smoothing:
        _line(ax, curve, "n_unsmoothed", color=ORANGE, zorder=4, label="Without smoothing")
    if result.plan.n_resamples:
        name = result.null_name.capitalize()
        ax.plot(curve["center"], curve["null_mean"], color=INK, lw=1, ls="--", label=f"{name}: mean")
        band = ax.fill_between(curve["center"], curve["null_low"], curve["null_high"], color=GREY, alpha=0.3, lw=1)
        band.set_label("95% envelope, all ages at once")
    # On an axis of its own, in the same legend.
    dotted: dict[str, Any] = {"color": GREEN, "ls": ":", "lw": 1.6}
    ax.plot([], [], label="Smaller half-window (right axis)", **dotted)
    sizes = ax.twinx()
    sizes.plot(curve["center"], curve[["n_younger", "n_older"]].min(axis=1), **dotted)
    sizes.set_ylim(0, 1.1 * max(sizes.get_ylim()[1], 1))
    sizes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    sizes.set_ylabel("Samples in the smaller half")
    sizes.spines["right"].set_visible(True)
    _finish(result, ax, _count_label(result))


def draw_directions(result: DeswanResult, ax: Axes) -> None:
    _line(ax, result.curve, "n_up", color=ORANGE, label="Higher in the older half")
    _line(ax, result.curve, "n_down", color=BLUE, label="Lower in the older half")
    _finish(result, ax, _count_label(result))


def draw_half_widths(result: DeswanResult, ax: Axes) -> None:
    table = result.sensitivity
    table = table[table["measure"].str.startswith("q") & (table["threshold"] == result.plan.thresholds[0])]
    for width, curve in table.groupby("half_width"):
        _line(ax, curve, "n_significant", label=f"Half-width {width:g}")
    _finish(result, ax, _count_label(result))


def draw_thresholds(result: DeswanResult, ax: Axes) -> None:
    table = result.sensitivity[result.sensitivity["half_width"] == result.plan.half_widths[0]]
    for number, threshold in enumerate(result.plan.thresholds):
        for measure, curve in table[table["threshold"] == threshold].groupby("measure", sort=False):
            letter = str(measure)[0]
            style = {"ls": "-" if letter == "q" else ":", "ms": 4 * (letter == "q"), "color": f"C{number}"}
            _line(ax, curve, "n_significant", label=f"{letter} < {threshold:g}", **style)
    _finish(result, ax, "Features" + ", by nominal tests" * result.nominal)


def signed_evidence(result: DeswanResult) -> pd.DataFrame:
    """Features x centers for the leading features, sorted by the direction and age of their least p-value."""
    tests, centers = result.tests, result.plan.centers
    p = tests["p_nominal" if result.nominal else "p"].to_numpy().reshape(len(centers), -1).T
    direction = (tests["auc"] - 0.5 if "auc" in tests else tests["effect"]).to_numpy().reshape(len(centers), -1).T
    known = np.nan_to_num(p, nan=np.inf)
    leading = np.argsort(known.min(axis=1), kind="stable")[: min(FEATURES_IN_HEATMAP, result.n_features)]
    peak = known[leading].argmin(axis=1)
    rows = leading[np.lexsort((peak, direction[leading, peak] > 0))]
    signed = -np.log10(np.maximum(p[rows], 1e-300)) * np.sign(direction[rows])
    return pd.DataFrame(signed, result.record.about.labels(tests["feature"].iloc[rows]), centers)


def draw_heatmap(result: DeswanResult, ax: Axes) -> None:
    signed = signed_evidence(result)
    heatmap(ax, signed, STRONGEST_SHADE, f"Signed -log10 {'nominal ' * result.nominal}p")
    ticks = np.arange(0, signed.shape[1], -(-signed.shape[1] // 12))
    ax.set_xticks(ticks, [f"{center:.4g}" for center in signed.columns[ticks]])
    label_age(result, ax)


DRAWINGS = {
    "curve": draw_curve,
    "directions": draw_directions,
    "half_widths": draw_half_widths,
    "thresholds": draw_thresholds,
    "heatmap": draw_heatmap,
}


def curve_figure(result: DeswanResult) -> Figure:
    figure = sheet(4.2, right=0.7, top=0.55)
    draw_curve(result, figure.add_subplot())
    return figure


def line_figure(result: DeswanResult, name: str) -> Figure:
    figure = sheet(2.7, right=0.7, top=0.5)
    DRAWINGS[name](result, figure.add_subplot())
    return figure


def heatmap_figure(result: DeswanResult) -> Figure:
    figure = heatmap_sheet(signed_evidence(result).index)
    draw_heatmap(result, figure.add_subplot())
    return figure
