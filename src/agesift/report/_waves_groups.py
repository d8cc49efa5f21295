"""The section of the `find_waves` report on groups, and its figures."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from agesift._errors import InputError
from agesift._level import LEVEL
from agesift._wording import counted, listing
from agesift.report._frame import ROWS_SHOWN, Listing, Picture, Section, format_q
from agesift.report._style import BLUE, GREY, INK, ORANGE, label_age, legend_above, panels, points, sheet, shortened
from agesift.report._waves_figures import age_unit, draw_curves, has_few_ages, needed
from agesift.waves._result import WavesResult
from agesift.waves.groups._result import Groups

TABLES = ("verdicts", "crests", "crest_shifts", "drivers", "differences", "effects", "reversal", "rates", "features")


def draw_groups(result: WavesResult, ax: Axes) -> None:
    curves = {str(label): curve for label, curve in needed(result.groups, "groups").rates.groupby("group")}
    draw_curves(result, ax, curves, [f"C{number}" for number in range(len(curves))])
    legend_above(ax, 6)


def draw_differences(result: WavesResult, ax: Axes, group: str | None = None) -> None:
    groups: Groups = needed(result.groups, "groups")
    group = groups.effects["group"].iloc[0] if group is None else group
    table = groups.effects[groups.effects["group"] == group]
    if table.empty:
        raise InputError(f"The groups beside the reference are {listing(groups.differences['group'])}, not '{group}'.")
    level, slope = (
        table[f"{kind}_difference"] / (table[f"{kind}_high"] - table[f"{kind}_difference"])
        for kind in ("level", "slope")
    )
    across, up = "Level (interval half-widths)", "Slope (interval half-widths)"
    if slope.isna().all():
        level, slope = table["level_difference"], -np.log10(table["p_level"].clip(lower=1e-300))
        across, up = "Difference in level", "-log10 p"
    in_slope, in_level = table["q_slope"] <= LEVEL, table["q_level"] <= LEVEL
    for rows, colour in ((~in_level & ~in_slope, GREY), (in_level & ~in_slope, BLUE), (in_slope, ORANGE)):
        points(ax, level[rows], slope[rows], colour)
    ax.axhline(0, color=INK, lw=0.6)
    ax.axvline(0, color=INK, lw=0.6)
    ax.set(xlabel=across, ylabel=up, title=f"{shortened(group, 14)} less {shortened(groups.reference, 14)}")


def _intervals(ax: Axes, table: pd.DataFrame, columns: list[str]) -> None:
    """A row for each group."""
    rows, labels = pd.factorize(table["group"])
    middle, low, high = table[columns].to_numpy(float).T
    ax.hlines(rows, low, high, color=BLUE, lw=2)
    ax.plot(middle, rows, "o", color=BLUE)
    ax.set_yticks(range(len(labels)), [shortened(label, 18) for label in labels])
    ax.set_ylim(len(labels) - 0.5, -0.5)


def draw_reversal(result: WavesResult, ax: Axes) -> None:
    groups: Groups = needed(result.groups, "groups")
    _intervals(ax, groups.reversal, ["reversal", "low", "high"])
    ax.axvline(0, color=INK, lw=0.8)
    ax.axvline(1, color=GREY, lw=0.8, ls="--")
    ax.set_xlabel(f"Share of the change with age in {shortened(groups.reference, 18)} that the group lacks")


def draw_group_crests(result: WavesResult, ax: Axes) -> None:
    crests = needed(result.groups, "groups").crests
    if crests.empty:
        raise InputError("No group has a crest.")
    _intervals(ax, crests, ["age", "age_low", "age_high"])
    label_age(result, ax)


DRAWINGS: dict[str, Any] = {
    "groups": draw_groups,
    "differences": draw_differences,
    "reversal": draw_reversal,
    "group_crests": draw_group_crests,
}


def _picture(result: WavesResult, name: str, height: float, caption: str) -> Picture:
    figure = sheet(height, left=0.75 if name == "groups" else 1.4)
    DRAWINGS[name](result, figure.add_subplot())
    return Picture(name, figure, caption)


def _verdicts(result: WavesResult, groups: Groups) -> Listing:
    rows = []
    for label, verdict, p_age, p_nonlinear in groups.verdicts[["group", "verdict", "p_age", "p_nonlinear"]].to_numpy():
        crests = groups.crests[groups.crests["group"] == label][["age", "age_low", "age_high"]].to_numpy()
        ages = "; ".join("{} ({} to {})".format(*map(result.format_age, crest)) for crest in crests)
        drivers = groups.drivers[(groups.drivers["group"] == label) & (groups.drivers["q"] <= LEVEL)][
            "feature"
        ].unique()
        rows.append(
            (
                label,
                verdict,
                format_q(p_age),
                format_q(p_nonlinear),
                ages,
                listing(result.record.about.labels(drivers), 3),
            )
        )
    caption = (
        "Each group on its own, after the rivals and allowing for the number of groups. A finding in one group and not "
        "in another is no evidence of a difference."
    )
    return Listing((groups.name, "Verdict", "p, change", "p, nonlinear", "Crests", "Drivers"), rows, caption)


def _leading(result: WavesResult, groups: Groups) -> list[Listing]:
    effects = groups.effects.assign(least=groups.effects[["q_level", "q_slope"]].min(axis=1))
    leading = effects[effects["least"] <= LEVEL].nsmallest(ROWS_SHOWN, "least")
    leading = leading.assign(feature=result.record.about.labels(leading["feature"]))
    kinds = [kind for kind in ("level", "slope") if leading[f"p_{kind}"].notna().any()]
    headings = {"level": "Level", "slope": f"Slope per {age_unit(result)}"}
    header, rows = ["Feature", groups.name], [[name, label] for name, label in leading[["feature", "group"]].to_numpy()]
    for kind in kinds:
        header += [f"{headings[kind]} (95% interval)", "q"]
        numbers = leading[[f"{kind}_difference", f"{kind}_low", f"{kind}_high", f"q_{kind}"]].to_numpy()
        for row, (size, low, high, q) in zip(rows, numbers, strict=True):
            row += ["" if np.isnan(size) else f"{size:+.3g} ({low:+.3g} to {high:+.3g})", format_q(q)]
    caption = f"The clearest differences from '{groups.reference}'. All are in group_effects.csv."
    return [Listing(header, rows, caption)] if rows else []


def section(result: WavesResult, groups: Groups) -> Section:
    parts: list[str | list[str] | Picture | Listing] = [groups.sentence, _verdicts(result, groups)]
    if weakened := [f"{label}: {text}" for label, text in groups.verdicts[["group", "weakened"]].to_numpy() if text]:
        parts.append(weakened)
    if groups.shared:
        differing = counted(int((groups.features["q_groups"] <= LEVEL).sum()), "feature")
        parts.append(
            f"At a false discovery rate of 5%, the trajectory of {differing} differs; all are in group_features.csv."
        )
    if len(groups.rates) and not has_few_ages(result):
        parts.append(_picture(result, "groups", 3.3, "Each group's rate curve, in its own SDs, with its 95% band."))
    if groups.crests["group"].nunique() > 1:
        caption = "The crests and their 95% intervals. Their differences are in group_crest_shifts.csv."
        parts.append(_picture(result, "group_crests", 1.0 + 0.3 * len(groups.verdicts), caption))
    if compared := list(groups.differences["group"][groups.differences["p_level"].notna()]):
        figure, axes = panels(len(compared))
        for label, ax in zip(compared, axes, strict=True):
            draw_differences(result, ax, label)
        caption = (
            "Each feature's difference from the reference. At a false discovery rate of 5%, blue ones differ in level, "
            "on average over the group's ages, and orange ones in slope."
        )
        parts += [Picture("differences", figure, caption), *_leading(result, groups)]
    if groups.reversal["p"].notna().any():
        caption = (
            "Reversal, with its 95% interval: 0 is the same change with age as in the reference, 1 is none of it, and "
            "under 0 is more. It compares slopes, or levels for a group that was seen only when old."
        )
        parts.append(_picture(result, "reversal", 1.0 + 0.3 * len(groups.reversal), caption))
    return Section(f"By {groups.name}", parts)


def tables(groups: Groups) -> dict[str, pd.DataFrame]:
    return {f"group_{name}": getattr(groups, name) for name in TABLES}
