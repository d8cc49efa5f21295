"""The report of `find_waves`."""

from dataclasses import asdict

from agesift._level import LEVEL
from agesift._wording import counted, format_p, listing
from agesift.report import _waves_designs as designs
from agesift.report import _waves_figures as figures
from agesift.report._frame import ROWS_SHOWN, Listing, Picture, Report, Section, format_q, methods_opening
from agesift.report._style import house_style
from agesift.waves._checks import FEWEST_NEARBY_SUBJECTS
from agesift.waves._result import WavesResult

HEADLINES = {
    "no-change": "No evidence of change with age",
    "linear": "Change with age, no evidence of nonlinearity",
    "nonlinear": "Nonlinear change, no evidence of waves",
    "waves": "Change with age comes in waves",
}
BREADTHS = {
    "broad": "is broad",
    "module": "is one module measured many times",
    "few features": "rests on a few features",
}
DRAWINGS = {**figures.DRAWINGS, **designs.DRAWINGS}


def build(result: WavesResult) -> Report:
    with house_style():
        sections = [_rate(result), *_crests(result), *designs.sections(result), _features(result), _checks(result)]
    return Report(
        title="Does this cohort age in waves?",
        headline="Change with age comes in a wave" if len(result.crests) == 1 else HEADLINES[result.verdict],
        verdict=" ".join([result.sentence, *result.further_findings]),
        answers=_answers(result),
        cautions=result.cautions,
        sections=sections,
        methods=_methods(result),
        tables={name: getattr(result, name) for name in ("rate", "crests", "features", "drivers", "samples")}
        | designs.tables(result),
        summary={
            "verdict": result.verdict,
            "sentence": result.sentence,
            "p_age": result.p_age,
            "p_nonlinear": result.p_nonlinear,
            "crests": result.crests.to_dict("records"),
            "n_features_changing": _discoveries(result, "q_age"),
            "n_features_nonlinear": _discoveries(result, "q_nonlinear"),
            "effective_features": result.effective_features,
            **designs.summary(result),
            "adjusted": [asdict(other) for other in result.adjusted],
            "checks": asdict(result.checks),
        },
        settings={"level": LEVEL, **asdict(result.method)},
        record=result.record,
        seed=result.seed,
    )


def _discoveries(result: WavesResult, column: str) -> int:
    return int((result.features[column] <= LEVEL).sum())


def _answers(result: WavesResult) -> list[tuple[str, str, str]]:
    reached = list(HEADLINES).index(result.verdict)
    answers = ["Yes" if step < reached else "No evidence" if step == reached else "Not asked" for step in range(3)]
    evidence = [format_p(result.p_age), format_p(result.p_nonlinear), "no crest is supported"]
    if reached == 3:
        evidence[2] = "at " + listing(map(result.format_age, result.crests["age"]))
    elif reached < 2:
        evidence[2] = "needs a yes to question 2"
    elif not result.method.crests_testable:
        answers[2], evidence[2] = "Cannot be tested", "needs four distinct ages"
    if reached == 0:
        evidence[1] += "; needs a yes to question 1"
    questions = ["1. Does anything change?", "2. Is the change nonlinear?", "3. Does the change crest?"]
    return list(zip(questions, answers, evidence, strict=True))


def _rate(result: WavesResult) -> Section:
    meaning = (
        "Straight lines give a level curve. Acceleration or a plateau gives one that only rises or only falls. A "
        "wave is a crest: change that is significantly faster than at both a younger and an older age."
    )
    if result.verdict != "waves":
        meaning += (
            " No bump in this curve is a supported crest. That does not rule out a wave too small for this cohort "
            "to show: the band says how much room is left, and agesift power finds the smallest wave it could show."
        )
    if result.method.crests_without_factors:
        meaning += " The crests were found on the dashed curve, which is less noisy than the band suggests."
    dashed = " The dashed curve is in SDs of the noise that remains." * ("rate_without_factors" in result.rate)
    dashed += " In the dotted one, each co-regulated module counts once." * figures.has_modules(result)
    caption = (
        "Above: how fast the typical feature changes at each age (root mean square over "
        f"{counted(result.method.n_features_in_rate, 'feature')}, noise subtracted). Slopes need samples on both "
        f"sides, so the curve stops short of the ends.{dashed} Below: the samples' ages"
        f"{', shaded where they are thin' if result.checks.thin_ranges else ''}."
    )
    return Section("The rate of change", [Picture("rate", figures.rate_figure(result), caption), meaning])


def _crests(result: WavesResult) -> list[Section]:
    sections: list[Section] = []
    for number, drivers in result.drivers.groupby("crest"):
        found = drivers[drivers["q"] <= LEVEL]
        rising = int((found["direction"] == "up").sum())
        opening = (
            f"At a false discovery rate of 5%, this crest has {counted(len(found), 'driver')}: {rising:,} rising and "
            f"{len(found) - rising:,} falling."
            if len(found)
            else "The features support this crest together, but none does alone at a false discovery rate of 5%. "
            "Those below are only the closest."
        )
        shown = (found if len(found) else drivers).head(ROWS_SHOWN)[["feature", "direction", "effect", "q"]]
        rows = [(name, direction, f"{effect:+.3g}", format_q(q)) for name, direction, effect, q in shown.to_numpy()]
        caption = (
            "Effect: the slope at the crest minus the slope at other ages, in SD per unit of age; it runs high for "
            "the top of a list. The q-values allow for the data having chosen the crest's age. All are in drivers.csv."
        )
        count, word = result.crests[["n_independent", "breadth"]].iloc[len(sections)]
        opening += f" Its leading features amount to about {count:,.0f} independent, so it {BREADTHS[word]}."
        title = f"Crest {number}: what changes at {result.format_age(drivers['crest_age'].iloc[0])}"
        sections.append(Section(title, [opening, Listing(("Feature", "Direction", "Effect", "q"), rows, caption)]))
    return sections


