"""Simulated cohorts with a known truth, through every analysis."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from agesift._result import Result
from agesift.clocks._audit import audit_clocks
from agesift.clocks._result import AuditResult
from agesift.clusters._analysis import cluster_trajectories
from agesift.parallel._chunks import Progress
from agesift.simulate._mortality import ClockScenario, SimulatedClocks
from agesift.simulate._scenarios import Scenario, Simulated
from agesift.waves._analysis import find_waves
from agesift.waves._result import WavesResult
from agesift.windows._analysis import deswan

_LINES = Scenario(n_samples=300, n_features=500, ages="gaussian", slope_sd=0.02, factors=5)
_CASES = {
    "linear": ("every feature follows a straight line", "linear", _LINES),
    "wave": ("a fifth of the features also step around age 44", "waves", replace(_LINES, trajectory="wave")),
    "noise": ("nothing changes with age", "no-change", replace(_LINES, slope_sd=0.0)),
}
RESAMPLES = 199
MORTALITY_TRUTH = "the markers' associations with age tell only part of their associations with death"


@dataclass(frozen=True)
class DemoCase:
    """`result` is the verdict of `find_waves`. `others` holds the field's usual tools, by name."""

    name: str
    truth: str
    true_verdict: str
    simulated: Simulated
    result: WavesResult
    others: dict[str, Result]

    @property
    def is_right(self) -> bool:
        return self.result.verdict == self.true_verdict


@dataclass(frozen=True)
class Demo:
    """`audit` is that of the clocks on the cohort `mortality`."""

    cases: list[DemoCase]
    mortality: SimulatedClocks
    audit: AuditResult

    def save(self, directory: str | PathLike[str]) -> Path:
        """Writes an overview, and each cohort's data and full output. Returns the overview's path."""
        from agesift.report import _demo as report

        return report.save(self, Path(directory))


def demo(seed: int = 0, *, jobs: int | None = None, progress: Progress | None = None) -> Demo:
    """Analyses cohorts with uneven ages: linear, with a wave, and of pure noise. Audits clocks on a fourth."""
    cases = []
    for number, (name, (truth, verdict, scenario)) in enumerate(_CASES.items()):
        simulated = scenario.draw(np.random.default_rng([abs(seed), number]))
        cohort, smooth = simulated.cohort, "loess" if name == "noise" else None
        result = find_waves(cohort, seed, jobs=jobs, progress=progress)
        others: dict[str, Result] = {
            "deswan": deswan(cohort, smooth=smooth, n_resamples=RESAMPLES, seed=seed, jobs=jobs, progress=progress)
        }
        if name == "noise":
            others["clusters"] = cluster_trajectories(
                cohort, k=4, n_resamples=RESAMPLES, seed=seed, jobs=jobs, progress=progress
            )
        cases.append(DemoCase(name, truth, verdict, simulated, result, others))
    mortality = ClockScenario(n_features=20, association="identical", slope_sd=0.04).draw(
        np.random.default_rng([seed, len(cases)])
    )
    return Demo(cases, mortality, audit_clocks(mortality.cohort, seed=seed, jobs=jobs, progress=progress))
