"""`clock_reliability`: how much of a clock is noise, from replicates."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import fdtri, ndtri

from agesift._errors import InputError, option
from agesift._level import CRITICAL_Z, LEVEL
from agesift._options import number_above
from agesift._result import Result, plotting
from agesift._wording import counted
from agesift.clocks._measures import Measure, Measures
from agesift.clocks._panel import Models
from agesift.clocks._visits import Visits
from agesift.clocks.applying._inputs import Choices
from agesift.cohort._cohort import Cohort
from agesift.cohort._design import covariate_design
from agesift.cohort._requirements import check_plain, working_on
from agesift.parallel._chunks import Progress
from agesift.parallel._settings import Seed, checked_jobs, checked_seed
from agesift.stats._arrays import Floats, Indices
from agesift.stats._linear import orthonormal
from agesift.stats._subjects import Subjects

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS = (
    *("clock", "icc", "low", "high", "icc_divergence", "smallest_change", "unit", "low_divergence", "high_divergence"),
    *("error_sd", "change", "n_per_arm", "n_per_arm_once", "n_replicated"),
)
FEWEST_REPLICATED = 5
# A subject's samples are replicates if their ages lie within this share of the oldest age.
SAME_AGE = 0.002
POWER = 0.8
# A trial is sized for a change of one year, or of this many SDs of a score's divergence.
USUAL_CHANGE = 0.2


@dataclass(frozen=True, repr=False, eq=False)
class ReliabilityResult(Result):
    """How well clocks repeat. docs/clock-studies.md describes every column.

    Attributes
    ----------
    reliability : DataFrame
        Each clock's ICC, that of its divergence, the smallest change that one result can show, and a trial's size.
    clocks : DataFrame
        The coverage and the source of each clock that was applied.
    """

    REPORT = "clock_reliability"

    reliability: pd.DataFrame
    clocks: pd.DataFrame
    data_cautions: list[str]

    @property
    def sentence(self) -> str:
        table = self.reliability.dropna(subset="icc")

        def span(name: str) -> str:
            return " to ".join(dict.fromkeys(f"{end:.2f}" for end in table[name].agg(["min", "max"])))

        best = table.iloc[table["icc_divergence"].fillna(-1).argmax()]
        change = f"{best['smallest_change']:.2g} {best['unit']}".strip()
        return (
            f"Over {counted(len(table), 'clock')}, the ICC is {span('icc')}, and that of the divergence from age is "
            f"{span('icc_divergence')}. {'Even with' if len(table) > 1 else 'With'} {best['clock']}, one person's "
            f"result must change by {change} to exceed the noise."
        )

    @property
    def cautions(self) -> list[str]:
        lacking = self.reliability["clock"][self.reliability["icc"].isna()]
        return self.data_cautions + [f"{name} has too few replicates with results that vary." for name in lacking]

    @plotting()
    def plot_icc(self, ax: "Axes | None" = None) -> "Axes":
        """Each clock's ICC and that of its divergence, with their intervals."""
        return self._plot("icc", ax)


