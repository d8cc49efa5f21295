"""The report of `reproduce`, and the drawing of its panels."""

from itertools import count

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from agesift.papers._experiment import Finding, Panel
from agesift.papers._reproduction import Reproduction
from agesift.report._frame import Listing, Picture, Report, Section
from agesift.report._style import BLUE, GREY, INK, ORANGE, house_style, points, sheet

COLOURS = {"misleading": ORANGE, "valid": BLUE, "reference": INK, "faint": GREY}


def draw_panel(panel: Panel, ax: Axes) -> None:
    cycle = (f"C{number}" for number in count())
    for series in panel.series:
        colour, label, table = COLOURS.get(series.role) or next(cycle), series.label or "_unnamed", series.table()
        x, y = table["x"], table["y"]
        if series.kind == "points":
            points(ax, x, y, colour, label)
        elif series.kind == "bars":
            ax.bar(x, y, 0.95 * np.ptp(x) / max(len(x) - 1, 1), color=colour, label=label)
        elif series.kind == "span":
            ax.axvspan(x.iloc[0], x.iloc[-1], color=colour, alpha=0.2, lw=0, label=label)
        elif series.kind == "mark":
            ax.vlines(x, 0, 1, transform=ax.get_xaxis_transform(), color=colour, ls="--", lw=1.2, label=label)
        else:
            ax.plot(x, y, color=colour, lw=1.5, label=label, zorder=3, clip_on=False)
            if table["low"].count():
                ax.fill_between(x, table["low"], table["high"], color=colour, alpha=0.2, lw=0)
    if panel.from_zero:
        ax.set_ylim(0, 1.1 * ax.get_ylim()[1] if ax.get_ylim()[1] > 0.06 or table["y"].max() > 0 else 1)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=3))
    ax.tick_params(labelsize=7.5)
    ax.set_title(panel.title, fontsize=8.5)
    ax.set_xlabel(panel.x_label, fontsize=8)
    ax.set_ylabel(panel.y_label, fontsize=8)
    if len(ax.get_legend_handles_labels()[0]) > 1:
        ax.legend(fontsize=7)


def figure(finding: Finding) -> Figure:
    rows, columns = len(finding.rows), len(finding.rows[0])
    drawn = sheet((2.9 if rows == 1 else 2.2) * rows, left=0.7, top=0.45)
    axes = drawn.subplots(rows, columns, squeeze=False, gridspec_kw={"hspace": 0.6, "wspace": 0.12 * columns})
    for panel, ax in zip((panel for row in finding.rows for panel in row), axes.flat, strict=True):
        draw_panel(panel, ax)
    return drawn


def _section(name: str, finding: Finding) -> Section:
    paper, number = name.split("-")
    facts = [
        f"The paper: {finding.claim}",
        f"Here, it {'holds' if finding.holds else 'does not hold'}. {finding.measured}",
    ]
    facts += [f"Stand-in: {finding.stand_in}"] * bool(finding.stand_in)
    picture = Picture(name, figure(finding), f"{finding.setting} The numbers are in {name}.csv.")
    return Section(f"{paper.capitalize()} paper, Figure {number.upper()}: {finding.title}", [facts, picture])


def build(result: Reproduction) -> Report:
    with house_style():
        sections = [_section(name, finding) for name, finding in result.findings.items()]
    rows = [
        (f"{name}: {one.title}", "yes" if one.holds else "no", "stand-in" * bool(one.stand_in))
        for name, one in result.findings.items()
    ]
    return Report(
        title="The two papers, rerun",
        headline=result.sentence.split(";")[0].rstrip("."),
        verdict="Each figure is recomputed with agesift's own analyses, and its claim checked on the numbers.",
        answers=[],
        cautions=result.cautions,
        sections=[Section("Overview", [Listing(("Experiment", "Holds", "Data"), rows)]), *sections],
        methods="",
        tables={"claims": result.claims} | {name: finding.table for name, finding in result.findings.items()},
        summary={"sentence": result.sentence, "claims": result.claims.to_dict("records")},
        settings={"runs": result.runs},
        record=result.record,
        seed=result.seed,
    )
