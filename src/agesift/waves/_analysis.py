"""`find_waves`: the three nested questions, from cohort to result."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from agesift._errors import InputError
from agesift._level import LEVEL
from agesift._options import refuse_unused
from agesift.cohort import _requirements as requirements
from agesift.cohort._cell_types import Donors
from agesift.cohort._cohort import Cohort
from agesift.cohort._confounding import associated_with_age
from agesift.cohort._requirements import working_on
from agesift.cohort._roles import nuisance_of
from agesift.parallel._chunks import Progress
from agesift.parallel._settings import Seed, checked_jobs, checked_seed
from agesift.stats._arrays import Floats
from agesift.waves._assessment import Assessment
from agesift.waves._claim import Verdict
from agesift.waves._crests import Crest
from agesift.waves._findings import explained
from agesift.waves._rate import rate_table
from agesift.waves._result import Adjusted, WavesResult
from agesift.waves._set_members import Matched
from agesift.waves._study import Study
from agesift.waves._verdict import challenged
from agesift.waves.groups._analysis import check_groups, compare_groups
from agesift.waves.rivals._catalogue import RIVALS, Kind, chosen_rivals
from agesift.waves.rivals._ladder import Ladder

MOST_ADJUSTMENTS = 5
# A simulated cohort has exact ages, and a subject that it uses again stands for another person.
_SIMULATED_RIVALS = [name for name in chosen_rivals(None, exact_ages=True) if name != "hidden-groups"]


def find_waves(
    cohort: Cohort,
    *,
    gene_sets: Mapping[str, Collection[str]] | None = None,
    reference: str | None = None,
    rivals: str | Collection[str] | None = None,
    exact_ages: bool = False,
    seed: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> WavesResult:
    """Test whether a cohort changes with age, whether it does so nonlinearly, and whether change crests.

    The verdict is the strongest claim that no ordinary explanation, or rival, accounts for. Each question counts only
    if the one before is answered yes, so the verdict as a whole errs at most 5% of the time. The cost is one pass over
    the values, and another for each rival that applies and each unused column that is associated with age.

    Parameters
    ----------
    cohort : Cohort
        At least 6 samples at 2 or more ages. With repeated visits, change within people is told from differences
        between them. Groups are adjusted for, and each gets its own verdict and is compared with the reference.
    gene_sets : dict, optional
        Sets of features to test, by name, as from `agesift.read_gmt`.
    reference : str, optional
        The group that the others are compared with. By default one named like a control, or else the first by name.
    rivals : str or list of str, optional
        "none", or some of technical, composition, covariates, related, hidden-groups, birth-cohort, spread,
        mixtures, top-coding, logarithm, floors and scale. By default all.
    exact_ages : bool, default False
        Accept the oldest age as real, and not as top-coding.
    seed : int, Generator or None, default 0
        Recorded with the result, which depends on the data alone: not on this, on `jobs`, or on the order of the rows.
    jobs : int, optional
        Threads; by default, or with -1, one per core.
    progress : callable, optional
        Called with the name of the stage, the steps done and the steps in all.

    Returns
    -------
    WavesResult
        The verdict, the rate of change, its crests, and each feature's tests.

    References
    ----------
    "LOESS and DE-SWAN can induce artifactual 'waves' of molecular aging".

    Examples
    --------
    >>> import agesift
    >>> cohort = agesift.simulate.Scenario(trajectory="wave", n_samples=300).draw(seed=0).cohort
    >>> agesift.find_waves(cohort).verdict
    'waves'
    """
    seed, jobs, chosen = checked_seed(seed), checked_jobs(jobs), chosen_rivals(rivals, exact_ages=exact_ages)
    with working_on(cohort):
        given, donors = cohort, None
        if cohort.group is not None and cohort.source.cells:
            donors = Donors(cohort)
            cohort = donors.side_by_side()
        if cohort.group is None:
            refuse_unused("without groups", reference=reference)
        else:
            reference = check_groups(cohort, reference)
            cohort = cohort.adjusted_for_group()
        matched = None if gene_sets is None else Matched.of(gene_sets, cohort.features, cohort.about)
        requirements.check_small_design(cohort)
        if not exact_ages:
            requirements.check_top_coding(cohort)
        ladder = challenged(cohort, chosen, jobs, progress)
        # The rivals answer for the columns that cannot be biology.
        others = [item for item in associated_with_age(cohort).items() if nuisance_of(item[0]) not in chosen]
        adjusted = [
            _adjusted(cohort, column, p, chosen, jobs, progress)
            if rank < MOST_ADJUSTMENTS
            else Adjusted(column, p, obstacle=f"only the {MOST_ADJUSTMENTS} most associated columns are tried")
            for rank, (column, p) in enumerate(others)
        ]
        if donors is None:
            groups = None if reference is None else compare_groups(cohort, ladder, reference, chosen)
            return explained(cohort, ladder, matched, adjusted, exact_ages=exact_ages, seed=seed, groups=groups)
        shares = donors.shares()
        of_shares = None if shares is None else (shares, challenged(shares, chosen))
        result = explained(
            cohort, ladder, matched, adjusted, exact_ages=exact_ages, seed=seed, is_by_type=True, shares=of_shares
        )
        return replace(result, record=replace(result.record, transform=given.transform, group_name=given.group_name))


@dataclass(frozen=True)
class ChangeTest:
    """`scales` are the roots of the samples' weights, and `weakened` says which rivals explain the claim away."""

    p: float
    scales: Floats
    weakened: list[str]


