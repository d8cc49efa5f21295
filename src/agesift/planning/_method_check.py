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
from agesift._result import Result
from agesift._wording import counted, joined
from agesift.cohort._cohort import Cohort
from agesift.cohort._record import NO_COHORT
from agesift.cohort._requirements import check_design
from agesift.parallel._chunks import Progress
from agesift.parallel._processes import in_processes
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

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each rate with its interval."""
        return self._plot("rates", ax)


def check_method(
    method: Callable[[Cohort], float],
    scenarios: Mapping[str, Scenario | Cohort] | Cohort | None = None,
    *,
    null: str = "no-change",
    n_cohorts: int = 200,
    level: float = LEVEL,
    seed: int = 0,
    jobs: int = 1,
    progress: Progress | None = None,
) -> MethodCheck:
    """Runs a function from a cohort to a p-value on cohorts in which its null is true.

    Parameters
    ----------
    scenarios : By default uneven ages, variance trends, outliers, skew and correlation. A `Scenario` is drawn as it is.
        A `Cohort` lends its ages, covariates, gaps and residuals.
    null : "linear" gives the default scenarios, and those from a cohort, straight lines: for a test of nonlinearity.
    jobs : Processes. Above 1, the function is copied to each.

    Examples
    --------
    >>> from scipy.stats import pearsonr
    >>> check_method(lambda cohort: pearsonr(cohort.age, cohort.chunk([0])[:, 0]).pvalue, n_cohorts=20).rates.shape
    (9, 7)
    """
    jobs = options.checked_jobs(seed, jobs)
    options.check_choice("null", null, NULLS)
    if n_cohorts < 1 or not 0 < level < 1:
        raise InputError("n_cohorts must be 1 or more, and level between 0 and 1.")
    if scenarios is None:
        scenarios = {name: replace(one, slope_sd=SLOPE_SD * (null == "linear")) for name, one in SCENARIOS.items()}
    named = {"this cohort's design": scenarios} if isinstance(scenarios, Cohort) else scenarios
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
    check_design(given)
    return Lookalike(given, rng, with_lines=null == "linear").draw
