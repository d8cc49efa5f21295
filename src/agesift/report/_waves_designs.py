"""The sections of the `find_waves` report on repeated visits, groups and gene sets, and their figures."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from agesift._errors import InputError
from agesift._level import LEVEL
from agesift._wording import counted
from agesift.report._frame import ROWS_SHOWN, Listing, Picture, Section, format_q
from agesift.report._style import BLUE, GREY, INK, ORANGE, label_age, legend_above, panels, points, sheet, shortened
from agesift.report._waves_figures import age_unit, has_few_ages
from agesift.waves._result import WavesResult

SETS_DRAWN = 6


def _curves(result: WavesResult, ax: Axes, curves: dict[str, pd.DataFrame], colours: list[str]) -> None:
    for (label, curve), colour in zip(curves.items(), colours, strict=False):
        ax.fill_between(curve["age"], curve["low"], curve["high"], color=colour, alpha=0.14, lw=0)
        # A label that starts with an underscore would be left out of the legend.
        ax.plot(curve["age"], curve["rate"], color=colour, lw=1.8, label=" " + shortened(label, 24))
    both = pd.concat([result.rate[:0], *curves.values()])
    ax.set_ylim(0, 1.1 * np.nanmax([both["rate"].max(), min(both["high"].max(), 2 * both["high"].median()), 1e-9]))
    label_age(result, ax)


def _needs(part: Any, what: str) -> Any:
    if part is None:
        raise InputError(f"This result has no {what}.")
    return part


def draw_within_rate(result: WavesResult, ax: Axes) -> None:
    curves = {"All samples": result.rate, "Within people only": _needs(result.visits, "repeated visits").rate}
    _curves(result, ax, curves, [BLUE, ORANGE])
    ax.set_ylabel(f"Rate of change (SD per {age_unit(result)})")
    legend_above(ax)


def draw_within_slopes(result: WavesResult, ax: Axes) -> None:
    table = _needs(result.visits, "repeated visits").features.dropna(subset="q_difference")
    unit, different = np.hypot(table["se_within"], table["se_between"]), table["q_difference"] <= LEVEL
    for rows, colour, label in ((~different, GREY, "No evidence of a difference"), (different, ORANGE, "Different")):
        points(ax, (table["between"] / unit)[rows], (table["within"] / unit)[rows], colour, label)
    ax.axline((0, 0), slope=1, color=INK, lw=0.8, ls="--")
    ax.axhline(0, color=INK, lw=0.6)
    ax.set(xlabel="Slope between people", ylabel="Slope within people")
    legend_above(ax)


def draw_groups(result: WavesResult, ax: Axes) -> None:
    curves = {str(label): curve for label, curve in _needs(result.groups, "groups").rates.groupby("group")}
    _curves(result, ax, curves, [f"C{number}" for number in range(len(curves))])
    ax.set_ylabel(f"Rate of change (SD per {age_unit(result)})")
    legend_above(ax, 6)


def draw_set(result: WavesResult, ax: Axes, name: str) -> None:
    rates = _needs(result.gene_sets, "gene sets").rates
    if name not in set(rates["set"]):
        raise InputError(f"No set called '{name}' was tested.")
    _curves(result, ax, {name: rates[rates["set"] == name]}, [BLUE])
    ax.plot(result.rate["age"], result.rate["rate"], color=GREY, lw=1, ls="--")
    ax.set_title(shortened(name, 28))


DRAWINGS = {
    "within_rate": draw_within_rate,
    "within_slopes": draw_within_slopes,
    "groups": draw_groups,
    "set": draw_set,
}


def _picture(result: WavesResult, name: str, caption: str) -> Picture:
    figure = sheet(3.3)
    DRAWINGS[name](result, figure.add_subplot())  # type: ignore[operator]
    return Picture(name, figure, caption)


def sections(result: WavesResult) -> list[Section]:
    found = []
    if visits := result.visits:
        counts = [(visits.features[f"q_{name}"] <= LEVEL).sum() for name in ("within", "between", "difference")]
        parts: list[str | Picture] = [
            visits.sentence,
            f"{counted(visits.n_followed, 'subject')} were seen at more than one age. At a false discovery rate of 5%, "
            f"{counts[0]:,} features change within people, {counts[1]:,} differ between people of different "
            "ages, and for "
            f"{counts[2]:,} the two slopes differ. Change within people is free of birth cohort, but not of "
            "drift in the "
            "assay between visits, nor of who drops out.",
            _picture(
                result,
                "within_slopes",
                "Each feature's two slopes, in their joint standard errors. Aging alone puts them on the "
                "dashed line. All are in within_between.csv.",
            ),
        ]
        if len(visits.rate):
            parts.append(
                _picture(
                    result,
                    "within_rate",
                    "The rate curve from subjects' own slopes, at their mean ages, with 95% bands. It is not "
                    "tested for crests.",
                )
            )
        found.append(Section("Within people, or between them?", parts))
    if groups := result.groups:
        differing = counted(int((groups.features["q_groups"] <= LEVEL).sum()), "feature")
        opening = (
            f"{groups.sentence} At a false discovery rate of 5%, the trajectory of {differing} differs; all are in "
            "group_features.csv. A finding in one group and not in another is no evidence of a difference."
        )
        parts = [opening]
        if len(groups.rates) and not has_few_ages(result):
            parts.append(_picture(result, "groups", "Each group's rate curve, in its own SDs, with its 95% band."))
        found.append(Section(f"By {groups.name}", parts))
    if gene_sets := result.gene_sets:
        top = gene_sets.sets.dropna(subset="p_nonlinear").head(ROWS_SHOWN)
        drawn = top["set"][top["set"].isin(gene_sets.rates["set"])].head(SETS_DRAWN * (not has_few_ages(result)))
        figure, axes = panels(len(drawn))
        for name, ax in zip(drawn, axes, strict=True):
            draw_set(result, ax, name)
        columns = top[["set", "size", "effective_features", "q_nonlinear", "q_enriched"]].to_numpy()
        rows = [
            (name, f"{size:,}", f"{effective:.0f}", format_q(q), format_q(enriched))
            for name, size, effective, q, enriched in columns
        ]
        header = ("Set", "Features", "Independent", "q, nonlinear", "q, beyond the others")
        listing = Listing(
            header, rows, "All are in gene_sets.csv. Sets of under 5 or over 2,000 features are not tested."
        )
        caption = (
            "The leading sets' rate curves with 95% bands, over that of all features (dashed). A bump in "
            "one is not a tested crest."
        )
        found.append(
            Section("Gene sets", [gene_sets.sentence, listing, *[Picture("gene_sets", figure, caption)] * bool(axes)])
        )
    return found


def tables(result: WavesResult) -> dict[str, pd.DataFrame]:
    visits, groups, gene_sets = result.visits, result.groups, result.gene_sets
    found = {"within_between": visits.features, "within_rate": visits.rate} if visits else {}
    found |= {"group_rates": groups.rates, "group_features": groups.features} if groups else {}
    if types := result.cell_types:
        found |= {"group_verdicts": types.verdicts, "cell_shares": types.shares}
    return found | ({"gene_sets": gene_sets.sets, "gene_set_rates": gene_sets.rates} if gene_sets else {})


def summary(result: WavesResult) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if visits := result.visits:
        found = {"within_between": visits.verdict} | {
            name: getattr(visits, name) for name in ("p_within", "p_between", "p_difference")
        }
    found |= {"p_groups": result.groups.p_groups} if result.groups else {}
    if types := result.cell_types:
        found |= {"share_verdict": types.share_verdict, "p_shares": types.p_shares}
    return found | ({"n_unmatched_identifiers": result.gene_sets.n_unmatched} if result.gene_sets else {})


def methods(result: WavesResult) -> list[str]:
    return [
        "Age was split into each subject's mean and the distance from it. Their slopes were compared per feature with "
        "cluster-robust (CR2) errors, and over all features by the pooled test." * bool(result.visits),
        "Groups were compared by the same pooled test, for an interaction of group with a spline of age."
        * bool(result.groups),
        "Each gene set was tested for nonlinearity by the pooled test on its features, and compared with the other "
        "measured features with an allowance for the correlation within it." * bool(result.gene_sets),
    ]
