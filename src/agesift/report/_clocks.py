"""The report of `audit_clocks`."""

import math

from agesift._version import __version__
from agesift._wording import counted, joined, listing
from agesift.clocks._methods import METHODS, OUTCOME_TRAINED
from agesift.clocks._result import AuditResult
from agesift.clocks._scoring import FOLDS
from agesift.cohort._record import MOST_NAMED
from agesift.report import _clocks_figures as figures
from agesift.report._clock_sources import cited, shown, sources
from agesift.report._frame import Listing, Picture, Report, Section, survey_sentence
from agesift.report._style import house_style

DRAWINGS = figures.DRAWINGS
SCENARIOS = {
    "identical": "A: the markers that go with age go with death in proportion, as clocks trained on age assume",
    "inverse": "B: the markers that rise with age go with longer life, so clocks trained on age point the wrong way",
    "unrelated": "C: a marker's association with age says little of its association with death",
    "partial": "D: a marker's association with age tells the sign of its association with death, more than its size",
}


def build(result: AuditResult) -> Report:
    with house_style():
        sections = _without_outcome(result) if result.n_events is None else _with_outcome(result)
        sections += [_agreement(result)] if len(result.correlations) > 1 else []
        sections += sources(result.applied)
    tables = {name: getattr(result, name) for name in ("clocks", "applied", "random_weights", "markers", "scores")}
    scalars = (
        "sentence",
        "predictive",
        "protective",
        "better_than_naive",
        "scenario",
        "agreement",
        "n_events",
        "n_imputed",
        "strongest",
        "best_at_age",
        "n_common",
    )
    settings = vars(result.settings.tuning) | {"life_table": result.settings.life_table}
    return Report(
        title="Clock audit",
        headline=_headline(result),
        verdict=result.sentence,
        answers=_answers(result),
        cautions=result.cautions,
        sections=sections,
        methods=_methods(result),
        tables=tables | {"correlations": result.correlations.reset_index(names="clock")},
        summary={name: getattr(result, name) for name in scalars} | {"clocks": result.clocks.to_dict("records")},
        settings=settings | {"in_sample": result.in_sample, "n_random": len(result.random_weights)},
        record=result.record,
        seed=result.seed,
    )


def _headline(result: AuditResult) -> str:
    if result.n_events is None:
        return "No outcome, so validity cannot be tested"
    if result.protective and not result.predictive:
        return f"A higher {listing(result.protective, 3)} goes with longer life"
    if not result.predictive:
        return "No evidence that these clocks predict death"
    return f"{len(result.predictive)} of {counted(result.clocks['log_hr'].count(), 'clock')} linked to death"


def _answers(result: AuditResult) -> list[tuple[str, str, str]]:
    clocks, answers = result.clocks.set_index("clock"), []
    same = f", on the {result.n_common:,} people that all scored" * bool((clocks["n"] > result.n_common).any())
    if best := result.best_at_age:
        answers.append(("Best at guessing age", best, f"error {clocks['rmse_common'][best]:.3g}{same}"))
    if best := result.strongest:
        answers.append(("Highest hazard ratio", best, f"{math.exp(clocks['log_hr_common'][best]):.2f} per SD{same}"))
    if clocks["vs_equal"].count():
        better = listing(result.better_than_naive, 4) or "No evidence"
        answers.append(("Better than naive weights", better, "allowing for the number of clocks"))
    return answers


def _picture(result: AuditResult, name: str, caption: str) -> Picture:
    return Picture(name, figures.figure(result, name), caption)


def _notes(result: AuditResult) -> list[list[str]]:
    notes = [f"{name}: {note}" for name, note in result.clocks[["clock", "note"]].to_numpy() if note]
    return [notes] if notes else []


def _without_outcome(result: AuditResult) -> list[Section]:
    rows = [(name, shown(rmse, ".3g")) for name, rmse in result.clocks[["clock", "rmse"]].to_numpy()]
    caption = "Root mean square, in the unit of age. kdm uses chronological age itself. A blank means no age scale."
    meaning = (
        "A clock with no error would have no divergence, and so say nothing of aging. To test validity, give "
        "each person's follow-up and how it ended."
    )
    return [Section("Age accuracy", [Listing(("Clock", "Age error"), rows, caption), *_notes(result), meaning])]


