"""The report of `find_waves`."""

from dataclasses import asdict

from agesift._level import LEVEL
from agesift._wording import counted, format_p, format_share, listing
from agesift.report import _waves_cell_types as cell_types
from agesift.report import _waves_designs as designs
from agesift.report import _waves_features as features
from agesift.report import _waves_figures as figures
from agesift.report import _waves_rivals as rivals
from agesift.report import _waves_samples as samples
from agesift.report import _waves_shapes as shapes
from agesift.report._frame import ROWS_SHOWN, Listing, Picture, Report, Section, format_q, methods_opening
from agesift.report._style import house_style
from agesift.report._waves_explorer import explorer
from agesift.waves._checks import FEWEST_NEARBY_SUBJECTS
from agesift.waves._result import SCALARS, WavesResult

HEADLINES = {
    "confounded": "Aging cannot be told from the design",
    "change": "Change with age, of a shape that this design cannot show",
    "no-change": "No evidence of change with age",
    "linear": "Change with age, no evidence of nonlinearity",
    "nonlinear": "Nonlinear change, no evidence of waves",
    "waves": "Change with age comes in waves",
}
# How many of the three questions each verdict answers with yes.
ANSWERED = {"confounded": 0, "no-change": 0, "change": 1, "linear": 1, "nonlinear": 2, "waves": 3}
TABLES = ("rate", "crests", "rivals", "features", "curves", "drivers", "samples")
BREADTHS = {
    "broad": "is broad",
    "module": "is one module measured many times",
    "few features": "rests on a few features",
}
DRAWINGS = {
    **figures.DRAWINGS,
    **designs.DRAWINGS,
    **shapes.DRAWINGS,
    "rivals": rivals.draw_rivals,
    "components": samples.draw_components,
}


def build(result: WavesResult) -> Report:
    with house_style():
        shape, challenges = [*_rate(result), *_crests(result)], [rivals.section(result)]
        sections = challenges + shape if result.weakened else shape + challenges
        if result.cell_types:
            sections.insert(0, cell_types.section(result.cell_types))
        sections += [*designs.sections(result), features.section(result), *shapes.sections(result)]
        sections += [explorer(result), *samples.sections(result), _checks(result)]
    return Report(
        title="Does this cohort age in waves?",
        headline=_headline(result),
        verdict=" ".join(filter(None, [result.sentence, result.share_sentence])),
        further=[*result.weakened, *result.further_findings],
        answers=_answers(result),
        cautions=result.cautions,
        sections=sections,
        methods=_methods(result),
        tables={name: getattr(result, name) for name in TABLES}
        | {name: getattr(result, name) for name in ("contrasts", "narrow_rate") if len(getattr(result, name))}
        | designs.tables(result),
        summary={
            **{name: getattr(result, name) for name in SCALARS},
            "weakened": result.weakened,
            "decisive_features": result.decisive_features,
            "decisive_samples": result.decisive_samples,
            "p_variance": result.variance.p,
            "variance_change": result.variance.change,
            "crests": result.crests.to_dict("records"),
            "n_features_changing": features.discoveries(result, "q_age"),
            "n_features_nonlinear": features.discoveries(result, "q_nonlinear"),
            "effective_features": result.effective_features,
            **designs.summary(result),
            "adjusted": [asdict(other) for other in result.adjusted],
            "checks": asdict(result.checks),
        },
        settings={"level": LEVEL, **asdict(result.method)},
        record=result.record,
        seed=result.seed,
    )


def _headline(result: WavesResult) -> str:
    headline = "Change with age comes in a wave" if len(result.crests) == 1 else HEADLINES[result.verdict]
    if result.verdict == "nonlinear" and (result.features["shape"] == "wave").any():
        headline = "Nonlinear change, with waves in single features only"
    if result.verdict not in (result.verdict_as_given, "confounded"):
        headline += ", once ordinary explanations are allowed for"
    if result.p_nonlinear <= LEVEL and result.share_sentence:
        headline += f"; lines miss {format_share(result.nonlinear_share)} of it"
    return headline


def _answers(result: WavesResult) -> list[tuple[str, str, str]]:
    reached = ANSWERED[result.verdict]
    answers = ["Yes" if step < reached else "No evidence" if step == reached else "Not asked" for step in range(3)]
    evidence = [format_p(result.p_age), "needs a yes to question 1", "needs a yes to question 2"]
    if result.verdict == "confounded":
        answers[0], evidence[0] = "Cannot be told", "a column determines age"
    elif result.verdict == "change":
        answers[1], evidence[1] = "Cannot be tested", "needs three distinct ages, and samples to spare"
    elif reached:
        evidence[1] = format_p(result.p_nonlinear)
    if reached == 3:
        evidence[2] = "at " + listing(map(result.format_age, result.crests["age"]))
    elif reached == 2 and result.method.crests_testable:
        evidence[2] = "no crest is supported"
    elif reached == 2:
        answers[2], evidence[2] = "Cannot be tested", "needs four distinct ages, and samples to spare"
    questions = ["1. Does anything change?", "2. Is the change nonlinear?", "3. Does the change crest?"]
    return list(zip(questions, answers, evidence, strict=True))