def clock_reliability(
    cohort: Cohort,
    *,
    clocks: Models | None = None,
    scores: Any = None,
    visit: str | None = None,
    change: float | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    impute: str | None = None,
    female: str | None = None,
    seed: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> ReliabilityResult:
    """Measure how well clocks repeat, from samples of one subject at one age.

    Parameters
    ----------
    cohort : Cohort
        With subjects. Its covariates are taken out of the divergence, beside age.
    clocks : str, path, Clock or a list of them, optional
        Published names or families, saved clocks, or tables of weights.
    scores : str or list of str, optional
        Columns that hold clocks computed elsewhere. By default all of the cohort's scores.
    visit : str, optional
        The column that tells visits from replicates, or "none". By default one called visit, day or the like.
    change : float, optional
        The effect to size a trial for, in each clock's unit. By default a year, or 0.2 SD of a score's divergence.
    columns : dict, optional
        The feature that holds each marker, where the names differ.
    units : dict, optional
        The unit of each of PhenoAge's markers.
    impute : {'median', 'mean'}, optional
        Fills gaps. By default only a few CpGs are filled, from a reference.
    female : str, optional
        The code that means female, for a clock that needs the sex.
    seed : int, Generator or None, default 0
        Recorded with the result, which depends on the data alone.
    jobs : int, optional
        Threads; by default, or with -1, one per core.
    progress : callable, optional
        Called with the name of the stage, the steps done and the steps in all.

    Returns
    -------
    ReliabilityResult
        Each clock's intraclass correlation for single measurements, and what follows from its noise.

    Examples
    --------
    >>> import agesift, numpy as np, pandas as pd
    >>> age = np.linspace(30, 80, 40).repeat(2)
    >>> table = pd.DataFrame({"person": np.arange(80) // 2, "age": age, "mine": age + np.tile([-1, 1], 40)})
    >>> result = agesift.clock_reliability(agesift.read(table, subject="person", score="mine"))
    >>> result.reliability["smallest_change"].round(2).tolist()
    [3.92]
    """
    seed, _ = checked_seed(seed), checked_jobs(jobs)
    change = None if change is None else number_above("change", change, 0)
    choices = Choices(columns=columns or {}, units=units or {}, impute=impute, female=female)
    with working_on(cohort):
        check_plain(cohort)
        cohort = cohort.of_one_age()
        measured, occasions, rows = Measures(cohort, clocks, scores, choices), _occasions(cohort, visit), []
        measured.require_any()
        for done, (measure, _) in enumerate(measured, start=1):
            rows.append(_row(cohort, measure, occasions, change))
            if progress:
                progress("Applying the clocks", done, len(measured.panel.clocks) + len(measured.scores))
        table = pd.DataFrame(rows).reindex(columns=COLUMNS)
        if table["icc"].isna().all():
            raise InputError(f"No clock has results that vary for {FEWEST_REPLICATED} sets of replicates.")
        cautions = measured.cautions
        if not np.ptp(cohort.age):
            cautions.append("The ages are unknown or all alike, so the divergence is the clock itself.")
        return ReliabilityResult(
            table, measured.about, cautions, record=cohort.record(left_out=measured.left_out), seed=seed
        )


def _occasions(cohort: Cohort, visit: str | None) -> Indices:
    """A code for each subject at each age. Later visits hold real change, and are no replicates."""
    people = cohort.subjects.codes
    steps = pd.Series(cohort.age).groupby(people).diff() > SAME_AGE * np.abs(cohort.age).max(initial=0)
    named = Visits.of(cohort, visit)
    visits = pd.DataFrame({"subject": people, "age": steps.groupby(people).cumsum()})
    codes = (
        visits.assign(visit=0 if named.column is None else named.times)
        .groupby(["subject", "age", "visit"])
        .ngroup()
        .to_numpy(np.intp)
    )
    if (count := int(np.sum(np.bincount(codes) > 1))) < FEWEST_REPLICATED:
        apart = f" Nor do those of another {named}, unless you pass {option('visit', 'none')}."
        raise InputError(
            f"Too few replicates: {counted(count, 'subject')} with several samples at one age, and it takes "
            f"{FEWEST_REPLICATED}. Say whose each sample is with {option('subject')}. Visits at other ages do not "
            "count." + apart * (named.column is not None)
        )
    return codes


def _icc(values: Floats, sets: Subjects, design: Floats) -> tuple[float, float, float, float]:
    """The one-way ICC beyond a design of the sets, its interval, and the variance between them."""
    basis, means = orthonormal(design), (sets.totals(values) / sets.sizes)[sets.codes]
    df, df_within = sets.count - basis.shape[1], len(values) - sets.count
    if df < 1:
        return np.nan, np.nan, np.nan, np.nan
    between = np.sum((means - basis @ (basis.T @ means)) ** 2) / df
    within = max(np.sum((values - means) ** 2) / df_within, between * np.finfo(float).eps, np.finfo(float).tiny)
    # The effective number of replicates in a set.
    size = (len(values) - np.square(sets.totals(basis)).sum()) / df
    ratios = between / within / np.array([1.0, *fdtri(df, df_within, [1 - LEVEL / 2, LEVEL / 2])])
    icc, low, high = ((ratios - 1) / (ratios + size - 1)).tolist()
    return icc, low, high, max(float(between - within) / size, 0.0)


def _per_arm(variance: float, change: float) -> float:
    """For a two-sided t-test between equal arms (Guenther's correction to the normal formula)."""
    return float(np.ceil(2 * variance * ((CRITICAL_Z + ndtri(POWER)) / change) ** 2 + CRITICAL_Z**2 / 4))


def _row(cohort: Cohort, measure: Measure, occasions: Indices, change: float | None) -> dict[str, Any]:
    known = ~np.isnan(measure.values)
    values, sets = measure.values[known], Subjects(pd.factorize(occasions[known])[0])
    row: dict[str, Any] = {
        "clock": measure.name,
        "unit": measure.unit,
        "n_replicated": np.count_nonzero(sets.sizes > 1),
    }
    if row["n_replicated"] < FEWEST_REPLICATED or not np.ptp(values):
        return row
    design = np.column_stack([covariate_design(cohort), cohort.age - cohort.age.mean()])[known]
    design = (sets.totals(design) / sets.sizes[:, None])[sets.codes]
    row["icc"], row["low"], row["high"], _ = _icc(values, sets, design[:, :1])
    row["icc_divergence"], row["low_divergence"], row["high_divergence"], between = _icc(values, sets, design)
    noise = float(np.sum((values - (sets.totals(values) / sets.sizes)[sets.codes]) ** 2) / (len(values) - sets.count))
    in_years = measure.unit.startswith("years") and measure.unit != "years per year"
    change = change or (1.0 if in_years else USUAL_CHANGE * float(np.sqrt(between + noise)))
    row |= {"error_sd": np.sqrt(noise), "smallest_change": CRITICAL_Z * np.sqrt(2 * noise), "change": change}
    if change > 0:
        row |= {"n_per_arm": _per_arm(2 * noise, change), "n_per_arm_once": _per_arm(between + noise, change)}
    return row