def change_test(
    cohort: Cohort, jobs: int, progress: Progress | None, *, of_shape: bool = False, exact_ages: bool = False
) -> ChangeTest:
    """The first question or the second, after the rivals, for analyses whose own null assumes more of the noise."""
    requirements.check_design(cohort)
    rivals = [
        name for name in chosen_rivals(None, exact_ages=exact_ages) if of_shape or RIVALS[name].kind == Kind.ANY_CHANGE
    ]
    ladder = challenged(cohort, rivals, jobs, progress, sharpens=False)
    claim, model = ladder.claim, ladder.given.model
    p = float(np.nan_to_num(claim.p_nonlinear, nan=1.0)) if of_shape else claim.p_age
    return ChangeTest(p, model.scales[model.rows], ladder.weakened if p > LEVEL else [])


def supported_change(cohort: Cohort) -> bool:
    """As `supported_crests`, for any change."""
    given = Assessment(Study.of(cohort))
    rivals = [name for name in _SIMULATED_RIVALS if RIVALS[name].kind == Kind.ANY_CHANGE]
    return given.p_age <= LEVEL and Ladder(cohort, given, rivals).claim.p_age <= LEVEL


def supported_crests(cohort: Cohort) -> tuple[Crest, ...]:
    """Those of a simulated cohort."""
    given = Assessment(Study.of(cohort))
    return Ladder(cohort, given, _SIMULATED_RIVALS).claim.crests if given.first_crests else ()


def verdict_and_rate(cohort: Cohort) -> tuple[Verdict, pd.DataFrame]:
    """Those that `find_waves` gives a simulated cohort, in half the time."""
    ladder = challenged(cohort, chosen_rivals(None, exact_ages=True))
    return ladder.claim.verdict, rate_table(ladder.shown.curves)


def _adjusted(
    cohort: Cohort, column: str, p: float, rivals: Collection[str], jobs: int, progress: Progress | None
) -> Adjusted:
    def report(_stage: str, done: int, total: int) -> None:
        if progress:
            progress(f"Adjusting for {column}", done, total)

    other = cohort.adjusted_for(column)
    try:
        requirements.check_small_design(other)
        claim = challenged(other, rivals, jobs, report).claim
    except requirements.ConfoundedError:
        return Adjusted(column, p, obstacle="it determines age, so its effect cannot be told from aging")
    except InputError:
        return Adjusted(column, p, obstacle="too little of the data would be left")
    ages = tuple(float(cohort.from_axis(crest.age)) for crest in claim.crests)
    return Adjusted(column, p, claim.verdict, claim.p_age, claim.p_nonlinear, ages, other.n_samples)
