"""`reproduce`: the papers' figures by name."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from agesift import _options as options
from agesift._errors import InputError, option
from agesift._result import Result
from agesift._wording import counted, listing
from agesift.cohort._cohort import Cohort
from agesift.cohort._record import NO_COHORT
from agesift.cohort._requirements import check_is_cohort
from agesift.papers import _clocks as clocks
from agesift.papers import _smoothing as smoothing
from agesift.papers import _windows as windows
from agesift.papers._experiment import Bench, Finding
from agesift.parallel._chunks import Progress
from agesift.parallel._settings import Seed, checked_jobs, checked_seed
from agesift.simulate import _ages as age_lists

EXPERIMENTS: dict[str, Callable[[Bench], Finding]] = {
    "waves-1": windows.schematic,
    "waves-2": smoothing.clusters_from_noise,
    "waves-s2": smoothing.more_clusters,
    "waves-3": smoothing.single_gene,
    "waves-4": smoothing.waves_from_noise,
    "waves-5": smoothing.reported_crests,
    "waves-6": smoothing.smoothed_against_raw,
    "waves-7": smoothing.two_permutations,
    "waves-8": windows.age_distributions,
    "waves-9": windows.density_in_a_window,
    "waves-10": windows.variance_trends,
    "waves-s3": windows.outliers,
    "clocks-1": clocks.four_scenarios,
    "clocks-2": clocks.preselection,
    "clocks-4": clocks.markers_and_age,
    "clocks-5": clocks.markers_and_divergence,
    "clocks-6": clocks.three_methods,
    "clocks-7": clocks.random_weights,
}
TAKE_A_COHORT = ("waves-6", "waves-7", "clocks-7")
TAKE_AGES = ("waves-2", "waves-s2", "waves-4", "waves-5", "waves-6", "waves-7")
FULL_RUNS, QUICK_RUNS = 100, 5


@dataclass(frozen=True, repr=False, eq=False)
class Reproduction(Result):
    """`findings` has each experiment's claim, measurement and `table`, by name."""

    REPORT = "reproduction"

    findings: dict[str, Finding]
    runs: int

    @property
    def claims(self) -> pd.DataFrame:
        columns = ("title", "claim", "measured", "holds", "setting", "stand_in")
        return pd.DataFrame(
            [{"name": name} | {key: getattr(one, key) for key in columns} for name, one in self.findings.items()]
        )

    @property
    def sentence(self) -> str:
        failed = [name for name, finding in self.findings.items() if not finding.holds]
        held = f"{len(self.findings) - len(failed)} of {counted(len(self.findings), 'claim')} held when computed"
        return f"{held}; not {listing(failed, 20)}." if failed else f"{held}."

    @property
    def cautions(self) -> list[str]:
        standing_in = [name for name, finding in self.findings.items() if finding.stand_in]
        return [f"Simulated stand-ins replace data that are not public in {listing(standing_in, 20)}."] * bool(
            standing_in
        ) + [f"Averages are over {self.runs} runs, where the papers had {FULL_RUNS}."] * (self.runs < FULL_RUNS)


def _names(given: str | Sequence[str]) -> list[str]:
    """'waves-8', 'waves-fig8', 'figure 8' and '8' are one name."""
    if given == "all":
        return list(EXPERIMENTS)
    names = []
    for text in given.split(",") if isinstance(given, str) else given:
        parts = re.fullmatch(r"(waves|clocks)?[-_ ]*(?:fig(?:ure)?)?[-_ ]*(s?\d+)", text.strip().lower())
        names.append(f"{parts[1] or 'waves'}-{parts[2]}" if parts else text)
        if names[-1] not in EXPERIMENTS:
            raise InputError(f"The experiment must be one of {', '.join(EXPERIMENTS)}, not '{text}'.")
    return list(dict.fromkeys(names))


def reproduce(
    name: str | Sequence[str] = "all",
    *,
    cohort: Cohort | None = None,
    ages: Sequence[float] | None = None,
    quick: bool = False,
    runs: int | None = None,
    seed: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Reproduction:
    """Rerun figures of the two papers, and check each one's claim by computation.

    Parameters
    ----------
    name : str or list of str, default 'all'
        Figures such as "waves-8" and "clocks-6".
    cohort : Cohort, optional
        Real data for waves-6 and waves-7, and with an outcome for clocks-7, in place of simulated stand-ins.
    ages : array_like, optional
        Real ages, in years, in place of the iPOP-like ones.
    quick : bool, default False
        Average over 5 runs, and not the papers' 100.
    runs : int, optional
        Another number of runs.
    seed : int, Generator or None, default 0
        Fixes the resampling. Results depend on nothing else: not on `jobs`, nor on the order of the rows.
    jobs : int, optional
        Threads; by default, or with -1, one per core.
    progress : callable, optional
        Called with the name of the stage, the steps done and the steps in all.

    Returns
    -------
    Reproduction
        Each figure's claim, and what was measured.

    Examples
    --------
    >>> import agesift
    >>> agesift.reproduce("waves-9").findings["waves-9"].holds
    True
    """
    seed, jobs, names = checked_seed(seed), checked_jobs(jobs), _names(name)
    if quick:
        options.refuse_unused(f"with {option('quick', True)}", runs=runs)
    if cohort is not None:
        check_is_cohort(cohort)
    runs = (QUICK_RUNS if quick else FULL_RUNS) if runs is None else runs
    options.whole_number("runs", runs, 2)
    if cohort and not (set(names) & set(TAKE_A_COHORT[: 2 if cohort.time is None else 3])):
        raise InputError("Only waves-6 and waves-7 take a cohort, and clocks-7 one with an outcome.")
    if not set(names) & set(TAKE_AGES):
        options.refuse_unused(f"on any figure but {listing(TAKE_AGES, 9)}", ages=ages)
    listed = None if ages is None else tuple(sorted(map(float, age_lists.checked(list(ages)))))
    if listed and listed[-1] - listed[0] <= 2 * windows.HALF_WIDTH + 1:
        raise InputError("The papers' windows are 20 years wide, so the ages must be in years and span more than that.")
    bench = Bench(runs, seed, jobs, cohort, listed, progress)
    findings = {name: EXPERIMENTS[name](bench) for name in names}
    return Reproduction(findings=findings, runs=runs, record=cohort.record() if cohort else NO_COHORT, seed=seed)
