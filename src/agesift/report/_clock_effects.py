"""The report of `clock_effects`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from agesift._level import LEVEL
from agesift._version import __version__
from agesift._wording import counted, format_p, joined, listing
from agesift.clocks.effects._result import EffectsResult
from agesift.cohort._labels import as_text
from agesift.report._clock_sources import cited, shown, sources
from agesift.report._frame import Listing, Picture, Report, Section, survey_sentence
from agesift.report._style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    house_style,
    label_age,
    legend_above,
    points,
    sheet,
    shortened,
)

# The figure has the clearest effects, up to so many.
MOST_DRAWN = 80


def _drawn(result: EffectsResult) -> pd.DataFrame:
    return result.effects.dropna(subset="p").nsmallest(MOST_DRAWN, "p").sort_index().reset_index(drop=True)


def _clearest(result: EffectsResult) -> str:
    return str(_drawn(result).nsmallest(1, "p")["clock"].iloc[0])


def draw_effects(result: EffectsResult, ax: Axes) -> None:
    table = _drawn(result)
    per_unit, moved = table["effect_in_sds"] / table["effect"], table["p_adjusted"] <= LEVEL
    has_cells = table["p_cells"].notna()
    layers = [
        ("", moved, ORANGE, "Family-wise p \N{LESS-THAN OR EQUAL TO} 0.05"),
        ("", ~moved, BLUE, "No evidence"),
        ("_cells", has_cells, GREY, "With cell shares"),
    ]
    for ending, rows, colour, label in (layer for layer in layers if layer[1].any()):
        effect, low, high = ((table[name + ending] * per_unit)[rows] for name in ("effect", "low", "high"))
        heights = effect.index + 0.15 * has_cells.any() * (1 if ending else -1)
        ax.hlines(heights, low, high, color=colour, lw=1.4)
        ax.plot(effect, heights, "o", color=colour, ms=4.5, label=label)
    names = table["clock"] if table["term"].nunique() == 1 else table["clock"] + ", " + table["term"]
    ax.axvline(0, color=INK, lw=0.6)
    ax.set_yticks(table.index, [shortened(name, 36) for name in names])
    per = f"against {shortened(result.reference)}" if result.reference else f"per unit of {shortened(result.exposure)}"
    ax.set(ylim=(len(table) - 0.4, -0.6), xlabel=f"Effect {per}, in SDs of the clock's divergence")
    legend_above(ax)


def draw_ages(result: EffectsResult, ax: Axes) -> None:
    left_out = [name for own in result.record.left_out if own.kind == "sample" for name in own.names]
    clock, table = _clearest(result), result.scores[~result.scores["sample"].isin(left_out)]
    labels, values = table["exposure"], table.iloc[:, 3 + list(result.effects["clock"].unique()).index(clock)]
    if not result.reference and labels.nunique() > 2:
        labels = (labels > labels.mean()).map({True: "above its mean", False: "up to its mean"}).where(labels.notna())
    for number, (label, rows) in enumerate(table.groupby(as_text(labels))):
        points(ax, rows["age"], values[rows.index], f"C{number}", shortened(f"{result.exposure} {label}"), len(table))
    label_age(result, ax)
    ax.set_ylabel(shortened(clock))
    legend_above(ax)


DRAWINGS = {"effects": draw_effects, "ages": draw_ages}


def _table(result: EffectsResult) -> Listing:
    effects = result.effects
    columns = {
        "Clock": effects["clock"],
        "Term": effects["term"],
        "Effect (95% interval)": [
            "" if np.isnan(row["p"]) else "{effect:+.3g} ({low:.3g} to {high:.3g}) {unit}".format_map(row)
            for _, row in effects.iterrows()
        ],
    }
    formats = {
        "p": ("p", ".2g"),
        "Family-wise p": ("p_adjusted", ".2g"),
        "With cells": ("effect_cells", "+.3g"),
        "Its p": ("p_cells", ".2g"),
        "Random as strong": ("share_random", ".0%"),
        "Ages overlap": ("overlap", ".0%"),
    }
    for heading, (name, form) in formats.items():
        if effects[name].count():
            columns[heading] = [shown(number, form) for number in effects[name]]
    caption = "Intervals are for one clock at a time. Ages overlap: the share of one group within the other's ages."
    if effects["share_random"].count():
        caption += " Random as strong: the share of random weights on the clock's markers with as large a t-value."
    return Listing(list(columns), list(zip(*columns.values(), strict=True)), caption)


def _methods(result: EffectsResult) -> str:
    record, effects = result.record, result.effects
    scores = [name for name in effects["clock"].unique() if name not in set(result.clocks["clock"])]
    errors = "Taylor linearisation" if record.survey else "CR2 robust errors and Satterthwaite's degrees of freedom"
    sentences = [
        f"We tested {result.exposure} against {counted(effects['clock'].nunique(), 'clock')} in {record.n_samples:,} "
        f"samples from {counted(result.n_units, 'independent unit')} with agesift {__version__} (seed {result.seed}).",
        cited(result.clocks, scores),
        "Each clock was regressed on "
        f"{joined([result.exposure, 'age', *record.covariates, *result.also_adjusted_for])}, with {errors}."
        + survey_sentence(record),
        "Change from each subject's baseline was also adjusted for the time since then."
        * bool((effects["kind"] == "change").any()),
        f"Family-wise p-values over the {counted(effects['p_adjusted'].count(), 'test')} are step-down maximum-t "
        "values from the estimates' joint distribution.",
        f"We repeated each model with {result.cells}." * bool(result.cells),
        f"We compared each computed clock with {result.n_random:,} sets of uniform random weights on its standardised "
        "markers, each signed to rise with age." * bool(effects["share_random"].count()),
    ]
    return " ".join(filter(None, [*sentences, result.sentence, *result.cautions]))


def _answers(result: EffectsResult) -> list[tuple[str, str, str]]:
    effects = result.effects
    found, overlap = effects[effects["p_adjusted"] <= LEVEL], effects["overlap"].min()
    enough = "Yes" if effects["ages_overlap"][effects["p"].notna()].all() else "No"
    answers = [("Do the ages overlap enough?", enough, f"{overlap:.0%} of a group within the other's ages")]
    if np.isfinite(result.p_any):
        answers.append(("Does any clock differ?", listing(result.moved, 4) or "No evidence", format_p(result.p_any)))
    for question, name, passes in (
        ("Also with cell shares?", "p_cells", "p of at most 0.05"),
        ("More than random weights?", "share_random", "beyond 95% of them"),
    ):
        if found[name].count():
            answers.append(
                (question, listing(found["clock"][found[name] <= LEVEL].unique(), 4) or "No evidence", passes)
            )
    return answers


def build(result: EffectsResult) -> Report:
    with house_style():
        figures = {"effects": sheet(1.1 + 0.26 * len(_drawn(result)), left=2.4), "ages": sheet(3.4)}
        for name, figure in figures.items():
            DRAWINGS[name](result, figure.add_subplot())
    count = counted(result.effects["clock"].nunique(), "clock")
    headline = (
        f"{result.exposure} goes with {len(result.moved)} of {count}" if result.moved else "No evidence of an effect"
    )
    opening = (
        "Among many clocks, one will differ by chance. The family-wise p-value allows for all that were tried, and for "
        "how alike they are. An association does not show that the exposure causes aging."
    )
    by_age = "Where only one group has people of an age, the comparison rests on the model of age."
    by_age += " These are levels at all visits; the test is of change." * bool(
        (result.effects["kind"] == "change").all()
    )
    scalars = ("sentence", "p_any", "moved", "exposure", "reference", "also_adjusted_for", "cells", "n_units")
    return Report(
        title="Clocks against an exposure",
        headline="The effect cannot be told from age" if np.isnan(result.p_any) else headline,
        verdict=result.sentence,
        answers=_answers(result),
        cautions=result.cautions,
        sections=[
            Section(
                "Effects", [opening, Picture("effects", figures["effects"], "With 95% intervals."), _table(result)]
            ),
            Section("The clearest clock against age", [Picture("ages", figures["ages"], by_age)]),
            *sources(result.clocks),
        ],
        methods=_methods(result),
        tables={name: getattr(result, name) for name in ("effects", "clocks", "scores")},
        summary={name: getattr(result, name) for name in scalars},
        settings={"n_random": result.n_random},
        record=result.record,
        seed=result.seed,
    )