def _rate(result: WavesResult) -> list[Section]:
    if result.rate.empty or figures.has_few_ages(result) or result.verdict == "confounded":
        return []
    meaning = (
        "Straight lines give a level curve. Acceleration or a plateau gives one that only rises or only falls. A "
        "wave is a crest: change that is significantly faster than at both a younger and an older age."
    )
    if result.verdict != "waves":
        meaning += (
            " No bump in this curve is a supported crest. That does not rule out a wave too small for this cohort "
            "to show: the band says how much room is left, and agesift power finds the smallest wave it could show."
        )
    if result.weakened:
        meaning += " The curve is on the given scale, so it can still show what a rival explains."
    if len(result.narrow_rate):
        meaning += " The crests were found under a narrower kernel, allowing for the search over bandwidths."
    elif result.method.crests_without_factors and len(result.crests):
        meaning += " The crests were found on the dashed curve, which is less noisy than the band suggests."
    dashed = " The dashed curve is in SDs of the noise that remains." * ("rate_without_factors" in result.rate)
    dashed += " In the dotted one, each co-regulated module counts once." * figures.has_modules(result)
    caption = (
        "Above: how fast the typical feature changes at each age (root mean square over "
        f"{counted(result.method.n_features_in_rate, 'feature')}, noise subtracted). Slopes need samples on both "
        f"sides, so the curve stops short of the ends.{dashed} Below: the samples' ages"
        f"{', shaded where they are thin' if result.checks.thin_ranges else ''}."
    )
    return [Section("The rate of change", [Picture("rate", figures.rate_figure(result), caption), meaning])]


def _crests(result: WavesResult) -> list[Section]:
    sections: list[Section] = []
    for number, drivers in result.drivers.groupby("crest"):
        found = drivers[drivers["q"] <= LEVEL]
        rising = int((found["direction"] == "up").sum())
        opening = (
            f"At a false discovery rate of 5%, this crest has {counted(len(found), 'driver')}: {rising:,} rising and "
            f"{len(found) - rising:,} falling."
            if len(found)
            else "At a false discovery rate of 5%, no feature changes faster here than on average at other ages."
        )
        if cresting := result.crests["n_cresting"].iloc[len(sections)]:
            opening += f" A wave of their own was found here in {counted(cresting, 'feature')}."
        shown = found.head(ROWS_SHOWN)[["feature", "direction", "effect", "q"]]
        shown = shown.assign(feature=result.record.about.labels(shown["feature"]))
        rows = [(name, direction, f"{effect:+.3g}", format_q(q)) for name, direction, effect, q in shown.to_numpy()]
        caption = (
            f"Effect: the slope at the crest minus that at other ages, in SD per {figures.age_unit(result)}; it runs "
            "high for the top of a list. All are in drivers.csv."
        )
        count, word = result.crests[["n_independent", "breadth"]].iloc[len(sections)]
        opening += f" Its leading features amount to about {count:,.0f} independent, so it {BREADTHS[word]}."
        title = f"Crest {number}: what changes at {result.format_age(drivers['crest_age'].iloc[0])}"
        table = Listing(("Feature", "Direction", "Effect", "q"), rows, caption)
        sections.append(Section(title, [opening, table] if rows else [opening]))
    return sections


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
    if 0 < method.n_features_in_rate < result.n_features:
        findings.append(
            f"Gaps: the rate curve omits {counted(result.n_features - method.n_features_in_rate, 'feature')} with too "
            "few values at some ages; features.csv names them."
        )
    if figures.has_few_ages(result):
        del findings[0]
    findings += result.passed_checks
    caption = "Each sample's scatter around the fitted curves, over all features. All are in samples.csv."
    return Section("Data checks", [findings, Picture("noise", figures.noise_figure(result), caption)])


def _methods(result: WavesResult) -> str:
    method = result.method
    axis = "the logarithm of age" if result.record.age_scale == "log" else "age"
    curve = f"a natural cubic spline of {axis} ({method.spline_df} df)" if method.spline_df > 1 else f"a line of {axis}"
    sentences = [
        methods_opening(result),
        f"Related samples were analysed as {counted(method.n_units, 'unit')}." * bool(result.record.related),
        "Nested hypotheses were tested in sequence at the 0.05 level, as far as the design allowed: no change with "
        "age, linear change, and no crest in the rate of change.",
        f"Change was modelled by {curve} and tested over all features jointly, by a weighted sum of squares that "
        "allows for unequal variance and for correlation between features; that test and the per-feature tests were "
        "combined by Simes's method, with a tenth of the level reserved for the evidence of a crest.",
        (
            "The rate of change is the root mean square over features of local linear slopes (Gaussian kernel, SD "
            f"{method.bandwidth:.3g} in {axis}) in residual SDs, after subtracting the contribution of noise. A crest "
            "is an age at which the rate exceeds that at an earlier and a later age, by a test that is simultaneous "
            "over all pairs of ages."
        )
        * method.crests_testable,
        f"The crests were found with a kernel SD of {method.crest_bandwidth:.3g}, after a Bonferroni correction for "
        "the bandwidths that were searched." * (len(result.narrow_rate) > 0),
        f"Crests were sought with and without {counted(method.n_noise_factors, 'shared noise factor')}."
        * (method.n_noise_factors > 0 and method.crests_testable),
        f"Single features were tested by weighted {'moderated ' * method.moderated}F tests, guarded by a sandwich "
        "variance, and the false discovery rate was controlled by the Benjamini-Hochberg procedure.",
        "A crest's drivers change at its age, and faster than at distant ages." * (len(result.crests) > 0),
        "Each nonlinear feature's shape was tested on its own local slopes, with the false discovery rate controlled "
        "for each shape. Variance was tested by regressing squared residuals on age.",
        rivals.methods(result),
        *designs.methods(result),
        cell_types.METHODS if result.cell_types else "",
        result.sentence,
        result.share_sentence,
        *(sentence.split(". ")[0] + "." for sentence in result.weakened),
        *result.further_findings,
        *result.cautions,
        *result.passed_checks,
    ]
    return " ".join(filter(None, sentences))
