"""The figures of `find_waves`. Each `draw_` function fills one axes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from agesift._errors import InputError
from agesift._level import LEVEL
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
    panels,
    points,
    sheet,
    shortened,
)
from agesift.waves._result import WavesResult

MOST_FEW_AGES = 6


def has_modules(result: WavesResult) -> bool:
    """Whether counting each module once takes a tenth off the number of features."""
    return bool((1 / result.features["module_size"]).mean() < 0.9)


def has_few_ages(result: WavesResult) -> bool:
    """Too few for a smooth curve."""
    return result.samples["age"].nunique() <= MOST_FEW_AGES


def age_unit(result: WavesResult) -> str:
    return "unit of ln age" if result.record.age_scale == "log" else "unit of age"


def draw_curves(result: WavesResult, ax: Axes, curves: dict[str, pd.DataFrame], colours: list[str]) -> None:
    for (label, curve), colour in zip(curves.items(), colours, strict=False):
        ax.fill_between(curve["age"], curve["low"], curve["high"], color=colour, alpha=0.14, lw=0)
        # A label that starts with an underscore would be left out of the legend.
        ax.plot(curve["age"], curve["rate"], color=colour, lw=1.8, label=" " + shortened(label, 24))
    both = pd.concat([result.rate[:0], *curves.values()])
    ax.set_ylim(0, 1.1 * np.nanmax([both["rate"].max(), min(both["high"].max(), 2 * both["high"].median()), 1e-9]))
    ax.set_ylabel(f"Rate of change (SD per {age_unit(result)})")
    label_age(result, ax)


def needed(part: Any, what: str) -> Any:
    if part is None:
        raise InputError(f"This result has no {what}.")
    return part


def draw_rate(result: WavesResult, ax: Axes) -> None:
    rate = result.rate
    if rate.empty:
        raise InputError("This result has no rate curve: the samples or the ages are too few.")
    ax.fill_between(
        rate["age"],
        rate["low"],
        rate["high"],
        color=BLUE,
        alpha=0.16,
        lw=0,
        label="95% band, all ages at once",
    )
    ax.plot(rate["age"], rate["rate"], color=BLUE, lw=2, label="Rate of change")
    if "rate_without_factors" in rate:
        ax.plot(
            rate["age"],
            rate["rate_without_factors"],
            color=INK,
            lw=1,
            ls="--",
            label="Without shared noise factors",
        )
    if len(narrow := result.narrow_rate):
        ax.plot(narrow["age"], narrow["rate"], color=ORANGE, lw=1.4, label="Narrower kernel")
    if has_modules(result):
        ax.plot(rate["age"], rate["rate_by_module"], color=GREEN, lw=1.6, ls=":", label="Each module once")
    for number, (age, low, high) in enumerate(result.crests[["age", "age_low", "age_high"]].to_numpy()):
        ax.axvspan(low, high, color=ORANGE, alpha=0.15, lw=0, label=None if number else "Crest, 95% interval")
        ax.axvline(age, color=ORANGE, lw=1.2)
        ax.annotate(
            result.format_age(age),
            (age, 1),
            (4, -2),
            ("data", "axes fraction"),
            "offset points",
            color=ORANGE,
            va="top",
        )
    # The band can be many times wider at a thinly sampled end, and must not flatten the rest.
    highest = rate.filter(like="rate").to_numpy().max(initial=narrow["rate"].to_numpy().max(initial=0))
    ax.set_ylim(0, 1.1 * max(highest, min(rate["high"].max(), 2 * rate["high"].median())))
    ax.set_ylabel(f"Rate of change (SD per {age_unit(result)})")
    legend_above(ax, 3)
    label_age(result, ax)


def draw_ages(result: WavesResult, ax: Axes) -> None:
    ages = result.samples["age"].to_numpy()
    distinct, counts = np.unique(ages, return_counts=True)
    step = np.diff(distinct).min()
    # Rounded ages get a bar each, since bins that hold unequal numbers of them draw false spikes.
    if result.record.age_scale == "log" and len(distinct) > 120:
        ax.hist(ages, bins=np.geomspace(ages[0], ages[-1], 41).tolist(), color=GREY, rwidth=0.9)
    elif result.record.age_scale == "log":
        ax.vlines(distinct, 0, counts, color=GREY, lw=3)
    elif np.ptp(ages) / step <= 120 or len(distinct) <= 12:
        ax.bar(distinct, counts, width=max(0.9 * step, np.ptp(ages) / 150), color=GREY)
    else:
        ax.hist(ages, bins=40, color=GREY, rwidth=0.9)
    for number, (low, high) in enumerate(result.checks.thin_ranges):
        ax.axvspan(low, high, color=GREY, alpha=0.18, lw=0, label=None if number else "Thinly sampled")
    ax.yaxis.get_major_locator().set_params(integer=True, nbins=3)  # type: ignore[call-arg]
    ax.set_ylabel("Samples")
    label_age(result, ax)


def draw_feature(result: WavesResult, ax: Axes, rank: int = 0) -> None:
    grid, feature = result.trajectories.grid, result.trajectories.leading[rank]
    points(ax, feature.ages, feature.values)
    if has_few_ages(result):
        means = pd.Series(feature.values).groupby(feature.ages).mean()
        ax.plot(means.index, means, "_", color=BLUE, ms=14, mew=2, zorder=4)
    else:
        ax.fill_between(grid, feature.low, feature.high, color=BLUE, alpha=0.2, lw=0, zorder=3)
        ax.plot(grid, feature.fit, color=BLUE, lw=1.6, zorder=4)
    for age in result.crests["age"]:
        ax.axvline(age, color=ORANGE, lw=0.8)
    ax.set(title=shortened(result.record.about.labels([feature.feature])[0]), ylabel="Value")
    label_age(result, ax)


def draw_volcano(result: WavesResult, ax: Axes) -> None:
    table = result.features.dropna(subset=["slope", "p_trend"])
    heights, found = -np.log10(table["p_trend"].clip(lower=1e-300)), table["q_trend"] <= LEVEL
    rising = table["slope"] > 0
    kinds = (~found, GREY, "No evidence"), (found & rising, ORANGE, "Rising"), (found & ~rising, BLUE, "Falling")
    for rows, colour, label in kinds:
        points(ax, table["slope"][rows], heights[rows], colour, f"{label} ({rows.sum():,})")
    ax.set(xlabel=f"Slope per {age_unit(result)}", ylabel="-log10 p, trend")
    legend_above(ax)


def _findings(result: WavesResult) -> pd.DataFrame:
    """Their curves; without any, those of the features that come closest."""
    curves = result.trajectories.curves.iloc[: result.trajectories.n_findings or None]
    return curves.set_axis(result.record.about.labels(curves.index))


def draw_heatmap(result: WavesResult, ax: Axes) -> None:
    grid, curves = result.trajectories.grid, _findings(result)
    if result.record.age_scale == "log":
        grid = np.log(grid)
    steps = np.nan_to_num(np.diff(curves.to_numpy(), axis=1))
    fastest = np.abs(steps).argmax(axis=1)
    curves = curves.iloc[np.lexsort((fastest, steps[np.arange(len(steps)), fastest] > 0))]
    limit = max(float(np.nanquantile(np.abs(curves), 0.99)), 0.5)
    heatmap(ax, curves, limit, "SD from mean", (grid[0], grid[-1]))
    ax.set_xlabel("ln " * (result.record.age_scale == "log") + shortened(result.record.age_name))


def draw_noise(result: WavesResult, ax: Axes) -> None:
    samples = result.samples
    usual, outlying = samples[~samples["outlying"]], samples[samples["outlying"]]
    points(ax, usual["age"], usual["noise_sd"])
    ax.axhline(1, color=INK, lw=0.8)
    if len(outlying):
        points(ax, outlying["age"], outlying["noise_sd"], ORANGE, "Outlying")
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    ax.set_ylim(bottom=0)
    ax.set_ylabel("Noise SD, relative")
    label_age(result, ax)


DRAWINGS = {
    "rate": draw_rate,
    "ages": draw_ages,
    "feature": draw_feature,
    "heatmap": draw_heatmap,
    "noise": draw_noise,
    "volcano": draw_volcano,
}


def rate_figure(result: WavesResult) -> Figure:
    figure = sheet(4.8, top=0.5)
    above, below = figure.subplots(2, sharex=True, height_ratios=(3.4, 1), gridspec_kw={"hspace": 0.08})
    draw_rate(result, above)
    draw_ages(result, below)
    above.set_xlabel("")
    return figure


def features_figure(result: WavesResult) -> Figure:
    figure, axes = panels(min(len(result.trajectories.leading), result.trajectories.n_findings))
    for rank, ax in enumerate(axes):
        draw_feature(result, ax, rank)
    return figure


def heatmap_figure(result: WavesResult) -> Figure:
    figure = heatmap_sheet(_findings(result).index)
    draw_heatmap(result, figure.add_subplot())
    return figure


def volcano_figure(result: WavesResult) -> Figure:
    figure = sheet(3.3)
    draw_volcano(result, figure.add_subplot())
    return figure


def noise_figure(result: WavesResult) -> Figure:
    figure = sheet(2.5)
    draw_noise(result, figure.add_subplot())
    return figure
