"""The report of `audit_clocks`."""

import math

from agesift._version import __version__
from agesift._wording import counted, joined, listing
from agesift.clocks._methods import METHODS, OUTCOME_TRAINED
from agesift.clocks._result import AuditResult
from agesift.clocks._scoring import FOLDS
from agesift.report import _clocks_figures as figures
from agesift.report._frame import Listing, Picture, Report, Section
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
    tables = {name: getattr(result, name) for name in ("clocks", "random_weights", "markers", "scores")}
    scalars = ("sentence", "predictive", "better_than_naive", "scenario", "agreement", "n_events", "n_imputed")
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
    if not result.predictive:
        return "No evidence that these clocks predict death"
    return f"{len(result.predictive)} of {counted(result.clocks['log_hr'].count(), 'clock')} linked to death"


def _answers(result: AuditResult) -> list[tuple[str, str, str]]:
    clocks, answers = result.clocks, []
    blind = clocks[~clocks["clock"].isin([name for name, method in METHODS.items() if method.takes_age])]
    if blind["rmse"].count():
        best = blind.iloc[blind["rmse"].argmin()]
        answers.append(("Best at guessing age", best["clock"], f"error {best['rmse']:.3g}"))
    if clocks["log_hr"].count():
        best = clocks.iloc[clocks["log_hr"].argmax()]
        ratios = (math.exp(best[name]) for name in ("log_hr", "low", "high"))
        answers.append(("Highest hazard ratio", best["clock"], "{:.2f} per SD ({:.2f} to {:.2f})".format(*ratios)))
    if clocks["vs_equal"].count():
        better = listing(result.better_than_naive, 4) or "No evidence"
        answers.append(("Better than naive weights", better, "allowing for the number of clocks"))
    return answers


def _shown(number: float, form: str) -> str:
    return "" if math.isnan(number) else format(number, form)


def _picture(result: AuditResult, name: str, caption: str) -> Picture:
    return Picture(name, figures.figure(result, name), caption)


def _notes(result: AuditResult) -> list[list[str]]:
    notes = [f"{name}: {note}" for name, note in result.clocks[["clock", "note"]].to_numpy() if note]
    return [notes] if notes else []


def _without_outcome(result: AuditResult) -> list[Section]:
    rows = [(name, _shown(rmse, ".3g")) for name, rmse in result.clocks[["clock", "rmse"]].to_numpy()]
    caption = "Root mean square, in the unit of age. kdm uses chronological age itself. A blank means no age scale."
    meaning = (
        "A clock with no error would have no divergence, and so say nothing of aging. To test validity, give "
        "each person's follow-up and how it ended."
    )
    return [Section("Age accuracy", [Listing(("Clock", "Age error"), rows, caption), *_notes(result), meaning])]


def _with_outcome(result: AuditResult) -> list[Section]:
    formats = {"rmse": ".3g", "share_random_better": ".0%", "concordance_gain": "+.3f", "p_proportional": ".2g"}
    rows = [
        (
            row["clock"],
            "" if math.isnan(row["se"]) else "{log_hr:.3f} ({low:.3f} to {high:.3f})".format_map(row),
            *(_shown(row[name], form) for name, form in formats.items()),
            _shown(row["n_events"], ",.0f"),
        )
        for _, row in result.clocks.iterrows()
    ]
    header = ("Clock", "Log hazard ratio", "Age error", "Random better", "Gain in C", "p, constant", "Deaths")
    caption = (
        "Random better: the share of random weights with a higher ratio, on the same people. Gain in C: Harrell's "
        "concordance over follow-up, beyond age and the covariates. p, constant: against a ratio that changes with "
        "age, which checks proportional hazards."
    )
    opening = (
        "A divergence is what is left of a clock once chronological age is taken out. Random weights keep only the "
        "markers and signs of the multiple regression: a clock inside their histogram has learned no more than that."
    )
    if result.clocks["clock"].isin(list(OUTCOME_TRAINED)).any():
        opening += (
            f" Clocks trained on deaths are tested on {result.n_forward:,} of the people, and learn from less than the "
            "whole cohort, which understates them."
        )
    random = _picture(result, "random", "Each clock with its own 95% interval, over the histogram of random weights.")
    sections = [Section("Against random weights", [opening, random, Listing(header, rows, caption), *_notes(result)])]
    if result.clocks["vs_equal"][result.clocks["clock"] != "equal"].count():
        paired = "Paired 95% intervals, each on the people that the clock scored, and for one clock at a time. "
        paired += "They compare the clocks as trained here: another training set may give equal weights other signs."
        sections.append(Section("Against equal weights", [_picture(result, "against_equal", paired)]))
    if len(result.clocks.dropna(subset=["rmse", "log_hr"])) > 1:
        paradox = (
            "Predicting age better need not mean predicting death better: a perfect age predictor has no divergence. "
            "kdm, gompertz and accelerage use chronological age itself, so their errors are not comparable."
        )
        sections.append(Section("The biomarker paradox", [_picture(result, "paradox", paradox)]))
    return [*sections, _markers(result)]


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


def _methods(result: AuditResult) -> str:
    record, names = result.record, list(result.clocks["clock"])
    built = [name for name in names if name in METHODS]
    grouped = f", separately by {result.group_name}" if result.group_name else ""
    sentences = [
        f"We audited clocks on {counted(record.n_features, 'marker')} in {record.n_samples:,} people with agesift "
        f"{__version__} (seed {result.seed}).",
        f"We built {joined(built)}{grouped}." * bool(built),
        "Missing markers took the median of the training samples." * bool(result.n_imputed),
        "Clocks trained on age scored the people they were trained on."
        if result.in_sample
        else f"Clocks trained on age were scored in {FOLDS}-fold cross-validation, with screening, scaling and tuning "
        "on the training folds only.",
        "Clocks trained on the outcome scored each of the last three folds from the folds before it, and their Cox "
        "models were stratified by fold." * any(name in OUTCOME_TRAINED for name in built),
    ]
    if result.n_events is not None:
        adjusted = f", adjusted for {listing(record.covariates, 100)}" if record.covariates else ""
        sentences += [
            f"Each clock's residual on age was scaled to SD 1 and entered a Cox model ({result.n_events:,} events) "
            f"with age as the time scale, delayed entry and Efron's rule for ties{adjusted}.",
            "We did the same for equal weights and for "
            f"{len(result.random_weights):,} sets of uniform random weights, on the markers that passed a Bonferroni "
            "screen for correlation with age and with the signs of their multiple regression.",
            "Differences from equal weights have paired robust intervals. The claims below are Bonferroni-corrected "
            "for the number of clocks.",
        ]
    return " ".join(filter(None, [*sentences, result.sentence, *result.cautions]))
