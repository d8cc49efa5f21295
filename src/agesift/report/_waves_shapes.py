"""The sections of the `find_waves` report on the features' shapes and on variance."""

import numpy as np
from matplotlib.axes import Axes

from agesift._errors import InputError
from agesift._level import LEVEL
from agesift._wording import joined
from agesift.report._frame import ROWS_SHOWN, Listing, Picture, Section, format_q
from agesift.report._style import BLUE, GREY, ORANGE, label_age, sheet
from agesift.waves._result import WavesResult
from agesift.waves._shapes import SHAPES

MEANINGS = (
    "A wave changes faster at some age than at both an earlier and a later one. A reversing feature rises at some "
    "ages and falls at others. An accelerating or slowing one changes faster in the older or the younger half of the "
    "ages, with no sign of anything else. Each of these has a false discovery rate of 5%. The others say only what "
    "was not shown: curved is nonlinear of no supported kind, linear has no evidence of a curve, and flat none of "
    "change."
)


def draw_shapes(result: WavesResult, ax: Axes) -> None:
    counts = result.features["shape"].value_counts().reindex(SHAPES, fill_value=0)
    bars = ax.barh(SHAPES, counts, color=[GREY] * 3 + [BLUE] * 3 + [ORANGE])
    ax.bar_label(bars, [f"{count:,}" for count in counts], padding=3)
    ax.margins(x=0.15)
    ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    ax.set_xlabel("Features")


def draw_feature_crests(result: WavesResult, ax: Axes) -> None:
    ages = result.features["crest_age"].dropna()
    if ages.empty:
        raise InputError("No single feature has a wave.")
    low, high = float(result.samples["age"].min()), float(result.samples["age"].max())
    edges = np.geomspace(low, high, 31) if result.record.age_scale == "log" else np.linspace(low, high, 31)
    ax.hist(ages, edges.tolist(), color=ORANGE, rwidth=0.9)
    ax.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    ax.set_ylabel("Features that crest")
    label_age(result, ax)


DRAWINGS = {"shapes": draw_shapes, "feature_crests": draw_feature_crests}


def _waves(result: WavesResult) -> Listing:
    leading = result.features[result.features["shape"] == "wave"].nsmallest(ROWS_SHOWN, "p_wave")
    leading = leading.assign(feature=result.record.about.labels(leading["feature"]))
    rows = [
        (name, result.format_age(age), f"{result.format_age(low)} to {result.format_age(high)}", format_q(q))
        for name, age, low, high, q in leading[["feature", "crest_age", "crest_low", "crest_high", "q_wave"]].to_numpy()
    ]
    return Listing(("Feature", "Fastest change", "95% interval", "q"), rows, "All are in features.csv.")


def _shapes(result: WavesResult) -> list[Section]:
    counts = result.features["shape"].value_counts()
    found = [f"{counts[shape]:,} {shape}" for shape in SHAPES[:1:-1] if shape in counts]
    if not found:
        return []
    figure = sheet(2.6, left=1.0)
    figure.subplots_adjust(wspace=0.3)
    axes = figure.subplots(1, 2 if "wave" in counts else 1, squeeze=False)[0]
    for draw, ax in zip(DRAWINGS.values(), axes, strict=False):
        draw(result, ax)
    caption = "How many features have each shape" + (", and when the waves crest." if "wave" in counts else ".")
    parts: list[str | Picture | Listing] = [
        f"Of the nonlinear features: {joined(found)}.",
        Picture("shapes", figure, caption),
        MEANINGS,
    ]
    if explained := int((result.features["curved_as_given"] & (result.features["q_nonlinear"] > LEVEL)).sum()):
        parts.append(f"Of the others, {explained:,} are curved as given, but a rival such as the scale explains that.")
    return [Section("Shapes", [*parts, _waves(result)] if "wave" in counts else parts)]


def _variance(result: WavesResult) -> list[Section]:
    if np.isnan(result.variance.p):
        return []
    found = result.features[result.features["q_variance"] <= LEVEL].nsmallest(ROWS_SHOWN, "p_variance")
    labels = result.record.about.labels(found["feature"])
    rows = [
        (name, f"{change:+.0%}", format_q(q))
        for name, change, q in zip(labels, found["variance_change"], found["q_variance"], strict=True)
    ]
    caption = "The change in variance from the youngest age to the oldest, along a line, over its mean."
    listing = Listing(("Feature", "Change in variance", "q"), rows, caption)
    scale = (
        "Variance is measured around each feature's own curve. A trend that another scale or a detection limit "
        "explains does not count, and a feature with many values tied at a limit is not tested."
    )
    return [Section("Variance with age", [result.variance.sentence, scale, *([listing] if rows else [])])]


def sections(result: WavesResult) -> list[Section]:
    return _shapes(result) + _variance(result)
