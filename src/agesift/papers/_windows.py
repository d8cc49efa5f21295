"""The waves paper on DE-SWAN: false waves from uneven ages, uneven variance and outliers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import ttest_ind

from agesift.cohort._cohort import Cohort
from agesift.papers._experiment import Bench, Finding, Panel, Series
from agesift.simulate._scenarios import VARIANCE_TRENDS, Scenario
from agesift.stats._arrays import Floats
from agesift.waves._analysis import verdict_and_rate
from agesift.windows._analysis import deswan

HALF_WIDTH = 10.0
CENTERS = np.arange(25.0, 75)
# The paper's slopes have SD 0.1 and its noise 0.85. A scenario's noise has SD 1, and only the ratio matters.
SLOPE_SD = 0.1 / 0.85
LINES = Scenario(n_samples=1000, n_features=2000, ages="uniform:25:75", slope_sd=SLOPE_SD)
COUNT = "Features with q < 0.05"
# A curve swings by the distance from its lowest to its highest point, as a share of its mean.
CLEAR_SWING = 0.15


@dataclass(frozen=True)
class Runs:
    """Tables of runs x centres, NaN where a run has no value, and the verdicts of `find_waves`."""

    counts: pd.DataFrame
    smoothed: pd.DataFrame
    smaller_half: pd.DataFrame
    rates: pd.DataFrame
    verdicts: "pd.Series[str]"

    @property
    def false_waves(self) -> int:
        return int((self.verdicts == "waves").sum())

    def rate_panel(self) -> Panel:
        usual = self.verdicts.mode()[0]
        title = f"find_waves\n{usual} in {(self.verdicts == usual).sum()}, waves in {self.false_waves}"
        return Panel(title, "Age", "Rate of change", [averaged("Rate", self.rates, "valid")], from_zero=True)

    def size_panel(self, title: str) -> Panel:
        sizes = averaged("Smaller half-window", self.smaller_half, "reference")
        return Panel(title, "Window centre", "Samples in the smaller half", [sizes], from_zero=True)


def mean_curve(table: pd.DataFrame) -> "pd.Series[float]":
    """Only where most runs have a value: the others' windows are too thin, and have no count."""
    return table.mean().where(2 * table.count() > len(table))


def averaged(label: str, table: pd.DataFrame, role: Any) -> Series:
    mean, sd = mean_curve(table), table.std()
    return Series(label, mean.index, mean, mean - sd, mean + sd, role=role)


def swing(table: pd.DataFrame) -> float:
    mean = mean_curve(table)
    return float((mean.max() - mean.min()) / mean.mean())


def _one_run(scenario: Scenario, half_width: float, smooth: bool, rng: np.random.Generator) -> dict[str, Any]:
    cohort = scenario.draw(rng).cohort
    inner = np.arange(np.ceil(cohort.age[0] + half_width), cohort.age[-1] - half_width + 1e-9)
    centers = inner if smooth else CENTERS
    run = partial(deswan, cohort, centers, half_width, test="wilcoxon" if smooth else "lm", n_resamples=0, jobs=1)
    curve = run(smooth="loess" if smooth else None).curve.set_index("center")
    verdict, rate = verdict_and_rate(cohort)
    return {
        "counts": curve["n_unsmoothed" if smooth else "n_significant"],
        "smoothed": curve["n_significant"],
        "smaller_half": curve[["n_younger", "n_older"]].min(axis=1),
        "rates": pd.Series(np.interp(centers, rate["age"], rate["rate"], np.nan, np.nan), centers),
        "verdicts": verdict,
    }


def repeated(bench: Bench, name: str, scenario: Scenario, half_width: float = HALF_WIDTH, smooth: bool = False) -> Runs:
    runs = bench.repeat(name, partial(_one_run, scenario, half_width, smooth))
    tables = {key: pd.DataFrame([run[key] for run in runs]).sort_index(axis=1) for key in runs[0] if key != "verdicts"}
    return Runs(**tables, verdicts=pd.Series([run["verdicts"] for run in runs]))


def our_answer(cases: Mapping[str, Runs]) -> str:
    total = sum(len(runs.verdicts) for runs in cases.values())
    return f"find_waves reports a wave in {sum(runs.false_waves for runs in cases.values())} of the {total} cohorts."


def _false_waves(title: str, claim: str, setting: str, cases: Mapping[str, Runs], uneven: list[str]) -> Finding:
    def row(name: str, runs: Runs) -> list[Panel]:
        counts = Panel(f"DE-SWAN: {name}", "Window centre", COUNT, [averaged("Count", runs.counts, "misleading")], True)
        return [counts, runs.size_panel("Samples"), runs.rate_panel()]

    swings = ", ".join(f"{swing(runs.counts):.0%} ({name})" for name, runs in cases.items())
    level = max(swing(runs.rates) for runs in cases.values())
    return Finding(
        title=title,
        claim=claim,
        measured=f"The mean count swings by {swings}. The mean rate curve swings by at most {level:.1%}, and "
        f"{our_answer(cases)}",
        holds=all(swing(cases[name].counts) > CLEAR_SWING for name in uneven),
        setting=f"{setting} Bands are one SD over the runs. A window that most runs cannot test has no count.",
        rows=[row(name, runs) for name, runs in cases.items()],
    )


