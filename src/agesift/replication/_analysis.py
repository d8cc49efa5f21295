"""`replicate`: the first cohort's pattern, tested in the second."""

from collections.abc import Collection
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd

from agesift._level import LEVEL
from agesift.cohort import _requirements as requirements
from agesift.cohort._cohort import Cohort
from agesift.cohort._record import LeftOut, Record
from agesift.cohort._requirements import working_on
from agesift.parallel._chunks import Progress, tuned_for_chunks
from agesift.parallel._settings import Seed, checked_jobs, checked_seed
from agesift.replication._agreement import Agreement
from agesift.replication._comparison import Comparison, Discovery
from agesift.replication._matching import check_no_shared_samples, near_shared, shared_ages, shared_features
from agesift.replication._result import ReplicationResult
from agesift.stats._arrays import Indices
from agesift.waves._claim import Claim
from agesift.waves._decisive import decisive_features, evidence
from agesift.waves._findings import feature_table
from agesift.waves._model import zooms
from agesift.waves._question import q_values
from agesift.waves._verdict import challenged, untested
from agesift.waves.rivals._catalogue import Kind, chosen_rivals
from agesift.waves.rivals._ladder import Ladder


def replicate(
    discovery: Cohort,
    replication: Cohort,
    *,
    rivals: str | Collection[str] | None = None,
    exact_ages: bool = False,
    seed: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> ReplicationResult:
    """Test whether a second cohort shows the slopes, curvature, crests and features of a first.

    The first cohort's pattern is fixed before the second is looked at, so the second needs far fewer samples than it
    would to find the pattern afresh. Only the features and the range of ages that both have are used.

    Parameters
    ----------
    discovery : Cohort
        The cohort in which the pattern is found.
    replication : Cohort
        Other people or animals, with ages in the same unit. Features are matched by name, and then by annotation.
    rivals : str or list of str, optional
        As for `find_waves`. They apply to both cohorts.
    exact_ages : bool, default False
        Accept the oldest age as real, and not as top-coding.
    seed : int, Generator or None, default 0
        Recorded with the result, which depends on the data alone.
    jobs : int, optional
        Threads; by default, or with -1, one per core.
    progress : callable, optional
        Called with the name of the stage, the steps done and the steps in all.

    Returns
    -------
    ReplicationResult
        The strongest claim that both cohorts support, and each part's test and power.

    Examples
    --------
    >>> import agesift, numpy as np
    >>> both = agesift.simulate.Scenario(trajectory="wave", n_samples=380).draw(seed=0).cohort
    >>> first = np.arange(380) % 5 > 0
    >>> agesift.replicate(both.only(first), both.only(~first)).verdict
    'waves'
    """
    seed, jobs, chosen = checked_seed(seed), checked_jobs(jobs), chosen_rivals(rivals, exact_ages=exact_ages)
    for cohort in (discovery, replication):
        with working_on(cohort):
            requirements.check_no_survey(cohort)
            requirements.check_not_empty(cohort)
    features, ages = shared_features(discovery, replication), shared_ages(discovery, replication)
    check_no_shared_samples(discovery, replication, features)
    ladders, records = [], []
    for given, own in zip((discovery, replication), features, strict=True):
        with working_on(given):
            cohort = given.only(near_shared(given, ages))
            cohort = cohort if cohort.group is None else cohort.adjusted_for_group()
            requirements.check_small_design(cohort)
            if not exact_ages:
                requirements.check_top_coding(cohort)
            ladders.append(challenged(cohort, chosen, jobs, progress, own))
            records.append(_record(given, cohort, own, ladders[-1]))
    first, second = ladders
    tables = [
        feature_table(own.features[at], ladder)
        for own, at, ladder in zip((discovery, replication), features, ladders, strict=True)
    ]
    with tuned_for_chunks():
        agreements, tests, places = _compared(first, second, tables[0])

    slopes, curvature = (agreements.get(name, Agreement()) for name in ("slopes", "curvature"))
    crests = [agreements.get(f"crest {k}", Agreement()) for k in range(len(first.claim.crests))]
    # A crest counts only if the curvature replicates too.
    crests = [replace(own, power=own.power * curvature.power) for own in crests]
    placed = [places.get(f"crest {k}", (np.nan, False)) for k in range(len(crests))]
    holds = [own.p * len(crests) <= LEVEL and same for own, (_, same) in zip(crests, placed, strict=True)]
    claim = _supported(first.claim, slopes, curvature, holds, confounded=second.claim.confounded)
    paths = records[0].source.paths + records[1].source.paths
    return ReplicationResult(
        verdict=claim.verdict,
        verdict_discovery=first.claim.verdict,
        verdict_replication=second.claim.verdict,
        weakened=first.weakened + (second.weakened if second.claim.confounded else []),
        decisive_features=_decisive(first, tables[0]) if claim.verdict == first.claim.verdict else [],
        slopes=slopes,
        curvature=curvature,
        crests=_crest_table(discovery, first.claim, claim, crests, [age for age, _ in placed]),
        features=_feature_table(tables, tests, claim.p_age),
        shared_ages=ages,
        discovery_record=records[0],
        record=replace(records[1], source=replace(records[1].source, paths=paths), about=discovery.about),
        seed=seed,
    )


def _record(given: Cohort, cohort: Cohort, features: Indices, ladder: Ladder) -> Record:
    left_out = [
        LeftOut(
            "sample",
            "outside the other cohort's ages",
            tuple(given.samples[~np.isin(given.input_rows, cohort.input_rows)]),
        ),
        LeftOut("feature", "not in the other cohort", tuple(cohort.features.delete(features))),
        *untested(cohort.features[features], ladder.given),
    ]
    record = cohort.record(
        int((ladder.given.features["note"] == 0).sum()), [entry for entry in left_out if entry.names]
    )
    return replace(record, feature_names=tuple(cohort.features[features]) if record.feature_names else ())


def _compared(
    first: Ladder, second: Ladder, table: pd.DataFrame
) -> tuple[dict[str, Agreement], np.ndarray, dict[str, tuple[float, bool]]]:
    """Under each of the second cohort's rivals, whether or not it has a claim of its own (15)."""
    if second.claim.confounded:
        return {}, np.full((2, len(table)), np.nan), {}
    is_curved = (table["q_nonlinear"] <= LEVEL) | ((table["q_age"] <= LEVEL) & (table["q_trend"] > LEVEL))
    discovery = Discovery(first, is_curved.to_numpy())
    frames, n_adjusted = second.thorough_frames(), len(second.thorough_frames(Kind.ANY_CHANGE))
    zoom = max(own for own in zooms(second.given.model) if own <= discovery.zoom)
    comparisons = [Comparison(discovery, frame.zoomed(zoom)) for frame in frames]
    # The sizes are those of the last frame that has all samples on the given scale.
    comparisons.insert(0, comparisons.pop(n_adjusted - 1))
    agreements = {
        name: reduce(
            Agreement.beside,
            [
                own.agreements.get(name, Agreement(1.0))
                for own in comparisons[: n_adjusted if name == "slopes" else None]
            ],
        )
        for name in comparisons[0].agreements
    }
    tests = comparisons[0].features
    for rank, other in enumerate(comparisons):
        counts = discovery.curved | (rank < n_adjusted)
        tests[0, counts] = np.maximum(tests[0], np.nan_to_num(other.features[0], nan=1.0))[counts]
    return agreements, tests, comparisons[0].crests


def _supported(first: Claim, slopes: Agreement, curvature: Agreement, holds: list[bool], *, confounded: bool) -> Claim:
    """A curve with no net slope can replicate by its curvature alone, so both then share the level."""
    p_change = slopes.p
    if first.p_nonlinear <= LEVEL and not np.isnan(curvature.p):
        p_change = min(2 * np.fmin(slopes.p, curvature.p), 1.0)
    p_age = max(first.p_age, float(np.nan_to_num(p_change, nan=1.0)))
    p_nonlinear = float(np.max([first.p_nonlinear, curvature.p, p_age]))
    kept = [crest for crest, own in zip(first.crests, holds, strict=True) if own]
    return Claim(p_age, p_nonlinear, tuple(kept) if p_nonlinear <= LEVEL else (), first.confounded or confounded)


def _decisive(first: Ladder, table: pd.DataFrame) -> list[str]:
    p, _ = evidence(first, table)
    ranked = np.argsort(p, kind="stable")[: np.count_nonzero(~np.isnan(p))]
    return list(table["feature"].iloc[decisive_features(first, ranked)])


def _crest_table(
    cohort: Cohort, first: Claim, both: Claim, agreements: list[Agreement], ages: list[float]
) -> pd.DataFrame:
    rows = [
        (float(cohort.from_axis(crest.age)), crest in both.crests, np.minimum(own.p * len(agreements), 1.0), own.power)
        for crest, own in zip(first.crests, agreements, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["age", "replicated", "p", "power"]).astype({"replicated": bool, "p": float})
    return table.assign(replication_age=cohort.from_axis(np.array(ages)))


def _feature_table(tables: list[pd.DataFrame], tests: np.ndarray, p_all: float) -> pd.DataFrame:
    first, second = tables
    discovered, (p, power) = (first[["q_age", "q_trend"]] <= LEVEL).any(axis=1), tests
    return pd.DataFrame(
        {
            "feature": first["feature"],
            "replication_feature": second["feature"],
            "discovered": discovered,
            "p_replicated": p,
            "q_replicated": q_values(np.where(discovered, p, np.nan), p_all),
            "power": power,
            **{f"{name}_discovery": first[name] for name in ("slope", "slope_se")},
            **{f"{name}_replication": second[name] for name in ("slope", "slope_se")},
        }
    )
