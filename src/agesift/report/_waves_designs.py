"""The sections of the `find_waves` report on repeated visits, groups and gene sets, and their figures."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from agesift._errors import InputError
from agesift._level import LEVEL
from agesift._wording import counted
from agesift.report import _waves_groups as group_report
from agesift.report._frame import ROWS_SHOWN, Listing, Picture, Section, format_q
from agesift.report._style import BLUE, GREY, INK, ORANGE, legend_above, panels, points, sheet, shortened
from agesift.report._waves_figures import draw_curves, has_few_ages, needed
from agesift.waves._gene_sets import GeneSets
from agesift.waves._result import WavesResult

SETS_DRAWN = 6


def draw_within_rate(result: WavesResult, ax: Axes) -> None:
    curves = {"All samples": result.rate, "Within people only": needed(result.visits, "repeated visits").rate}
    draw_curves(result, ax, curves, [BLUE, ORANGE])
    legend_above(ax)


def draw_within_slopes(result: WavesResult, ax: Axes) -> None:
    table = needed(result.visits, "repeated visits").features.dropna(subset="q_difference")
    unit, different = np.hypot(table["se_within"], table["se_between"]), table["q_difference"] <= LEVEL
    for rows, colour, label in ((~different, GREY, "No evidence of a difference"), (different, ORANGE, "Different")):
        points(ax, (table["between"] / unit)[rows], (table["within"] / unit)[rows], colour, label)
    ax.axline((0, 0), slope=1, color=INK, lw=0.8, ls="--")
    ax.axhline(0, color=INK, lw=0.6)
    ax.set(xlabel="Slope between people", ylabel="Slope within people")
    legend_above(ax)


def draw_set(result: WavesResult, ax: Axes, name: str) -> None:
    rates = needed(result.gene_sets, "gene sets").rates
    if name not in set(rates["set"]):
        raise InputError(f"No set called '{name}' was tested.")
    draw_curves(result, ax, {name: rates[rates["set"] == name]}, [BLUE])
    ax.plot(result.rate["age"], result.rate["rate"], color=GREY, lw=1, ls="--")
    ax.set(title=shortened(name, 28), ylabel="Rate of change")


DRAWINGS = {
    "within_rate": draw_within_rate,
    "within_slopes": draw_within_slopes,
    **group_report.DRAWINGS,
    "set": draw_set,
}


def _picture(result: WavesResult, name: str, caption: str) -> Picture:
    figure = sheet(3.3)
    DRAWINGS[name](result, figure.add_subplot())
    return Picture(name, figure, caption)


def _gene_sets(result: WavesResult, gene_sets: GeneSets) -> Section:
    top = gene_sets.sets.dropna(subset="effective_features").head(ROWS_SHOWN)
    columns = top[["set", "size", "effective_features", "direction", "q_direction", "q_nonlinear", "q_enriched"]]
    rows = [
        (name, f"{size:,}", f"{effective:.0f}", direction if q[0] <= LEVEL else "", *map(format_q, q))
        for name, size, effective, direction, *q in columns.to_numpy()
    ]
    header = "Set", "Features", "Independent", "Direction", "q, direction", "q, nonlinear", "q, beyond the others"
    caption = "All are in gene_sets.csv. Sets of under 5 or over 2,000 features are not tested."
    parts: list[str | Listing | Picture] = [gene_sets.sentence, Listing(header, rows, caption)]
    cresting = gene_sets.crests[gene_sets.crests["q"] <= LEVEL].groupby("crest").head(ROWS_SHOWN)
    rows = [
        (name, result.format_age(age), f"{up:,}", f"{down:,}", format_q(q))
        for name, age, up, down, q in cresting[["set", "crest_age", "n_up", "n_down", "q"]].to_numpy()
    ]
    if rows:
        caption = "The sets that take part in a crest more than the other features do. All are in gene_set_crests.csv."
        parts.append(Listing(("Set", "Crest", "Drivers that rise", "Drivers that fall", "q"), rows, caption))
    drawn = top["set"][top["set"].isin(gene_sets.rates["set"])].head(SETS_DRAWN)
    if len(drawn) and not has_few_ages(result):
        figure, axes = panels(len(drawn))
        for name, ax in zip(drawn, axes, strict=True):
            draw_set(result, ax, name)
        caption = (
            "The leading sets' rate curves with 95% bands, over that of all features (dashed). A bump in one is not a "
            "tested crest."
        )
        parts.append(Picture("gene_sets", figure, caption))
    return Section("Gene sets", parts)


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
        ]
        if visits.features["q_difference"].notna().any():
            caption = (
                "Each feature's two slopes, in their joint standard errors. Aging alone puts them on the dashed line. "
                "All are in within_between.csv."
            )
            parts.append(_picture(result, "within_slopes", caption))
        if visits.rate["age"].round(6).nunique() > 1:
            parts.append(
                _picture(
                    result,
                    "within_rate",
                    "The rate curve from subjects' own slopes, at their mean ages, with 95% bands. It is not "
                    "tested for crests.",
                )
            )
        found.append(Section("Within people, or between them?", parts))
    if result.groups:
        found.append(group_report.section(result, result.groups))
    if gene_sets := result.gene_sets:
        found.append(_gene_sets(result, gene_sets))
    return found


def tables(result: WavesResult) -> dict[str, pd.DataFrame]:
    visits, groups, gene_sets = result.visits, result.groups, result.gene_sets
    found = {"within_between": visits.features, "within_rate": visits.rate} if visits else {}
    found |= group_report.tables(groups) if groups else {}
    if types := result.cell_types:
        found |= {"group_verdicts": types.verdicts, "cell_shares": types.shares}
    if gene_sets:
        found |= {"gene_sets": gene_sets.sets, "gene_set_crests": gene_sets.crests, "gene_set_rates": gene_sets.rates}
    return found


def summary(result: WavesResult) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if visits := result.visits:
        found = {"within_between": visits.verdict} | {
            name: getattr(visits, name) for name in ("p_within", "p_between", "p_difference")
        }
    found |= {"p_groups": result.groups.p_groups, "reference": result.groups.reference} if result.groups else {}
    if types := result.cell_types:
        found |= {"share_verdict": types.share_verdict, "p_shares": types.p_shares}
    return found | ({"n_unmatched_identifiers": result.gene_sets.n_unmatched} if result.gene_sets else {})


def methods(result: WavesResult) -> list[str]:
    return [
        "Age was split into each subject's mean and the distance from it. Their slopes were compared per feature with "
        "cluster-robust (CR2) errors, and over all features by the pooled test." * bool(result.visits),
        "Each group was analysed alone, with a Bonferroni correction for their number. Groups were compared by the "
        "same pooled test, in level, in slope and in a spline of age. Reversal is the regression, over features, of "
        "what a group lacks on the reference's change with age, after subtracting the noise that the two share."
        * bool(result.groups),
        "Each gene set was tested for nonlinearity by the pooled test on its features, and compared with the other "
        "measured features in direction, nonlinearity and its part in each crest, with an allowance for the "
        "correlation within it." * bool(result.gene_sets),
    ]
