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


def _by_size(result: PowerResult) -> pd.DataFrame:
    table = result.detectable
    return table.loc[table["age"] == float(table["age"].mode()[0])]


def draw_by_size(result: PowerResult, ax: Axes) -> None:
    table = _by_size(result)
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


def _effect(size: float) -> str:
    return f"{size:.2f}" if np.isfinite(size) else f"over {MOST_EFFECT:g}"


def _true_effects(result: PowerResult) -> Section:
    figure, is_wave = sheet(3.0), result.claim == "wave"
    axes = figure.subplots(1, 1 + is_wave, squeeze=False, gridspec_kw={"wspace": 0.25})[0]
    draw_by_size(result, axes[-1])
    planted = f"The change is a steady rise or fall over all ages, in {result.share:.0%} of the features."
    if is_wave:
        draw_by_age(result, axes[0])
        planted = (
            f"The wave is a step up or down in {result.share:.0%} of the features, mostly within "
            f"{2 * result.scale:.3g} units of age of its crest, on top of their straight lines."
        )
    found = f"With 95% intervals for the simulation's own error. A triangle: not even {MOST_EFFECT:g} SDs are enough."
    rows = [
        (f"{n:,.0f}", f"{age:.3g}", _effect(effect), f"{_effect(low)} to {_effect(high)}")
        for n, age, effect, low, high in result.detectable.to_numpy()
    ]
    parts = Picture("detectable", figure, found), Listing(("Subjects", "Age", "Size, SDs", "95% interval"), rows)
    return Section(f"True {result.claim}s", [f"{planted} Its size is in each feature's residual SDs.", *parts])


def _false_waves(result: PowerResult) -> Section:
    figure = sheet(3.0)
    for ax, smoothed in zip(figure.subplots(1, 2, gridspec_kw={"wspace": 0.25}), (False, True), strict=True):
        draw_false_waves(result, ax, smoothed)
    caption = (
        f"The mean and 95% envelope of the counts, at a half-width of {result.half_width:g}, where there is no wave. "
        "Their peaks come from the design. A panel is empty if the ages are too few for LOESS."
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
    noise = (
        "the cohort's own residuals, with each unit's sign flipped at random"
        if result.from_cohort
        else "simulated noise"
    )
    found = "a crest is found within a tenth of the age range" if result.claim == "wave" else "a change is found"
    return Report(
        title="What can this design show?",
        headline=f"The smallest {result.claim} that this design can find",
        verdict=result.sentence,
        answers=[],
        cautions=result.cautions,
        sections=sections,
        methods=f"With agesift {__version__} (seed {result.seed}), we added a {result.claim} to "
        f"{result.share:.0%} of the features of cohorts built from this design's ages and {noise}. For each age and "
        f"size, up to {result.runs} adaptively chosen trials estimated the size at which {found} in 80% of cohorts. "
        f"{result.sentence}",
        tables={name: table for name in TABLES if len(table := getattr(result, name)) or name == "power_curves"},
        summary={"sentence": result.sentence, "detectable": result.detectable.to_dict("records")},
        settings={
            name: getattr(result, name) for name in ("claim", "from_cohort", "share", "scale", "half_width", "runs")
        },
        record=result.record,
        seed=result.seed,
    )
