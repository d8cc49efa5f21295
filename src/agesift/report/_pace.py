"""The report of `pace`, and its figures."""

import numpy as np
from matplotlib.axes import Axes

from agesift._level import LEVEL
from agesift._wording import listing
from agesift.longitudinal._result import PaceResult
from agesift.report._frame import Picture, Report, Section, methods_opening
from agesift.report._style import BLUE, INK, house_style, name_points, points, sheet

MOST_INTERVALS = 300
MARKERS_NAMED = 12


def draw_paces(result: PaceResult, ax: Axes) -> None:
    table = result.pace.dropna(subset="pace").sort_values("pace").reset_index(drop=True)
    shown = table.iloc[np.unique(np.linspace(0, len(table) - 1, MOST_INTERVALS).astype(int))]
    ax.vlines(shown.index + 1, shown["low"], shown["high"], color=BLUE, alpha=0.3, lw=0.9)
    ax.plot(shown.index + 1, shown["pace"], color=BLUE, lw=1.8)
    ax.axhline(1, color=INK, lw=0.8)
    ax.set(xlabel="Subjects, from the slowest", ylabel="Years of average change per year")


def draw_markers(result: PaceResult, ax: Axes) -> None:
    table = result.markers
    scaled = table[["marker"]].join(table[["mean_slope", "loading"]].div(table["noise_sd"], axis=0)).dropna()
    ax.axhline(0, color=INK, lw=0.6)
    ax.axvline(0, color=INK, lw=0.6)
    points(ax, scaled["mean_slope"], scaled["loading"], BLUE)
    name_points(ax, scaled.loc[scaled["loading"].abs().nlargest(MARKERS_NAMED).index].to_numpy())
    ax.set(xlabel="Mean slope, in SDs of a visit's noise", ylabel="Extra slope per SD of pace")


DRAWINGS = {"paces": draw_paces, "markers": draw_markers}


def _audit(result: PaceResult) -> list[str]:
    if "time" not in result.for_audit:
        return ["To test the pace against mortality, run this again with each subject's follow-up and how it ended."]
    unit, covariates = result.age_unit or "years", listing(result.record.covariates, 100)
    return [
        "for_audit.csv has each subject at the last visit, and the follow-up from there on. Counting it from the first "
        "visit would credit people with surviving until they were measured. To test the pace against mortality, give "
        f"that file to the clock audit: the score is 'pace', the follow-up 'time' and its end 'event', and both ages "
        f"and follow-up are in {unit}.{f' Adjust for {covariates} again.' if covariates else ''}"
    ]


def build(result: PaceResult) -> Report:
    with house_style():
        figures = sheet(3.2), sheet(3.6)
        draw_paces(result, figures[0].add_subplot())
        draw_markers(result, figures[1].add_subplot())
    paces = "Each pace with its 95% interval. People with little follow-up are drawn towards 1. All are in pace.csv."
    markers = (
        "If the pace is one of aging as a whole, the markers lie on a rising line through zero. One far from that line "
        "follows something else, such as a disease. All are in markers.csv."
    )
    return Report(
        title="Pace of aging",
        headline="People age at different paces" if result.p_shared <= LEVEL else "No evidence of different paces",
        verdict=result.sentence,
        answers=[],
        cautions=result.cautions,
        sections=[
            Section("Each subject", [Picture("paces", figures[0], paces)]),
            Section("Each marker", [Picture("markers", figures[1], markers)]),
            Section("Is it aging?", _audit(result)),
        ],
        methods=f"{methods_opening(result)} We fitted a slope to each marker in each subject, and one common "
        "factor to the "
        "slopes' covariance less that of the visits' noise. A subject's pace is the best linear prediction of "
        "that factor, "
        "scaled so that 1 is the cohort's average change. Its interval includes the error of the model, from a "
        "bootstrap "
        f"of the subjects. {result.sentence}",
        tables={name: getattr(result, name) for name in ("pace", "markers", "for_audit")},
        summary={
            name: getattr(result, name) for name in ("reliability", "sd", "p_shared", "separates_noise", "sentence")
        },
        settings={},
        record=result.record,
        seed=result.seed,
    )
