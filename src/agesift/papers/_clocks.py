"""The clocks paper: the identical-association assumption, and clocks against random weights."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from agesift.clocks._audit import audit_clocks
from agesift.clocks._fitting import fit_clock
from agesift.clocks._rule import age_line
from agesift.cohort._cohort import Cohort
from agesift.papers._experiment import Bench, Finding, Panel, Series
from agesift.simulate._mortality import ASSOCIATIONS, ClockExample, ClockScenario
from agesift.stats._arrays import Floats

MARKERS = 400
# The share of the markers that a pre-selection by age keeps.
KEPT = 0.2
POINTS_SHOWN = 300
METHODS = {"mlr": "Regression", "kdm-plain": "Klemera-Doubal", "same": "Same weight", "equal": "Regression's signs"}
SLOPE_LABELS = "Slope on age", "Slope on the divergence"
DIVERGENCE_LABELS = "True divergence", "Predicted divergence"


def _r(first: Floats, second: Floats) -> float:
    return float(np.corrcoef(first, second)[0, 1])


def _scatter(title: str, labels: tuple[str, str], x: Floats, y: Floats) -> Panel:
    return Panel(title, *labels, [Series("", x[:POINTS_SHOWN], y[:POINTS_SHOWN], kind="points", role="valid")])


def _slopes(bench: Bench, association: str) -> tuple[Floats, Floats]:
    slopes = ClockScenario(n_samples=2, n_features=MARKERS, association=association).draw(bench.rng(association)).slopes
    return slopes["on_age"].to_numpy(), slopes["on_divergence"].to_numpy()


def _divergence(cohort: Cohort, method: str) -> Floats:
    """In the order drawn. "same" is the equal weights with every sign positive, as every marker rises with age."""
    clock = fit_clock(cohort, "equal" if method == "same" else method, jobs=1)
    if method == "same":
        (formula,) = clock.formulas
        clock = replace(
            clock, formulas=[replace(formula, rule=replace(formula.rule, weights=np.abs(formula.rule.weights)))]
        )
    results, age = clock.predict(cohort)["biological_age"].to_numpy(), cohort.age[np.argsort(cohort.input_rows)]
    line = age_line(results, age)
    divergence: Floats = results - line.intercept - line.slope * age
    return divergence


def four_scenarios(bench: Bench) -> Finding:
    slopes = {name: _slopes(bench, name) for name in ASSOCIATIONS}
    same, inverse, unrelated, part = r = [_r(*pair) for pair in slopes.values()]
    return Finding(
        title="Four scenarios",
        claim="A marker's association with the divergence can equal that with age, oppose it, ignore it, or "
        "follow it in part.",
        measured=f"The two slopes correlate by {', '.join(f'{one:.2f}' for one in r)} in scenarios A to D.",
        holds=same > 0.99 and inverse < -0.99 and abs(unrelated) < 0.25 < part < 0.9,
        setting="The paper's figure is a sketch. These are the true slopes behind the clock scenarios of "
        "agesift simulate.",
        rows=[
            [
                _scatter(f"{letter}: {name}", SLOPE_LABELS, *pair)
                for letter, (name, pair) in zip("ABCD", slopes.items(), strict=True)
            ]
        ],
    )


def preselection(bench: Bench) -> Finding:
    on_age, on_divergence = _slopes(bench, "partial")
    kept = np.abs(on_age) >= np.quantile(np.abs(on_age), 1 - KEPT)
    along = (np.sign(on_age) * on_divergence)[kept]
    signs, sizes, before = float(np.mean(along > 0)), _r(np.abs(on_age[kept]), along), _r(on_age, on_divergence)
    series = [
        Series(label, on_age[rows], on_divergence[rows], kind="points", role=role)  # type: ignore[arg-type]
        for label, rows, role in (("Not selected", ~kept, "faint"), ("Selected", kept, "valid"))
    ]
    return Finding(
        title="Pre-selection by age",
        claim="Among markers chosen for their association with age, its sign still informs, but its size hardly does.",
        measured=f"In the strongest fifth, {signs:.0%} have the right sign. Given the sign, the slopes correlate by "
        f"{sizes:.2f}, against {before:.2f} over all markers.",
        holds=signs > 0.7 and sizes < 0.75 * before,
        setting=f"{MARKERS} markers of scenario D.",
        rows=[[Panel("", *SLOPE_LABELS, series)]],
    )


def _true_and_false(bench: Bench) -> tuple[Floats, Floats, dict[str, Floats]]:
    drawn = ClockExample(name="true-false").draw(bench.rng("true-false"))
    rows, values = drawn.cohort.every_row()[0], drawn.cohort.every_value(np.arange(2))
    return rows["age"].to_numpy(), drawn.divergence, {"True marker": values[:, 0], "False marker": values[:, 1]}


def markers_and_age(bench: Bench) -> Finding:
    age, _, markers = _true_and_false(bench)
    true, false = (_r(age, marker) for marker in markers.values())
    return Finding(
        title="A true and a false marker, against age",
        claim="A marker of biological age and a marker of something else can look the same against chronological age.",
        measured=f"They correlate with age by {true:.3f} and {false:.3f}.",
        holds=abs(true - false) < 0.02,
        setting=f"The paper's first example: 1,000 people, of whom {POINTS_SHOWN} are shown.",
        rows=[[_scatter(name, ("Marker", "Chronological age"), marker, age) for name, marker in markers.items()]],
    )


def markers_and_divergence(bench: Bench) -> Finding:
    age, truth, markers = _true_and_false(bench)
    predicted = {name: _divergence(Cohort(marker, age), "mlr") for name, marker in markers.items()}
    true, false = (_r(truth, divergence) for divergence in predicted.values())
    return Finding(
        title="The same markers, as clocks",
        claim="Only the true marker's clock measures the divergence, and cross-sectional data cannot tell which it is.",
        measured=f"Their predicted divergences correlate with the true one by {true:.2f} and {false:.2f}.",
        holds=true > 0.7 and abs(false) < 0.15,
        setting="A regression of age on each marker.",
        rows=[[_scatter(name, DIVERGENCE_LABELS, truth, divergence) for name, divergence in predicted.items()]],
    )


def _example_run(rng: np.random.Generator) -> dict[tuple[str, str], tuple[Floats, Floats]]:
    examples = {letter.upper(): ClockExample(name=letter).draw(rng) for letter in "abcd"}
    return {
        (letter, method): (drawn.divergence, _divergence(drawn.cohort, method))
        for letter, drawn in examples.items()
        for method in METHODS
    }


def three_methods(bench: Bench) -> Finding:
    runs = bench.repeat("Scenarios A to D", _example_run)
    r = pd.DataFrame([{key: _r(*pair) for key, pair in run.items()} for run in runs]).mean()
    mlr, kdm, equal, signed = ({letter: float(r[letter, method]) for letter in "ABCD"} for method in METHODS)
    listed = "; ".join(f"{letter}: {mlr[letter]:.2f}, {kdm[letter]:.2f}, {equal[letter]:.2f}" for letter in "ABCD")
    return Finding(
        title="Three methods in four scenarios",
        claim="Regression and Klemera-Doubal beat equal weights in A. All fail in B. Equal weights beat both "
        "in C, and regression in D.",
        measured="The mean correlations with the true divergence, for regression, Klemera-Doubal and equal "
        f"weights, are {listed}. These equal weights are all positive. With the regression's signs, as the "
        f"paper's text has them, D gives {signed['D']:.2f}.",
        holds=min(mlr["A"], kdm["A"]) > equal["A"]
        and max(mlr["B"], kdm["B"], equal["B"]) < 0
        and equal["C"] > max(mlr["C"], kdm["C"])
        and equal["D"] > mlr["D"],
        setting=f"The paper's second example: 1,000 people and three markers. The figure shows {POINTS_SHOWN} "
        "of the first run.",
        rows=[
            [
                _scatter(f"{letter}: {name}\nr = {r[letter, method]:.2f}", DIVERGENCE_LABELS, *runs[0][letter, method])
                for method, name in METHODS.items()
            ]
            for letter in "ABCD"
        ],
    )


def random_weights(bench: Bench) -> Finding:
    given = bench.cohort if bench.cohort and bench.cohort.time is not None else None
    cohort = given or ClockScenario().draw(bench.rng("Leiden")).cohort
    audit = partial(audit_clocks, in_sample=True, seed=bench.seed, jobs=bench.jobs, progress=bench.progress)
    result = audit(cohort, ["ridge", "mlr", "equal"])
    counts, edges = np.histogram(result.random_weights["log_hr"].dropna(), 30)
    table = result.clocks.set_index("clock")
    series = [Series("Random weights", (edges[1:] + edges[:-1]) / 2, counts, kind="bars", role="faint")]
    series += [Series(str(name), [log_hr], kind="mark") for name, log_hr in table["log_hr"].items()]
    ridge, mlr = table["share_random_better"].iloc[:2]
    return Finding(
        title="Clocks against random weights",
        claim="A good part of random weights predict death as well as ridge or multiple regression.",
        measured="The log hazard ratios are "
        f"{', '.join(f'{value:.3f} ({name})' for name, value in table['log_hr'].items())}. "
        f"{ridge:.0%} of random weights beat ridge, and {mlr:.0%} beat multiple regression.",
        holds=bool(min(ridge, mlr) > 0.05),
        setting=f"In sample: {result.n_samples:,} people, {result.n_features:,} markers, {result.n_events:,} deaths.",
        rows=[[Panel("", "Log hazard ratio per SD of divergence", "Draws", series, True)]],
        stand_in=""
        if given
        else "The Leiden Longevity Study is not available. In its place is a simulated cohort of its "
        "size, in scenario D. The outcome follows from that choice, and says nothing of the real study.",
    )
