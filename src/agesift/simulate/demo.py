"""Simulated cohorts with a known truth, through every analysis."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from agesift.clusters import cluster_trajectories
from agesift.result import Result
from agesift.simulate.scenarios import Scenario, Simulated
from agesift.stats.chunks import Progress
from agesift.waves import WavesResult, find_waves
from agesift.windows import deswan

_LINES = Scenario(n_samples=300, n_features=500, ages="gaussian", slope_sd=0.02, factors=5)
_CASES = {
    "linear": ("every feature follows a straight line", "linear", _LINES),
    "wave": ("a fifth of the features also step around age 44", "waves", replace(_LINES, trajectory="wave")),
    "noise": ("nothing changes with age", "no-change", replace(_LINES, slope_sd=0.0)),
}
RESAMPLES = 199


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

    def table(self) -> pd.DataFrame:
        """The cohort as a user's file would hold it."""
        cohort = self.simulated.cohort
        table = pd.DataFrame(cohort.chunk(slice(None)), columns=cohort.features)
        return pd.concat([pd.DataFrame({"sample": "S" + cohort.samples, "age": cohort.age}), table], axis=1)


@dataclass(frozen=True)
class Demo:
    cases: list[DemoCase]

    def save(self, directory: str | PathLike[str]) -> Path:
        """Writes an overview, and each cohort's data and full output. Returns the overview's path."""
        from agesift.report import demo as report

        return report.save(self, Path(directory))


def demo(seed: int = 0, *, jobs: int | None = None, progress: Progress | None = None) -> Demo:
    """Analyses cohorts with uneven ages: one that ages linearly, one with a wave, and one of pure noise."""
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
    return Demo(cases)
