"""The tables and curves that explain a verdict."""

from dataclasses import replace

import numpy as np
import pandas as pd

from agesift._level import LEVEL
from agesift.cohort._cohort import Cohort
from agesift.cohort._record import LeftOut
from agesift.stats._arrays import Floats, Indices
from agesift.waves._assessment import Assessment
from agesift.waves._cell_types import CellTypes, by_type
from agesift.waves._checks import DataChecks, check_data
from agesift.waves._components import principal_components
from agesift.waves._decisive import decisive_features, decisive_samples
from agesift.waves._description import Description
from agesift.waves._drivers import find_drivers
from agesift.waves._effects import contrasts, reach
from agesift.waves._gene_sets import Matched, analyse_sets
from agesift.waves._groups import compare_groups
from agesift.waves._model import NOTES
from agesift.waves._modules import breadth
from agesift.waves._question import q_values
from agesift.waves._rate import rate_table
from agesift.waves._result import Adjusted, Method, WavesResult
from agesift.waves._trajectories import fit_trajectories
from agesift.waves._within import within_and_between
from agesift.waves.rivals._catalogue import Kind
from agesift.waves.rivals._ladder import Ladder


def untested(cohort: Cohort, frame: Assessment) -> list[LeftOut]:
    notes = frame.features["note"].astype(int)
    return [LeftOut("feature", NOTES[note], tuple(cohort.features[notes == note])) for note in np.unique(notes) if note]


