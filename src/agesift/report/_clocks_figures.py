"""The figures of `audit_clocks`. Each `draw_` function fills one axes."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from agesift.clocks._result import AuditResult
from agesift.report._style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    heatmap,
    legend_above,
    name_points,
    points,
    sheet,
    shortened,
)

KINDS = {"trained on age": BLUE, "trained on deaths": ORANGE, "published": GREEN, "saved": GREEN, "score": INK}
MARKERS_WITH_INTERVALS = 80
MARKERS_NAMED = 14
HAZARD = "Log hazard ratio per SD of divergence"


def _by_kind(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    return [(kind, table[table["kind"] == kind]) for kind in KINDS if (table["kind"] == kind).any()]


def _intervals(ax: Axes, clocks: pd.DataFrame, columns: list[str]) -> None:
    table = clocks.dropna(subset=columns).reset_index(drop=True)
    for kind, rows in _by_kind(table):
        estimate, low, high = rows[columns].to_numpy().T
        ax.hlines(rows.index, low, high, color=KINDS[kind], lw=1.4)
        ax.plot(estimate, rows.index, "o", color=KINDS[kind], ms=5, label=kind.capitalize())
    ax.axvline(0, color=INK, lw=0.6)
    ax.set_yticks(table.index, [shortened(name, 20) for name in table["clock"]])
    ax.set_ylim(max(len(table), 1) - 0.4, -0.6)


def draw_random(result: AuditResult, ax: Axes) -> None:
    _intervals(ax, result.clocks, ["log_hr", "low", "high"])
    if len(draws := result.random_weights["log_hr"].dropna()):
        counts, edges = np.histogram(
            draws.round(9), 30 if draws.std() > 1e-6 else draws.iloc[0] + np.array([-2e-3, 2e-3])
        )
        heights = 0.95 * counts / counts.max()
        ax.stairs(
            heights,
            edges,
            fill=True,
            color=GREY,
            alpha=0.35,
            transform=ax.get_xaxis_transform(),
            zorder=0,
            label=f"{len(draws):,} random weights",
        )
        ax.update_datalim([(edges[0], 0), (edges[-1], 0)])
        ax.autoscale_view(scaley=False)
    ax.set_xlabel(HAZARD)
    _legend(ax)


def draw_against_equal(result: AuditResult, ax: Axes) -> None:
    _intervals(ax, result.clocks[result.clocks["clock"] != "equal"], ["vs_equal", "vs_equal_low", "vs_equal_high"])
    ax.set_xlabel("Log hazard ratio minus that of equal weights")
    _legend(ax)


def _legend(ax: Axes) -> None:
    if ax.get_legend_handles_labels()[0]:
        legend_above(ax)


def draw_paradox(result: AuditResult, ax: Axes) -> None:
    table = result.clocks.dropna(subset=["rmse", "log_hr"])
    for kind, rows in _by_kind(table):
        ax.vlines(rows["rmse"], rows["low"], rows["high"], color=KINDS[kind], lw=1)
        ax.plot(rows["rmse"], rows["log_hr"], "o", color=KINDS[kind], ms=5, label=kind.capitalize())
    name_points(ax, table[["clock", "rmse", "log_hr"]].to_numpy())
    ax.set(xlabel="Error in predicting age (root mean square)", ylabel="Log hazard ratio per SD")
    _legend(ax)


def draw_markers(result: AuditResult, ax: Axes) -> None:
    table = result.markers.dropna(subset="log_hr")
    ax.axhline(0, color=INK, lw=0.6)
    ax.axvline(0, color=INK, lw=0.6)
    points(ax, table["age_effect"], table["log_hr"], BLUE)
    reach = (table["age_effect"] / table["age_effect"].abs().max()) ** 2 + (
        table["log_hr"] / table["log_hr"].abs().max()
    ) ** 2
    outer = table.loc[reach.nlargest(MARKERS_WITH_INTERVALS).index]
    ax.hlines(outer["log_hr"], outer["age_low"], outer["age_high"], color=BLUE, lw=0.7, alpha=0.6)
    ax.vlines(outer["age_effect"], outer["low"], outer["high"], color=BLUE, lw=0.7, alpha=0.6)
    name_points(ax, outer.head(MARKERS_NAMED)[["marker", "age_effect", "log_hr"]].to_numpy())
    ax.set(xlabel="Change per SD of age, in residual SDs", ylabel="Log hazard ratio per residual SD")


def draw_correlations(result: AuditResult, ax: Axes) -> None:
    table, is_small = result.correlations, len(result.correlations) <= MARKERS_NAMED
    heatmap(ax, table, 1.0, "Correlation of divergences")
    ax.set_xticks(
        range(len(table)), [shortened(name, 13) for name in table.index], fontsize=7, rotation=20 if is_small else 90
    )
    for (row, column), value in np.ndenumerate(table.to_numpy()) if is_small else ():
        colour = "white" if abs(value) > 0.6 else INK
        ax.text(column, row, f"{value:.2f}", ha="center", va="center", fontsize=7, color=colour)


DRAWINGS = {
    "random": draw_random,
    "against_equal": draw_against_equal,
    "paradox": draw_paradox,
    "markers": draw_markers,
    "correlations": draw_correlations,
}


def figure(result: AuditResult, name: str) -> Figure:
    by_clock = 1.1 + 0.26 * len(result.clocks)
    drawn = sheet(3.9) if name in ("paradox", "markers") else sheet(by_clock, left=1.4, right=0.9)
    if name == "correlations" and len(result.correlations) > MARKERS_NAMED:
        drawn.subplots_adjust(bottom=1.0 / by_clock)
    DRAWINGS[name](result, drawn.add_subplot())
    return drawn