def _features(result: WavesResult) -> Section:
    opening = (
        f"At a false discovery rate of 5%, {_discoveries(result, 'q_age'):,} of "
        f"{counted(result.n_features, 'feature')} change with age and {_discoveries(result, 'q_nonlinear'):,} change "
        "nonlinearly. The verdict pools all features, so it can find a broad change that none shows alone."
    )
    leading = result.features.iloc[result.trajectories.positions[:ROWS_SHOWN]]
    rows = [
        (name, f"{slope:+.3g}", format_q(q_age), format_q(q_nonlinear))
        for name, slope, q_age, q_nonlinear in leading[["feature", "slope", "q_age", "q_nonlinear"]].to_numpy()
    ]
    header = ("Feature", "Slope per unit of age", "q, any change", "q, nonlinear")
    adjusted = ", adjusted to average covariates," if result.record.covariates else ""
    curves = (
        f"The leading features' values{adjusted} with a fitted spline and its 95% band for all ages at once. The "
        "best of many features look patterned even in pure noise: go by the q-values."
    )
    heat = (
        f"Fitted curves of the {counted(len(result.trajectories.curves), 'leading feature')}, sorted by the direction "
        "and age of their fastest change. Smoothing and sorting draw patterns in noise too, so this is no evidence."
    )
    parts: list[str | Picture | Listing] = [
        opening,
        Listing(header, rows, "All are in features.csv."),
        Picture("features", figures.features_figure(result), curves),
        Picture("heatmap", figures.heatmap_figure(result), heat),
    ]
    return Section("Single features", parts)


def _checks(result: WavesResult) -> Section:
    checks, method = result.checks, result.method
    thin = listing(f"{result.format_age(low)} to {result.format_age(high)}" for low, high in checks.thin_ranges)
    findings = [
        f"Thin age ranges: {thin}. Fewer than {FEWEST_NEARBY_SUBJECTS} subjects lie within "
        f"{result.format_age(method.bandwidth)} of these ages, so a wave there is easily missed."
        if thin
        else "No age range is thinly sampled.",
        f"Variance against age: the noisiest third of the samples by age has {checks.variance_ratio:.1f} times the "
        "variance of the quietest. The tests allow for unequal variance.",
        f"Outlying samples, with over twice the noise SD of others their age: {listing(checks.outlying_samples, 10)}. "
        "They were kept, and the tests allow for them; check them for technical faults."
        if checks.outlying_samples
        else "No sample is outlying.",
        f"Correlation: the noise is that of about {counted(round(method.effective_features), 'independent feature')}.",
    ]
    if method.n_features_in_rate < result.n_features:
        findings.append(
            f"Gaps: the rate curve omits {counted(result.n_features - method.n_features_in_rate, 'feature')} with too "
            "few values at some ages; features.csv names them."
        )
    if not result.adjusted:
        findings.append("No unused design column was found to be associated with age.")
    caption = "Each sample's scatter around the fitted curves, over all features. All are in samples.csv."
    return Section("Data checks", [findings, Picture("noise", figures.noise_figure(result), caption)])


def _methods(result: WavesResult) -> str:
    method = result.method
    flipped = "blocks of subjects" if method.scheme == "block flips" else "samples"
    sentences = [
        methods_opening(result),
        "Three nested hypotheses were tested in sequence at the 0.05 level: no change with age, linear change, and "
        "no crest in the rate of change.",
        f"The first two were tested over all features jointly, with a natural cubic spline ({method.spline_df} df), "
        f"scores from age-interleaved blocks and {method.n_flips:,} random sign flips of {flipped}, which allows for "
        "unequal variance and correlation between features.",
        "Each p-value is a weighted Bonferroni combination of that test (80%), the smallest per-feature q-value (10%) "
        "and the smallest p-value of a crest (10%).",
        "The rate of change is the root mean square over features of local linear slopes (Gaussian kernel, SD "
        f"{result.format_age(method.bandwidth)}) in residual SDs, after subtracting the contribution of noise.",
        "A crest is an age at which the rate exceeds that at an earlier and a later age, by a test that is "
        "simultaneous over all pairs of ages.",
        f"Crests were sought with and without {counted(method.n_noise_factors, 'shared noise factor')}, with a "
        "Bonferroni correction." * (method.n_noise_factors > 0),
        "Single features were tested with weighted score tests with a moderated sandwich variance, and the false "
        "discovery rate was controlled by the Benjamini-Hochberg procedure.",
        "Tests for the features that drive a crest were adjusted for the choice of its age." * (len(result.crests) > 0),
        *designs.methods(result),
        result.sentence,
        *result.further_findings,
        *result.cautions,
    ]
    return " ".join(filter(None, sentences))
