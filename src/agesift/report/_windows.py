"""The report of `deswan`."""

from dataclasses import asdict

from agesift._level import LEVEL
from agesift._wording import format_p, listing
from agesift.report import _windows_figures as figures
from agesift.report._frame import ROWS_SHOWN, Listing, Picture, Report, Section, format_q, methods_opening
from agesift.report._style import house_style
from agesift.windows._result import DeswanResult

DRAWINGS = figures.DRAWINGS
TABLES = ("curve", "tests", "covariate_tests", "sensitivity")


def build(result: DeswanResult) -> Report:
    with house_style():
        sections = [_curve(result), _sensitivity(result), _features(result)]
    return Report(
        title="LOESS + DE-SWAN" if result.plan.smoothing else "DE-SWAN",
        headline=_headline(result),
        verdict=result.sentence,
        answers=_answers(result),
        cautions=result.cautions,
        sections=sections,
        methods=_methods(result),
        tables={name: getattr(result, name) for name in TABLES},
        summary={name: getattr(result, name) for name in ("p_curve", "p_envelope", "p_means", "sentence", "nominal")},
        settings=asdict(result.plan),
        record=result.record,
        seed=result.seed,
    )


def _headline(result: DeswanResult) -> str:
    if not result.plan.n_resamples:
        return "A curve without its null"
    if result.p_curve <= LEVEL:
        return f"{result.null_name.capitalize()} do not explain this curve"
    return f"No evidence in this curve beyond {result.null_name}"


def _answers(result: DeswanResult) -> list[tuple[str, str, str]]:
    peak = result.curve.iloc[result.curve["n_significant"].argmax()]
    top = f"{peak['n_significant']:,.0f} at {peak['center']:g}" if peak["n_significant"] else "None anywhere"
    if not result.plan.n_resamples:
        return [("Highest count" + ", by nominal tests" * result.nominal, top, "not tested")]

    def answer(p: float) -> tuple[str, str]:
        return "Yes" if p <= LEVEL else "No evidence", format_p(p)

    question = "Is the change nonlinear" if result.plan.null == "linear" else "Does anything change"
    return [
        (
            "Highest count" + ", by nominal tests" * result.nominal,
            top,
            f"{result.null_name} give {peak['null_mean']:,.0f} there on average",
        ),
        (f"Is the curve beyond {result.null_name}?", *answer(result.p_curve)),
        (f"{question}, by the test of agesift waves?", *answer(result.p_means)),
    ]


def _curve(result: DeswanResult) -> Section:
    plan = result.plan
    caption = f"Features that differ between the {plan.half_widths[0]:g} units of age before and after each centre."
    if plan.n_resamples:
        kept = (
            "each feature's straight line and noise, at this cohort's own ages"
            if plan.null == "linear"
            else f"the same values with the ages shuffled{' before smoothing' * bool(plan.smoothing)}"
        )
        caption += f" The envelope is from {plan.n_resamples:,} cohorts that have {kept}."
    meaning = (
        "A count rises with the size of the change, but also wherever there are more samples, less noise, or samples "
        "near the window's edges. Peaks that the dashed curve shares come from the design. To ask whether change "
        "crests, run agesift waves."
    )
    if plan.smoothing:
        meaning += (
            " After smoothing, the test sees a curve's direction and not its size, so noise and signal count nearly "
            "alike, and even real change often stays inside the envelope."
        )
    return Section(
        "The count curve",
        [
            Picture("curve", figures.curve_figure(result), caption),
            meaning,
            Picture("directions", figures.line_figure(result, "directions"), "The same counts, by direction."),
        ],
    )


def _sensitivity(result: DeswanResult) -> Section:
    parts: list[str | Picture] = [
        "Peaks that move or vanish with these choices belong to the method. The null and the p-value are for the first "
        "half-width and threshold only. All counts are in sensitivity.csv."
    ]
    if len(result.plan.half_widths) > 1:
        parts.append(Picture("half_widths", figures.line_figure(result, "half_widths"), "Counts by half-width."))
    caption = "Counts by threshold. The p-values are not adjusted for the number of features."
    return Section("Sensitivity", [*parts, Picture("thresholds", figures.line_figure(result, "thresholds"), caption)])


def _features(result: DeswanResult) -> Section:
    suffix, nominal = "_nominal" * result.nominal, "Nominal " * result.nominal
    columns = ["feature", "center", "effect", *(name + suffix for name in ("low", "high", "q"))]
    least = result.tests.nsmallest(ROWS_SHOWN * len(result.plan.centers), "p" + suffix).dropna(subset="p" + suffix)
    rows = [
        (name, f"{center:g}", f"{effect:+.3g}", f"{low:+.3g} to {high:+.3g}", format_q(q))
        for name, center, effect, low, high, q in least.drop_duplicates("feature")[columns].to_numpy()[:ROWS_SHOWN]
    ]
    header = ("Feature", "Centre", "Older minus younger", f"{nominal}95% interval", f"{nominal}q")
    caption = (
        "The leading features, each in its best window. Neither the intervals nor the q-values allow for that choice, "
        "and a straight line differs between the halves of every window. All are in tests.csv."
    )
    heat = "Red is higher in the older half, blue lower, grey untested. Sorting draws diagonals in noise too."
    return Section(
        "Single features", [Listing(header, rows, caption), Picture("heatmap", figures.heatmap_figure(result), heat)]
    )


def _methods(result: DeswanResult) -> str:
    plan = result.plan
    reference = "a t test" if plan.convention == "standard" else "a chi-square test, as in the DEswan R package"
    test = "the Wilcoxon rank-sum test" if plan.test == "wilcoxon" else f"a linear model with {reference}"
    older = "[c, c + h)" if plan.convention == "standard" else "(c, c + h]"
    null = (
        "cohorts that kept each feature's weighted least-squares line and flipped the sign of each subject's residuals"
        if plan.null == "linear"
        else f"cohorts with ages shuffled between subjects{' before smoothing' * bool(plan.smoothing)}"
    )
    sentences = [methods_opening(result)]
    if plan.smoothing and plan.grid is not None:
        sentences.append(
            f"Each feature was smoothed with {plan.smoothing} and predicted at {len(plan.grid):,} ages, which were "
            "then tested in place of the samples."
        )
    sentences.append(
        f"At {len(plan.centers)} centres c ({listing((f'{center:g}' for center in plan.centers), 3)}), we compared "
        f"ages in [c - h, c) with those in {older}, with h = {plan.half_widths[0]:g}, by {test}, and counted the "
        f"features with a Benjamini-Hochberg q-value under {plan.thresholds[0]:g} within the window."
    )
    if plan.n_resamples:
        sentences.append(
            f"The curve was compared with those of {plan.n_resamples:,} {null}, by the largest standardised deviation "
            "of the counts' square roots. We report the larger of that p-value and the one from a sign-flip test of "
            "the same hypothesis on the features' means, which allows for unequal variance and skew."
        )
    return " ".join([*sentences, result.sentence, *result.cautions])