def explained(
    cohort: Cohort,
    ladder: Ladder,
    matched: Matched | None,
    adjusted: list[Adjusted],
    *,
    exact_ages: bool,
    seed: int,
    shares: tuple[Cohort, Ladder] | None = None,
) -> WavesResult:
    """`shares` are those of the types of cells, if the features are their genes."""

    def in_ages(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
        return table.assign(**{name: cohort.from_axis(table[name].to_numpy(float)) for name in columns or ["age"]})

    claim, shown = ladder.claim, ladder.shown
    description = Description(shown)
    features, cell_types = feature_table(cohort, ladder).assign(module_size=description.module_sizes), None
    if shares:
        verdicts, features = by_type(cohort, ladder, features)
        table = feature_table(*shares).rename(columns={"feature": "group"})
        cell_types = CellTypes(verdicts, table, shares[1].claim.verdict, shares[1].claim.p_age)
    drivers = find_drivers(ladder, cohort.features)
    ranked, n_findings = _ranked(ladder, features, drivers)
    checks, samples = _samples(cohort, ladder.adjusted)
    visits = within_and_between(cohort, ladder)
    groups = None if cohort.group is None else compare_groups(cohort, ladder.adjusted)
    gene_sets = analyse_sets(ladder, matched, features["p_nonlinear"].to_numpy()) if matched else None
    return WavesResult(
        verdict=claim.verdict,
        verdict_as_given=ladder.as_given.verdict,
        p_age=claim.p_age,
        p_nonlinear=claim.p_nonlinear,
        p_as_given=(ladder.as_given.p_age, ladder.as_given.p_nonlinear),
        n_nonlinear_as_given=_curved_as_given(ladder),
        rivals=ladder.table(),
        weakened=ladder.weakened,
        decisive_features=list(cohort.features[decisive_features(ladder, ranked)]),
        decisive_samples=list(cohort.samples[decisive_samples(ladder, ranked)]),
        rate=in_ages(_rate(shown, description)),
        crests=in_ages(_crests(ladder, drivers, description.module_sizes), "age", "age_low", "age_high"),
        features=features,
        contrasts=contrasts(cohort, ladder.adjusted.model, ladder.adjusted.runner, claim.p_age),
        drivers=in_ages(drivers.reset_index(drop=True), "crest_age"),
        samples=samples,
        components=principal_components(cohort, ladder.given.study),
        checks=checks,
        adjusted=adjusted,
        visits=visits and replace(visits, rate=in_ages(visits.rate)),
        groups=groups and replace(groups, rates=in_ages(groups.rates)),
        gene_sets=gene_sets and replace(gene_sets, rates=in_ages(gene_sets.rates)),
        cell_types=cell_types,
        method=_method(shown, exact_ages),
        trajectories=fit_trajectories(cohort, shown.model, ranked[shown.features["note"][ranked] == 0], n_findings),
        record=cohort.record(len(ranked), untested(cohort, ladder.given)),
        seed=seed,
    )


def feature_table(cohort: Cohort, ladder: Ladder) -> pd.DataFrame:
    claim, given, shown = ladder.claim, ladder.given.features, ladder.shown.features
    slope, error, df = ladder.adjusted.features["slope"]
    (p_age, p_trend), half = ladder.p_features("age", Kind.ANY_CHANGE), reach(error, df)
    # What changes nonlinearly also changes.
    p_nonlinear = np.maximum(ladder.p_features("nonlinear")[0], p_age)
    notes = np.array(NOTES, dtype=object)[given["note"].astype(int)]
    if ladder.shown.curves:
        notes[(given["note"] == 0) & (shown["in_rate"] == 0)] = "not in the rate curve: does not span the ages"
    return pd.DataFrame(
        {
            "feature": cohort.features,
            "slope": slope,
            "slope_se": error,
            "slope_low": slope - half,
            "slope_high": slope + half,
            "p_trend": p_trend,
            "q_trend": q_values(p_trend, claim.p_age),
            "p_age": p_age,
            "q_age": q_values(p_age, claim.p_age),
            "p_nonlinear": p_nonlinear,
            "q_nonlinear": q_values(p_nonlinear, claim.p_nonlinear),
            "n": given["n"].astype(int),
            "note": notes,
        }
    )


def _curved_as_given(ladder: Ladder) -> int:
    given = ladder.given.features
    q = q_values(np.maximum(given["nonlinear"][0], given["age"][0]), ladder.as_given.p_nonlinear)
    return int(np.count_nonzero(q <= LEVEL))


def _ranked(ladder: Ladder, features: pd.DataFrame, drivers: pd.DataFrame) -> tuple[Indices, int]:
    """Positions of the tested features, those that best show the verdict first; and how many are discoveries of it."""
    claims = ["nonlinear"] if ladder.claim.p_nonlinear <= LEVEL else ["age", "trend"]
    p, q = (np.fmin.reduce([features[f"{kind}_{claim}"] for claim in claims]) for kind in "pq")
    driving, tested = drivers[drivers["q"] <= LEVEL], ladder.given.features["note"] == 0
    place = driving.groupby("crest").cumcount().groupby(level=0).min().reindex(features.index).to_numpy(float)
    found = (q <= LEVEL) | ~np.isnan(place)
    return np.lexsort((p, place, ~found, ~tested))[: tested.sum()], int(found.sum())


def _rate(frame: Assessment, description: Description) -> pd.DataFrame:
    table = rate_table(frame.curves)
    if not frame.curves:
        return table.assign(rate_by_module=np.nan)
    table["rate_by_module"] = description.rate_by_module()
    if len(frame.curves) > 1:
        table["rate_without_factors"] = frame.curves[1].rate
    return table


def _crests(ladder: Ladder, drivers: pd.DataFrame, module_sizes: Floats) -> pd.DataFrame:
    rows = [(crest.age, crest.age_low, crest.age_high, crest.p) for crest in ladder.claim.crests]
    crests = pd.DataFrame(rows, columns=["age", "age_low", "age_high", "p"], dtype=float)
    found = drivers["crest"][drivers["q"] <= LEVEL].astype(int)
    widths = [breadth(own, module_sizes) for _, own in drivers.groupby("crest")]
    return crests.assign(
        n_drivers=np.bincount(found, minlength=len(crests) + 1)[1:],
        n_independent=[count for count, _ in widths],
        breadth=[word for _, word in widths],
    )


def _samples(cohort: Cohort, frame: Assessment) -> tuple[DataChecks, pd.DataFrame]:
    model, sums, hidden = frame.model, frame.totals.rates[0], frame.study.hidden
    variances = frame.rates[0].sample_variances(sums) / model.scales**2
    checks, samples = check_data(cohort, model.kernel.bandwidth, variances[model.rows], model.effective_features)
    samples["weight"] = model.scales[model.rows] ** 2
    numbers = pd.Series(0 if hidden is None else hidden + 1, samples.index, "Int64")
    return checks, samples.assign(hidden_group=numbers.where(numbers > 0))


def _method(frame: Assessment, exact_ages: bool) -> Method:
    model = frame.model
    return Method(
        spline_df=len(model.knots) - 1,
        bandwidth=model.kernel.bandwidth,
        n_units=model.study.units.count,
        units_averaged=frame.study.is_averaged,
        moderated=model.is_moderated,
        n_noise_factors=model.factors.shape[1],
        crests_without_factors=bool(frame.crest_curve),
        crests_testable=frame.crests_testable,
        effective_features=frame.curves[0].effective_features if frame.curves else model.effective_features,
        n_features_in_rate=int(frame.totals.rates[0].features),
        sandwich_share=model.share,
        exact_ages=exact_ages,
    )