def _with_outcome(result: AuditResult) -> list[Section]:
    formats = {
        "hr_per_year": ("Ratio per year", ".3f"),
        "rmse": ("Age error", ".3g"),
        "share_random_better": ("Random better", ".0%"),
        "concordance_gain": ("Gain in C", "+.3f"),
        "p_proportional": ("p, constant", ".2g"),
        "n_events": ("Deaths", ",.0f"),
    }
    formats = {name: shape for name, shape in formats.items() if result.clocks[name].count()}
    rows = [
        (
            row["clock"],
            "" if math.isnan(row["se"]) else "{log_hr:.3f} ({low:.3f} to {high:.3f})".format_map(row),
            *(shown(row[name], form) for name, (_, form) in formats.items()),
        )
        for _, row in result.clocks.iterrows()
    ]
    header = ("Clock", "Log hazard ratio per SD", *(heading for heading, _ in formats.values()))
    meanings = {
        "share_random_better": "the share of random weights with a higher ratio, on the same people",
        "concordance_gain": "Harrell's concordance over follow-up, beyond age and the covariates",
        "p_proportional": "against a ratio that changes with age, which checks proportional hazards",
    }
    caption = " ".join(f"{formats[name][0]}: {meaning}." for name, meaning in meanings.items() if name in formats)
    opening = "A divergence is what is left of a clock once chronological age is taken out. "
    if len(result.random_weights):
        opening += (
            "Random weights keep only the markers and their signs: a clock inside their histogram has learned no "
            "more than that."
        )
    if result.clocks["clock"].isin(list(OUTCOME_TRAINED)).any():
        opening += " Clocks trained on deaths have wider intervals, since their folds learn from each other's deaths."
    random = _picture(result, "random", "Each clock with its own 95% interval.")
    sections = [Section("Against mortality", [opening, random, Listing(header, rows, caption), *_notes(result)])]
    if result.clocks["vs_equal"][result.clocks["clock"] != "equal"].count():
        paired = "Paired 95% intervals, each on the people that the clock scored, and for one clock at a time."
        sections.append(Section("Against equal weights", [_picture(result, "against_equal", paired)]))
    if len(result.clocks.dropna(subset=["rmse", "log_hr"])) > 1:
        paradox = (
            "Predicting age better need not mean predicting death better: a perfect age predictor has no divergence. "
            "The error of a clock that takes chronological age as an input, as kdm and GrimAge do, is not comparable."
        )
        sections.append(Section("The biomarker paradox", [_picture(result, "paradox", paradox)]))
    return [*sections, _markers(result)] if len(result.markers) else sections


def _markers(result: AuditResult) -> Section:
    resembles = (
        f"The markers resemble the clocks paper's scenario {SCENARIOS[result.scenario]} (agreement "
        f"{result.agreement:.2f}, where 1 is proportional). That is a description, not a test."
        if result.scenario
        else "Too few markers are shown to go with both age and death to say which scenario this resembles."
    )
    caption = (
        "Each marker alone, with 95% intervals. If associations were identical, all would lie on one rising line "
        "through zero. All are in markers.csv."
    )
    return Section("Does what goes with age go with death?", [resembles, _picture(result, "markers", caption)])


def _agreement(result: AuditResult) -> Section:
    caption = "Clocks that measured the same aging would correlate near 1. Agreement alone does not show validity."
    return Section("Do the clocks agree?", [_picture(result, "correlations", caption)])


def _training(result: AuditResult) -> list[str]:
    clocks, grouped = result.clocks, f", separately by {result.group_name}" if result.group_name else ""
    built = [name for name in clocks["clock"] if name in METHODS]
    splits = clocks["n_splits"].max()
    return [
        f"We built {joined(built)}{grouped}." * bool(built),
        "Missing markers took the median of the training samples." * bool(result.n_imputed),
        "Clocks trained on age scored the people they were trained on." * result.in_sample,
        f"{'The others' if result.in_sample else 'Trained clocks'} were scored in {FOLDS}-fold cross-validation, with "
        f"screening, scaling and tuning on the training folds only, and averaged over up to {counted(splits, 'split')}."
        * bool(splits),
        "For clocks trained on the outcome, variances were widened by a jackknife estimate of the dependence between "
        "folds." * any(name in OUTCOME_TRAINED for name in built),
    ]


def _methods(result: AuditResult) -> str:
    record, markers = result.record, result.markers["marker"]
    named = (
        f" The markers were {listing(markers, MOST_NAMED)}{'; markers.csv names all' * (len(markers) > MOST_NAMED)}."
    )
    scores = list(result.clocks["clock"][result.clocks["kind"] == "score"])
    sentences = [
        f"We audited clocks in {record.n_samples:,} people with agesift {__version__} (seed {result.seed})."
        + named * bool(len(markers)),
        cited(result.applied, scores),
        *_training(result),
    ]
    if result.n_events is not None:
        adjusted = f", adjusted for {listing(record.covariates, 100)}" if record.covariates else ""
        signs = "the signs of their multiple regression" if result.in_sample else "the sign of that correlation"
        sentences += [
            f"Each clock's residual on age was scaled to SD 1 and entered a Cox model ({result.n_events:,} events) "
            f"with age as the time scale, delayed entry and Efron's rule for ties{adjusted}.{survey_sentence(record)}",
            "We did the same for equal weights and for "
            f"{len(result.random_weights):,} sets of uniform random weights, on the markers that passed a Bonferroni "
            f"screen for correlation with age and with {signs}. Differences from equal weights have paired robust "
            "intervals." * bool(result.clocks["vs_equal"].count()),
            "The claims below are Bonferroni-corrected for the number of clocks.",
        ]
    return " ".join(filter(None, [*sentences, result.sentence, *result.cautions]))
