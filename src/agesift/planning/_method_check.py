"""`check_method`: how often a test of one's own finds something where there is nothing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from agesift import _options as options
from agesift._errors import InputError
from agesift._level import LEVEL
from agesift._result import Result, plotting
from agesift._wording import counted, joined
from agesift.cohort._cohort import Cohort
from agesift.cohort._record import NO_COHORT
from agesift.cohort._requirements import check_design, check_is_cohort, check_plain
from agesift.parallel._chunks import Progress
from agesift.parallel._processes import in_processes
from agesift.parallel._settings import Seed, checked_jobs, checked_seed
from agesift.planning._lookalike import Lookalike
from agesift.simulate._scenarios import Scenario

if TYPE_CHECKING:
    from matplotlib.axes import Axes

NULLS = {"no-change": "nothing changes with age", "linear": "every feature follows a straight line"}
SLOPE_SD = 0.02
_PLAIN = Scenario(n_features=200)
# Each fault that the waves paper names, then those that real data add, then several at once.
SCENARIOS = {
    "even ages": _PLAIN,
    "gaussian ages": replace(_PLAIN, ages="gaussian"),
    "bimodal ages": replace(_PLAIN, ages="bimodal"),
    "noisy in the middle": replace(_PLAIN, variance="middle"),
    "noisy at the ends": replace(_PLAIN, variance="ends"),
    "outliers": replace(_PLAIN, outliers=5),
    "skewed noise": replace(_PLAIN, noise="lognormal"),
    "correlated features": replace(_PLAIN, factors=2, factor_share=0.8),
    "skewed, noisy when old, 2,000 features": Scenario(n_features=2000, noise="lognormal", variance="late"),
}


@dataclass(frozen=True, repr=False, eq=False)
class MethodCheck(Result):
    """`rates` has each scenario's false-positive `rate`, its exact 95% interval, and whether it is `inflated`.

    A rate is inflated if it exceeds the level beyond chance, allowing for the number of scenarios.
    """

    REPORT = "method_check"

    rates: pd.DataFrame
    null: str
    level: float

    @property
    def sentence(self) -> str:
        inflated, worst = list(self.rates["scenario"][self.rates["inflated"]]), self.rates["rate"].max()
        opening = (
            f"Where {NULLS[self.null]}, the method rejected at level {self.level:g} in up to {worst:.1%} of cohorts."
        )
        if inflated:
            return f"{opening} It rejects too often with: {joined(inflated)}."
        return (
            f"{opening} There is no evidence that it errs too often in the "
            f"{counted(len(self.rates), 'scenario')} tried."
        )

    @plotting()
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each rate with its interval."""
        return self._plot("rates", ax)


def check_method(
    method: Callable[[Cohort], float],
    *,
    scenarios: Mapping[str, Scenario | Cohort] | Cohort | None = None,
    null: str = "no-change",
    n_cohorts: int = 200,
    level: float = LEVEL,
    seed: Seed = 0,
    jobs: int = 1,
    progress: Progress | None = None,
) -> MethodCheck:
    """Run a function from a cohort to a p-value on cohorts in which its null is true.

    Parameters
    ----------
    method : callable
        From a `Cohort` to a p-value.
    scenarios : dict or Cohort, optional
        By default uneven ages, variance trends, outliers, skew and correlation. A `Scenario` is drawn as it is. A
        `Cohort` lends its ages, covariates, gaps and residuals.
    null : {'no-change', 'linear'}, default 'no-change'
        "linear" gives the default scenarios, and those from a cohort, straight lines: for a test of nonlinearity.
    n_cohorts : int, default 200
        For each scenario.
    level : float, default 0.05
        At which the method rejects.
    seed : int, Generator or None, default 0
        Fixes the resampling. Results depend on nothing else: not on `jobs`, nor on the order of the rows.
    jobs : int, default 1
        Processes, or -1 for one per core. Above 1, the function is copied to each.
    progress : callable, optional
        Called with the name of the stage, the steps done and the steps in all.

    Returns
    -------
    MethodCheck
        Each scenario's false-positive rate.

    Examples
    --------
    >>> import agesift
    >>> from scipy.stats import pearsonr
    >>> def first_feature(cohort):
    ...     return pearsonr(cohort.age, cohort.chunk([0])[:, 0]).pvalue
    >>> agesift.check_method(first_feature, n_cohorts=5).rates.shape
    (9, 7)
    """
    seed, jobs = checked_seed(seed), checked_jobs(jobs)
    options.check_choice("null", null, NULLS)
    n_cohorts, level = options.whole_number("n_cohorts", n_cohorts, 1), options.number_above("level", level, 0, 1)
    if scenarios is None:
        scenarios = {name: replace(one, slope_sd=SLOPE_SD * (null == "linear")) for name, one in SCENARIOS.items()}
    named = scenarios if isinstance(scenarios, Mapping) else {"this cohort's design": scenarios}
    rows = []
    for number, (name, given) in enumerate(named.items()):
        draw = _drawer(given, null, np.random.default_rng([seed, number]))
        rngs = np.random.default_rng([seed, number, 1]).spawn(n_cohorts)
        p = np.array(in_processes(name, partial(_p_value, method, draw), rngs, jobs, progress), dtype=float)
        if p.shape != (n_cohorts,) or not ((p >= 0) & (p <= 1)).all():
            raise InputError(f"The method must return one p-value from 0 to 1, and did not for '{name}'.")
        hits = int(np.count_nonzero(p <= level))
        inflated = binomtest(hits, n_cohorts, level, "greater").pvalue <= LEVEL / len(named)
        rows.append((name, n_cohorts, hits, hits / n_cohorts, *binomtest(hits, n_cohorts).proportion_ci(), inflated))
    columns = ["scenario", "n_cohorts", "n_rejected", "rate", "low", "high", "inflated"]
    return MethodCheck(
        rates=pd.DataFrame(rows, columns=columns),
        null=null,
        level=level,
        record=scenarios.record() if isinstance(scenarios, Cohort) else NO_COHORT,
        seed=seed,
    )


def _p_value(
    method: Callable[[Cohort], float], draw: Callable[[np.random.Generator], Cohort], rng: np.random.Generator
) -> float:
    return method(draw(rng))


def _drawer(given: Scenario | Cohort, null: str, rng: np.random.Generator) -> Callable[[np.random.Generator], Cohort]:
    if isinstance(given, Scenario):
        return lambda rng: given.draw(rng).cohort
    check_is_cohort(given)
    check_plain(given, takes_related=False)
    check_design(given)
    return Lookalike(given, rng, with_lines=null == "linear").draw
