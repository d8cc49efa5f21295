"""The section of the `find_waves` report on the rivals, and its figure."""

import numpy as np
from matplotlib.axes import Axes

from agesift._level import LEVEL
from agesift._wording import joined
from agesift.report._frame import Listing, Picture, Section, format_q
from agesift.report._style import BLUE, INK, ORANGE, legend_above, sheet
from agesift.waves._result import WavesResult

SMALLEST_DRAWN = 1e-8


def _claims(result: WavesResult) -> list[tuple[str, str, float, float, str]]:
    applied = result.rivals[result.rivals["applies"]].drop(columns="applies")
    return [("as given", result.verdict_as_given, *result.p_as_given, ""), *applied.itertuples(index=False, name=None)]


def draw_rivals(result: WavesResult, ax: Axes) -> None:
    names, verdicts, *p_values, _ = zip(*_claims(result), strict=True)
    places = np.arange(len(names))
    for p, marker, colour, label in zip(p_values, "os", (BLUE, ORANGE), ("Any change", "Nonlinear"), strict=True):
        if not np.isnan(p).all():
            shift = 0.12 if marker == "s" else -0.12
            ax.plot(np.maximum(p, SMALLEST_DRAWN), places + shift, marker, color=colour, label=label, clip_on=False)
    ax.axvline(LEVEL, color=INK, lw=0.8, ls="--", label=f"p = {LEVEL}")
    ax.set_yticks(places, [f"{name}: {verdict}" for name, verdict in zip(names, verdicts, strict=True)])
    ax.set(xscale="log", xlim=(1, SMALLEST_DRAWN), ylim=(len(names) - 0.5, -0.5))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.minorticks_off()
    ax.set_xlabel(f"p-value (those under {SMALLEST_DRAWN:g} are drawn there)")
    legend_above(ax)


def section(result: WavesResult) -> Section:
    claims, idle = _claims(result), result.rivals[~result.rivals["applies"]]
    opening = (
        "A rival is an ordinary explanation, such as a batch or a detection limit. The verdict is the strongest claim "
        "that survives all that apply. Each is tried on top of those above it."
    )
    rows = [(name, verdict, format_q(age), format_q(curved), note) for name, verdict, age, curved, note in claims]
    parts: list[str | list[str] | Picture | Listing] = [
        opening,
        Listing(("Rival", "Verdict", "p, any change", "p, nonlinear", "What was done"), rows, "All are in rivals.csv."),
    ]
    if len(claims) > 1:
        figure = sheet(1.0 + 0.32 * len(claims), left=2.0, right=0.3, top=0.35)
        draw_rivals(result, figure.add_subplot())
        parts.append(Picture("rivals", figure, "A claim stands only if all its points are right of the dashed line."))
    if len(idle):
        by_note = idle.groupby("note", sort=False)["rival"]
        parts += ["The others did not apply:", [f"{', '.join(names)}: {note}" for note, names in by_note]]
    return Section("The claim under each rival", parts)


def methods(result: WavesResult) -> str:
    applied = result.rivals[result.rivals["applies"]]
    if applied.empty:
        return ""
    tried = joined([f"{name} ({note[0].lower()}{note[1:-1]})" for name, note in applied[["rival", "note"]].to_numpy()])
    return f"The tests were repeated under wider nulls, and the largest p-value is reported: {tried}."
