"""The report of `power`, and its figures."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from agesift._version import __version__
from agesift.planning._power import MOST_EFFECT, PowerResult
from agesift.report._frame import Listing, Picture, Report, Section
from agesift.report._style import BLUE, ORANGE, house_style, label_age, sheet


def _draw_effects(ax: Axes, table: pd.DataFrame, column: str) -> None:
    reached = table[np.isfinite(table["effect"])]
    top = 1.3 * np.max(reached["effect"].to_numpy(), initial=0) or MOST_EFFECT
    ax.plot(table[column], table["effect"].where(np.isfinite(table["effect"])), "o-", color=BLUE, ms=4)
    ax.vlines(reached[column], reached["low"], np.minimum(reached["high"], top), color=BLUE, lw=1)
    for place in table[column].drop(reached.index):
        ax.plot(place, top, "^", color=ORANGE, clip_on=False)
    ax.set(ylim=(0, top), ylabel="Smallest step found, in SDs")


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
    ax.set_xlabel(f"Subjects, for a wave at {table['age'].iloc[0]:.3g}")


def draw_false_waves(result: PowerResult, ax: Axes, smoothed: bool = False) -> None:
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


def build(result: PowerResult) -> Report:
    with house_style():
        figures = [sheet(3.0), sheet(3.0)]
        axes = [ax for figure in figures for ax in figure.subplots(1, 2, gridspec_kw={"wspace": 0.25})]
        draw_by_age(result, axes[0])
        draw_by_size(result, axes[1])
        draw_false_waves(result, axes[2])
        draw_false_waves(result, axes[3], smoothed=True)
    wave = (
        f"The wave is a step up or down in {result.share:.0%} of the features, mostly within "
        f"{2 * result.scale:.3g} units "
        "of age of its crest, on top of their straight lines. Its size is in each feature's residual SDs."
    )
    found = (
        f"With 95% intervals for the simulation's own error. A triangle: no step up to {MOST_EFFECT:g} SDs is enough."
    )
    rows = [
        (f"{n:,.0f}", f"{age:.3g}", _effect(effect), f"{_effect(low)} to {_effect(high)}")
        for n, age, effect, low, high in result.detectable.to_numpy()
    ]
    false = (
        f"The mean and 95% envelope of the counts, at a half-width of {result.half_width:g}, where there is no wave. "
        "Their peaks come from the design. A panel is empty if the ages are too few for LOESS."
    )
    noise = (
        "the cohort's own residuals, with each subject's sign flipped at random"
        if result.from_cohort
        else "simulated noise"
    )
    return Report(
        title="What can this design show?",
        headline="The smallest wave that this design can find",
        verdict=result.sentence,
        answers=[],
        cautions=result.cautions,
        sections=[
            Section(
                "True waves",
                [
                    wave,
                    Picture("detectable", figures[0], found),
                    Listing(("Subjects", "Age", "Step, SDs", "95% interval"), rows),
                ],
            ),
            Section("False waves", [Picture("false_waves", figures[1], false)]),
        ],
        methods=f"With agesift {__version__} (seed {result.seed}), we added logistic steps to "
        f"{result.share:.0%} of the "
        f"features of cohorts built from this design's ages, straight lines and {noise}. At each age, up to "
        f"{result.runs} adaptively chosen trials estimated the step at which a crest is found within a tenth of "
        "the age "
        f"range in 80% of cohorts. {result.sentence}",
        tables={name: getattr(result, name) for name in ("detectable", "power_curves", "false_waves")},
        summary={"sentence": result.sentence, "detectable": result.detectable.to_dict("records")},
        settings={name: getattr(result, name) for name in ("from_cohort", "share", "scale", "half_width", "runs")},
        record=result.record,
        seed=result.seed,
    )
