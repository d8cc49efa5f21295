"""Two simulated cohorts with a known truth, through the analysis."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from agesift.simulate.scenarios import Scenario, Simulated
from agesift.stats.chunks import Progress
from agesift.waves import WavesResult, find_waves

_LINES = Scenario(n_samples=300, n_features=500, ages="gaussian", slope_sd=0.02, factors=5)
_CASES = {
    "linear": ("every feature follows a straight line", "linear", _LINES),
    "wave": ("a fifth of the features also step around age 44", "waves", replace(_LINES, trajectory="wave")),
}


@dataclass(frozen=True)
class DemoCase:
    name: str
    truth: str
    true_verdict: str
    simulated: Simulated
    result: WavesResult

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
    """Analyses one cohort that ages linearly and one with a wave, both with uneven ages."""
    cases = []
    for number, (name, (truth, verdict, scenario)) in enumerate(_CASES.items()):
        simulated = scenario.draw(np.random.default_rng([abs(seed), number]))
        result = find_waves(simulated.cohort, seed, jobs=jobs, progress=progress)
        cases.append(DemoCase(name, truth, verdict, simulated, result))
    return Demo(cases)
