"""Simulated cohorts with a known truth, through every analysis."""

from dataclasses import dataclass, replace

import numpy as np

from agesift._result import Result
from agesift.clocks._audit import audit_clocks
from agesift.clocks._result import AuditResult
from agesift.clusters._analysis import cluster_trajectories
from agesift.cohort._record import NO_COHORT
from agesift.parallel._chunks import Progress
from agesift.parallel._settings import Seed, checked_seed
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


@dataclass(frozen=True, repr=False, eq=False)
class Demo(Result):
    """Every analysis on cohorts whose truth is known.

    Attributes
    ----------
    cases : list
        Each cohort, its truth and its results.
    mortality : SimulatedClocks
        A cohort with deaths.
    audit : AuditResult
        That of the clocks on it.
    """

    REPORT = "demo"

    cases: list[DemoCase]
    mortality: SimulatedClocks
    audit: AuditResult

    @property
    def sentence(self) -> str:
        return f"{sum(case.is_right for case in self.cases)} of {len(self.cases)} simulated cohorts judged rightly"


def demo(*, seed: Seed = 0, jobs: int | None = None, progress: Progress | None = None) -> Demo:
    """Analyse cohorts with uneven ages: linear, with a wave, and of pure noise; and audit clocks on a fourth.

    Parameters
    ----------
    seed : int, Generator or None, default 0
        Fixes the resampling. Results depend on nothing else: not on `jobs`, nor on the order of the rows.
    jobs : int, optional
        Threads; by default, or with -1, one per core.
    progress : callable, optional
        Called with the name of the stage, the steps done and the steps in all.

    Returns
    -------
    Demo
        Its `save` writes an overview, and each cohort's data and full output.

    Examples
    --------
    >>> import agesift
    >>> [case.result.verdict for case in agesift.demo().cases]
    ['linear', 'waves', 'no-change']
    """
    seed = checked_seed(seed)
    cases = []
    for number, (name, (truth, verdict, scenario)) in enumerate(_CASES.items()):
        simulated = scenario.draw(np.random.default_rng([seed, number]))
        cohort, smooth = simulated.cohort, "loess" if name == "noise" else None
        result = find_waves(cohort, seed=seed, jobs=jobs, progress=progress)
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
    audit = audit_clocks(mortality.cohort, seed=seed, jobs=jobs, progress=progress)
    return Demo(cases, mortality, audit, record=NO_COHORT, seed=seed)