def schematic(bench: Bench) -> Finding:
    cohort = Scenario(n_samples=120, n_features=20, trajectory="wave", share=1, effect=2).draw(bench.rng("toy")).cohort
    result, values = deswan(cohort, "30:70:2", HALF_WIDTH, n_resamples=0), cohort.chunk(slice(None))

    def halves(center: float) -> list[Floats]:
        return [
            values[(start <= cohort.age) & (cohort.age < start + HALF_WIDTH)] for start in (center - HALF_WIDTH, center)
        ]

    def window(center: float) -> Panel:
        p = result.tests["p"][result.tests["center"] == center].iloc[0]
        series = [
            Series("Younger", [center - HALF_WIDTH, center], kind="span", role="misleading"),
            Series("Older", [center, center + HALF_WIDTH], kind="span", role="valid"),
            Series("", cohort.age, values[:, 0], kind="points", role="reference"),
        ]
        return Panel(f"Centre {center:g}: p = {p:.1g}", "Age", "One feature", series)

    by_hand = np.concatenate([ttest_ind(*halves(center)).pvalue for center in result.plan.centers])
    error = float(np.abs(result.tests["p"] / by_hand - 1).max())
    curve = Series("Count", result.curve["center"], result.curve["n_significant"], role="misleading")
    return Finding(
        title="The sliding window",
        claim="DE-SWAN tests each feature between the two halves of each window, and counts those that differ.",
        measured=f"Its {len(by_hand)} p-values match t tests between the halves to a relative {error:.0e}.",
        holds=error < 1e-8,
        setting="Toy data: 120 samples, and 20 features that step at 44.",
        rows=[[window(32), window(44)], [window(60), Panel("All windows", "Window centre", COUNT, [curve], True)]],
    )


def age_distributions(bench: Bench) -> Finding:
    designs = {
        "uniform": ("uniform:25:75", HALF_WIDTH),
        "Gaussian": ("normal:50:7", HALF_WIDTH),
        "bimodal": ("normal:33:5:0.7+normal:65:7:0.3", HALF_WIDTH),
        "bimodal, half-width 5": ("normal:34:4:0.4+normal:64:5:0.6", 5.0),
    }
    cases = {
        name: repeated(bench, f"Lines, {name} ages", replace(LINES, ages=ages), width)
        for name, (ages, width) in designs.items()
    }
    claim = "On straight lines, the age distribution alone gives the DE-SWAN curve its shape."
    return _false_waves("Uneven ages", claim, "1,000 samples and 2,000 straight lines.", cases, list(designs)[1:])


def variance_trends(bench: Bench) -> Finding:
    names = {
        "middle": "noisy in the middle",
        "ends": "noisy at the ends",
        "late": "noisy when old",
        "early": "noisy when young",
    }
    cases = {}
    for trend, name in names.items():
        # A scenario scales its noise to a mean variance of 1, which the paper does not.
        typical = float(np.sqrt(np.mean(VARIANCE_TRENDS[trend](np.linspace(0, 1, 1001)) ** 2)))
        cases[name] = repeated(bench, f"Lines, {name}", replace(LINES, variance=trend, slope_sd=SLOPE_SD / typical))
    claim = "On straight lines, variance that changes with age gives the DE-SWAN curve its shape."
    return _false_waves(
        "Uneven variance", claim, "1,000 samples of even ages, and 2,000 straight lines.", cases, list(cases)
    )


def outliers(bench: Bench) -> Finding:
    plain = replace(LINES, n_samples=200, n_features=1500)
    spoilt = replace(plain, outliers=5, slope_sd=SLOPE_SD / (1 + 5 * 5**2 / 200) ** 0.5)
    cases = {
        "no outliers": repeated(bench, "Lines", plain),
        "five outliers": repeated(bench, "Lines, outliers", spoilt),
    }
    clean, dipped = (mean_curve(runs.counts)[50.0] for runs in cases.values())
    claim = "A few outlying samples at one age carve a trough into the DE-SWAN curve."
    finding = _false_waves("Outliers", claim, "200 samples of even ages, and 1,500 straight lines.", cases, [])
    measured = f"At 50, five outliers take the mean count from {clean:,.0f} to {dipped:,.0f}. {our_answer(cases)}"
    return replace(finding, measured=measured, holds=bool(dipped < (1 - CLEAR_SWING) * clean))


def density_in_a_window(bench: Bench) -> Finding:
    rng, panels, effects = bench.rng("density"), [], []
    for name, (a, b) in {"Even": (1, 1), "Near the centre": (1, 4), "Near the edges": (4, 1)}.items():
        age = 50 + HALF_WIDTH * np.repeat([-1, 1], 50) * rng.beta(a, b, 100)
        values = 0.5 + 0.25 * age + rng.normal(0, 0.85, 100)
        lm, ranks = (
            deswan(Cohort(values, age), 50, HALF_WIDTH, test=test, n_resamples=0).tests.iloc[0]
            for test in ("lm", "wilcoxon")
        )
        series = [Series("", age, values, kind="points", role="reference"), Series("", [50], kind="mark", role="faint")]
        series += [
            Series("", ends, [half.mean()] * 2, role="misleading")
            for ends, half in (([40, 50], values[:50]), ([50, 60], values[50:]))
        ]
        panels.append(Panel(f"{name}\nlm p = {lm['p']:.0e}, Wilcoxon {ranks['p']:.0e}", "Age", "Value", series))
        effects.append(lm["effect"])
    even, central, outer = effects
    return Finding(
        title="Density within a window",
        claim="One straight line differs more between the halves when the samples lie near the window's edges.",
        measured=f"The difference is {even:.2f} for even ages, {central:.2f} near the centre and {outer:.2f} "
        "near the edges.",
        holds=bool(central < even < outer),
        setting="0.5 + 0.25 age + noise of SD 0.85, with 50 samples in each half. Distances from the centre "
        "are beta-distributed.",
        rows=[panels],
    )
