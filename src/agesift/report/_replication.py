"""The report of `replicate`."""

from dataclasses import asdict

import numpy as np
from matplotlib.axes import Axes

from agesift._level import LEVEL
from agesift._version import __version__
from agesift._wording import format_p, listing
from agesift.replication._agreement import Agreement
from agesift.replication._result import ReplicationResult
from agesift.report._frame import ROWS_SHOWN, Listing, Picture, Report, Section, format_q
from agesift.report._style import BLUE, GREY, INK, ORANGE, house_style, legend_above, points, sheet

HEADLINES = {
    "confounded": "Aging cannot be told from the design",
    "no-change": "No change with age is supported by both cohorts",
    "change": "The change with age replicates",
    "linear": "The change with age replicates; no curve is supported by both cohorts",
    "nonlinear": "The nonlinear change replicates; no wave is supported by both cohorts",
    "waves": "A wave replicates",
}


def draw_slopes(result: ReplicationResult, ax: Axes) -> None:
    table = result.features.dropna(subset="p_replicated")
    first, second = (table[f"slope_{own}"] / table[f"slope_se_{own}"] for own in ("discovery", "replication"))
    holds = table["q_replicated"] <= LEVEL
    kinds = (
        (~table["discovered"], GREY, "No discovery"),
        (table["discovered"] & ~holds, ORANGE, "Discovered, not replicated"),
        (holds, BLUE, "Replicated"),
    )
    for rows, colour, label in kinds:
        points(ax, first[rows], second[rows], colour, f"{label} ({rows.sum():,})")
    ax.axhline(0, color=INK, lw=0.6)
    ax.axvline(0, color=INK, lw=0.6)
    ax.set(xlabel="Slope in the first cohort (standard errors)", ylabel="Slope in the second (standard errors)")
    legend_above(ax)


DRAWINGS = {"slopes": draw_slopes}


def _answer(question: str, agreement: Agreement, *, asked: bool) -> tuple[str, str, str]:
    if not asked:
        return question, "Not asked", "the first cohort makes no such claim"
    if np.isnan(agreement.p):
        return question, "Cannot be tested", "by the second cohort's design"
    if agreement.p <= LEVEL:
        return question, "Yes", format_p(agreement.p)
    return question, "No evidence", f"{format_p(agreement.p)}, power {np.nan_to_num(agreement.power):.0%}"


def _answers(result: ReplicationResult) -> list[tuple[str, str, str]]:
    first, crests = result.verdict_discovery, result.crests
    held, question = crests["age"][crests["replicated"]], "3. Do the crests agree?"
    best = Agreement(crests["p"].min(), np.nan, crests["power"].max())
    last = _answer(question, best, asked=first == "waves")
    if len(held):
        last = question, "Yes", "at " + listing(f"{age:.3g}" for age in held)
    elif best.p <= LEVEL and result.verdict == "nonlinear":
        last = (
            question,
            "At another age",
            "about " + listing(f"{age:.3g}" for age in crests["replication_age"].dropna()),
        )
    elif best.p <= LEVEL:
        last = question, "Not asked", "needs a yes to question 2"
    return [
        _answer("1. Do the slopes agree?", result.slopes, asked=first not in ("no-change", "confounded")),
        _answer("2. Does the curvature agree?", result.curvature, asked=first in ("nonlinear", "waves")),
        last,
    ]


def _features(result: ReplicationResult) -> Section:
    figure = sheet(4.2)
    draw_slopes(result, figure.add_subplot())
    caption = "Features that agree lie in the upper right and the lower left. A curved one can replicate with no slope."
    parts: list[Picture | Listing] = [Picture("slopes", figure, caption)]
    found = result.features.dropna(subset="q_replicated")
    held = found["q_replicated"] <= LEVEL
    listings = {
        "The discoveries that replicate most clearly.": found[held].nsmallest(ROWS_SHOWN, "p_replicated"),
        "The discoveries that do not replicate, those with most power first.": found[~held].nlargest(
            ROWS_SHOWN, "power"
        ),
    }
    for caption, table in listings.items():
        shown = table.assign(feature=result.record.about.labels(table["feature"]))
        columns = shown[["feature", "slope_discovery", "slope_replication", "q_replicated", "power"]].to_numpy()
        rows = [
            (name, f"{one:+.3g}", f"{two:+.3g}", format_q(q), f"{power:.0%}") for name, one, two, q, power in columns
        ]
        if rows:
            header = "Feature", "Slope, first", "Slope, second", "q", "Power"
            parts.append(Listing(header, rows, f"{caption} All are in features.csv."))
    return Section("Single features", parts)


def build(result: ReplicationResult) -> Report:
    first = result.discovery_record
    alone = (
        f"Searched afresh, the second cohort's own verdict is '{result.verdict_replication}'. That takes more samples "
        "than testing a given pattern does."
    )
    with house_style():
        sections = [
            _features(result),
            Section("The first cohort", [[*filter(None, [first.source.file]), *first.lines(), *result.weakened]]),
            Section("The second cohort", [alone, "What was analysed of it follows."]),
        ]
    methods = (
        f"With agesift {__version__}, we fitted each shared feature's curve in a discovery cohort of "
        f"{first.n_samples:,} samples, and tested it in a replication cohort of {result.n_samples:,}, over the ages "
        "that both cover. The discovery cohort's slopes, departures from lines and crests were each used as fixed "
        "weights on the replication cohort's, in one-sided tests that allow for the sampling of individuals, for "
        "correlation between features, and for the agreement that unrelated patterns reach by chance. Each test had "
        "to hold under every ordinary explanation that applied to the replication cohort. Single features that were "
        f"discoveries were tested in the same way, with the Benjamini-Hochberg procedure. {result.sentence}"
    )
    summary = {
        name: getattr(result, name)
        for name in (
            "verdict",
            "verdict_discovery",
            "verdict_replication",
            "sentence",
            "p_slopes",
            "p_curvature",
            "shared_ages",
            "decisive_features",
        )
    }
    summary |= {
        f"{key}_{name}": getattr(getattr(result, name), key)
        for name in ("slopes", "curvature")
        for key in ("size", "power")
    }
    discovery = {"file": first.source.file, "sha256": first.source.sha256, "n_samples": first.n_samples}
    return Report(
        title="Does it replicate?",
        headline=HEADLINES[result.verdict],
        verdict=result.sentence,
        answers=_answers(result),
        cautions=result.cautions,
        sections=sections,
        methods=" ".join([methods, *result.cautions]),
        tables={"crests": result.crests, "features": result.features},
        summary=summary
        | {
            "crests": result.crests.to_dict("records"),
            "discovery": discovery | {"left_out": [asdict(entry) for entry in first.left_out]},
        },
        settings={"level": LEVEL},
        record=result.record,
        seed=result.seed,
    )
