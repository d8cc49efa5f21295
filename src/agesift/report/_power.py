"""The report of `power`, and its figures."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from agesift._errors import InputError
from agesift._version import __version__
from agesift.planning._power_result import MOST_EFFECT, PowerResult
from agesift.report._frame import Listing, Picture, Report, Section
from agesift.report._style import BLUE, ORANGE, house_style, label_age, sheet

TABLES = ("detectable", "power_curves", "false_waves", "replication")


def _draw_effects(ax: Axes, table: pd.DataFrame, column: str) -> None:
    reached = table[np.isfinite(table["effect"])]
    top = 1.3 * np.max(reached["effect"].to_numpy(), initial=0) or MOST_EFFECT
    ax.plot(table[column], table["effect"].where(np.isfinite(table["effect"])), "o-", color=BLUE, ms=4)
    ax.vlines(reached[column], reached["low"], np.minimum(reached["high"], top), color=BLUE, lw=1)
    for place in table[column].drop(reached.index):
        ax.plot(place, top, "^", color=ORANGE, clip_on=False)
    ax.set(ylim=(0, top), ylabel="Smallest effect found, in SDs")


def draw_by_age(result: PowerResult, ax: Axes) -> None:
    _draw_effects(ax, result.by_age, "age")
    label_age(result, ax)


def draw_by_size(result: PowerResult, ax: Axes) -> None:
    table = result.by_size
    _draw_effects(ax, table, "n_subjects")
    ax.set_xlim(left=0)
    ax.set_xlabel(f"Subjects, for a wave at {table['age'].iloc[0]:.3g}" if result.claim == "wave" else "Subjects")


def draw_false_waves(result: PowerResult, ax: Axes, smoothed: bool = False) -> None:
    if result.false_waves.empty:
        raise InputError("False waves are drawn only for a design in which waves were sought.")
    table, name = result.false_waves, "smoothed" if smoothed else "deswan"
    ax.fill_between(table["center"], table[f"{name}_low"], table[f"{name}_high"], color=ORANGE, alpha=0.18, lw=0)
    ax.plot(table["center"], table[f"{name}_mean"], ".-", color=ORANGE, ms=3)
    ax.set(ylim=(0, max(ax.get_ylim()[1], 1)), ylabel=f"Features with {'nominal ' * smoothed}q < 0.05")
    ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.set_title("LOESS + DE-SWAN on noise" if smoothed else "DE-SWAN on straight lines")
    label_age(result, ax)


DRAWINGS = {"by_age": draw_by_age, "by_size": draw_by_size, "false_waves": draw_false_waves}


def _sizes(result: PowerResult) -> Listing:
    headings, rows = ["Subjects", "Age", "Size, SDs", "95% interval"], []
    for n, age, effect, low, high in result.detectable.to_numpy():
        interval = f"{low:.2f} to {high:.2f}" if np.isfinite(high) else f"{low:.2f} or more"
        found = [f"{effect:.2f}", interval] if np.isfinite(effect) else ["none is enough", ""]
        rows.append([f"{n:,.0f}", f"{age:.3g}", *found])
    if result.claim == "change":
        for row in (headings, *rows):
            del row[1]
    return Listing(headings, rows)


def _true_effects(result: PowerResult) -> Section:
    figure, is_wave = sheet(3.0), result.claim == "wave"
    axes = figure.subplots(1, 1 + is_wave, squeeze=False, gridspec_kw={"wspace": 0.25})[0]
    draw_by_size(result, axes[-1])
    planted = f"The change is a steady rise or fall over all ages, in {result.percent} of the features."
    if is_wave:
        draw_by_age(result, axes[0])
        planted = (
            f"The wave is a step up or down in {result.percent} of the features, mostly within "
            f"{2 * result.scale:.3g} units of age of its crest, on top of their straight lines."
        )
    found = (
        f"With 95% intervals for the simulation's own error. A triangle: no size up to {MOST_EFFECT:g} SDs is enough."
    )
    parts = Picture("detectable", figure, found), _sizes(result)
    return Section(f"True {result.claim}s", [f"{planted} Its size is in each feature's residual SDs.", *parts])


def _false_waves(result: PowerResult) -> Section:
    figure, panels = sheet(3.0), 1 + int(result.false_waves["smoothed_mean"].notna().any())
    axes = figure.subplots(1, panels, squeeze=False, gridspec_kw={"wspace": 0.25})[0]
    for ax, smoothed in zip(axes, (False, True), strict=False):
        draw_false_waves(result, ax, smoothed)
    caption = (
        f"The mean and 95% envelope of the counts, at a half-width of {result.half_width:g}, where there is no wave. "
        "Their peaks come from the design."
    )
    return Section("False waves", [Picture("false_waves", figure, caption)])


def _second_cohorts(result: PowerResult) -> Section:
    rows = [(f"{n:,}", part, f"{power:.0%}") for n, part, power in result.replication.to_numpy()]
    caption = (
        "For a second cohort with these ages and this noise, and the pattern as large as it is here without its luck."
    )
    return Section("Replication", [Listing(("Subjects", "What replicates", "Power"), rows, caption)])


def build(result: PowerResult) -> Report:
    with house_style():
        sections = [_true_effects(result)]
        sections += [_false_waves(result)] if len(result.false_waves) else []
        sections += [_second_cohorts(result)] if len(result.replication) else []
    found = "a crest is found within a tenth of the age range" if result.claim == "wave" else "a change is found"
    return Report(
        title="What can this design show?",
        headline=f"The smallest {result.claim} that this design can find",
        verdict=result.sentence,
        answers=[],
        cautions=result.cautions,
        sections=sections,
        methods=f"With agesift {__version__} (seed {result.seed}), we added a {result.claim} to "
        f"{result.percent} of the features of cohorts built from this design's ages and {result.noise}. For each "
        f"age and size, up to {result.runs} adaptively chosen trials estimated the size at which {found} in 80% of "
        f"cohorts. {result.sentence}",
        tables={name: table for name in TABLES if len(table := getattr(result, name)) or name == "power_curves"},
        summary={"sentence": result.sentence}
        | {name: getattr(result, name).to_dict("records") for name in ("detectable", "replication")},
        settings={
            name: getattr(result, name) for name in ("claim", "from_cohort", "share", "scale", "half_width", "runs")
        },
        record=result.record,
        seed=result.seed,
    )
