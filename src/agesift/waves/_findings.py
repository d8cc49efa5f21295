"""The tables and curves that explain a verdict."""

from dataclasses import replace

import numpy as np
import pandas as pd

from agesift._level import LEVEL
from agesift.cohort._cohort import Cohort
from agesift.stats._arrays import Flags, Indices
from agesift.waves._absence import absent_at_some_ages
from agesift.waves._assessment import Assessment
from agesift.waves._cell_types import CellTypes, by_type
from agesift.waves._checks import DataChecks, check_data
from agesift.waves._components import principal_components
from agesift.waves._contrasts import contrasts
from agesift.waves._crests import crest_table
from agesift.waves._decisive import decisive_features, decisive_samples, evidence
from agesift.waves._description import Description
from agesift.waves._drivers import find_drivers, relays
from agesift.waves._effects import reach
from agesift.waves._gene_sets import analyse_sets
from agesift.waves._model import NOTES
from agesift.waves._modules import breadth
from agesift.waves._question import q_values
from agesift.waves._rate import rate_table
from agesift.waves._result import ABSENT, NOT_IN_RATE, SET_ASIDE, Adjusted, Method, WavesResult
from agesift.waves._set_members import Matched
from agesift.waves._shapes import find_shapes
from agesift.waves._trajectories import fit_trajectories
from agesift.waves._variance import find_variance
from agesift.waves._verdict import untested
from agesift.waves._within import within_and_between
from agesift.waves.groups._result import Groups
from agesift.waves.rivals._catalogue import Kind
from agesift.waves.rivals._ladder import Ladder


def explained(
    cohort: Cohort,
    ladder: Ladder,
    matched: Matched | None,
    adjusted: list[Adjusted],
    *,
    exact_ages: bool,
    seed: int,
    groups: Groups | None = None,
    is_by_type: bool = False,
    shares: tuple[Cohort, Ladder] | None = None,
) -> WavesResult:
    """If it `is_by_type`, the features are the genes of types of cells, whose `shares` are given if they vary."""
    claim, shown, in_ages = ladder.claim, ladder.shown, cohort.in_ages
    features, cell_types = feature_table(cohort.features, ladder), None
    features.loc[features.index[absent_at_some_ages(ladder.given)], "note"] = ABSENT
    if is_by_type:
        verdicts, features = by_type(cohort, ladder, features)
        table, verdict, p = features[:0], "untested", np.nan
        if shares:
            types, own = shares
            table, verdict, p = feature_table(types.features, own), own.claim.verdict, own.claim.p_age
        cell_types = CellTypes(verdicts, table.rename(columns={"feature": "group"}), verdict, p)
    components = principal_components(cohort, ladder.given.study)
    drivers = find_drivers(ladder, cohort.features, claim.crests)
    variance, variances = find_variance(ladder)
    features = pd.concat([features, find_shapes(ladder, features), variances], axis=1)
    ranked, n_findings = _ranked(ladder, features, drivers)
    description = Description(shown, ranked)
    features = features.assign(
        curved_as_given=_curved_as_given(ladder),
        variance_explained=description.explained,
        module_size=description.module_sizes,
    )
    share, curve_ages = description.nonlinear_share(claim), cohort.from_axis(description.ages)
    curves = pd.DataFrame(description.curves, columns=[f"{age:.6g}" for age in curve_ages])
    narrow = [] if ladder.cresting is shown else ladder.cresting.curves
    checks, samples = _samples(cohort, ladder.adjusted)
    visits = within_and_between(cohort, ladder)
    gene_sets = analyse_sets(ladder, matched, features, drivers) if matched else None
    return WavesResult(
        verdict=claim.verdict,
        verdict_as_given=ladder.as_given.verdict,
        p_age=claim.p_age,
        p_nonlinear=claim.p_nonlinear,
        p_as_given=(ladder.as_given.p_age, ladder.as_given.p_nonlinear),
        n_nonlinear_as_given=int(features["curved_as_given"].sum()),
        rivals=ladder.table(),
        weakened=ladder.weakened,
        decisive_features=list(cohort.features[decisive_features(ladder, ranked)]),
        decisive_samples=list(cohort.samples[decisive_samples(ladder, ranked)]),
        rate=in_ages(_rate(shown, description)),
        narrow_rate=in_ages(rate_table(narrow)),
        crests=in_ages(_crests(ladder, drivers, features), "age", "age_low", "age_high"),
        features=in_ages(features, "crest_age", "crest_low", "crest_high"),
        curves=pd.concat([features["feature"], curves], axis=1),
        nonlinear_share=share.estimate,
        nonlinear_share_low=share.low,
        nonlinear_share_high=share.high,
        variance=variance,
        gallery=replace(description.gallery, ages=cohort.from_axis(description.gallery.ages)),
        ranking=ranked,
        contrasts=contrasts(cohort, ladder),
        drivers=in_ages(drivers.reset_index(drop=True), "crest_age"),
        samples=samples,
        components=components,
        checks=checks,
        adjusted=adjusted,
        visits=visits and replace(visits, rate=in_ages(visits.rate)),
        groups=groups,
        gene_sets=gene_sets
        and replace(gene_sets, rates=in_ages(gene_sets.rates), crests=in_ages(gene_sets.crests, "crest_age")),
        cell_types=cell_types,
        method=_method(shown, ladder.cresting, exact_ages),
        trajectories=fit_trajectories(cohort, shown.model, ranked[shown.features["note"][ranked] == 0], n_findings),
        record=cohort.record(len(ranked), untested(cohort.features, ladder.given)),
        seed=seed,
    )


def feature_table(names: "pd.Index[str]", ladder: Ladder) -> pd.DataFrame:
    claim, given, shown = ladder.claim, ladder.given.features, ladder.shown.features
    slope, error, df = ladder.adjusted.features["slope"]
    (p_age, p_trend), half = ladder.p_features("age", Kind.ANY_CHANGE), reach(error, df)
    # What changes nonlinearly also changes.
    p_nonlinear = np.maximum(ladder.p_features("nonlinear")[0], p_age)
    notes = np.array(NOTES, dtype=object)[given["note"].astype(int)]
    if ladder.shown.curves:
        notes[(given["note"] == 0) & (shown["in_rate"] == 0)] = NOT_IN_RATE
    notes[(given["note"] == 0) & ladder.questioned.set_aside] = SET_ASIDE
    return pd.DataFrame(
        {
            "feature": names,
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


def _curved_as_given(ladder: Ladder) -> Flags:
    given = ladder.given.features
    q = q_values(np.maximum(given["nonlinear"][0], given["age"][0]), ladder.as_given.p_nonlinear)
    return q <= LEVEL


def _ranked(ladder: Ladder, features: pd.DataFrame, drivers: pd.DataFrame) -> tuple[Indices, int]:
    """Positions of the tested features, those that best show the verdict first; and how many are discoveries of it."""
    p, q = evidence(ladder, features)
    driving, tested = drivers[drivers["q"] <= LEVEL], ladder.given.features["note"] == 0
    place = driving.groupby("crest").cumcount().groupby(level=0).min().reindex(features.index).to_numpy(float)
    found = (q <= LEVEL) | ~np.isnan(place)
    return np.lexsort((p, features["shape"] != "wave", place, ~found, ~tested))[: tested.sum()], int(found.sum())


def _rate(frame: Assessment, description: Description) -> pd.DataFrame:
    table = rate_table(frame.curves)
    if not frame.curves:
        return table.assign(rate_by_module=np.nan)
    table["rate_by_module"] = description.rate_by_module()
    if len(frame.curves) > 1:
        table["rate_without_factors"] = frame.curves[1].rate
    return table


def _crests(ladder: Ladder, drivers: pd.DataFrame, features: pd.DataFrame) -> pd.DataFrame:
    crests = crest_table(ladder.claim.crests)
    found = drivers["crest"][drivers["q"] <= LEVEL].astype(int)
    widths = [breadth(own, features["module_size"].to_numpy()) for _, own in drivers.groupby("crest")]
    cresting = [
        int(((features["crest_low"] <= crest.age_high) & (features["crest_high"] >= crest.age_low)).sum())
        for crest in ladder.claim.crests
    ]
    return crests.assign(
        n_drivers=np.bincount(found, minlength=len(crests) + 1)[1:],
        n_independent=[count for count, _ in widths],
        breadth=[word for _, word in widths],
        n_cresting=cresting,
        relay=[relay and not count for relay, count in zip(relays(ladder), cresting, strict=True)],
    )


def _samples(cohort: Cohort, frame: Assessment) -> tuple[DataChecks, pd.DataFrame]:
    model, sums, hidden = frame.model, frame.totals.rates[0], frame.study.hidden
    variances = frame.rates[0].sample_variances(sums) / model.scales**2
    checks, samples = check_data(cohort, model.kernel.bandwidth, variances[model.rows], model.effective_features)
    samples["weight"] = model.scales[model.rows] ** 2
    numbers = pd.Series(0 if hidden is None else hidden + 1, samples.index, "Int64")
    return checks, samples.assign(hidden_group=numbers.where(numbers > 0))


def _method(frame: Assessment, cresting: Assessment, exact_ages: bool) -> Method:
    model = frame.model
    return Method(
        spline_df=len(model.knots) - 1,
        bandwidth=model.kernel.bandwidth,
        crest_bandwidth=cresting.model.kernel.bandwidth,
        n_units=model.study.units.count,
        units_averaged=frame.study.is_averaged,
        moderated=model.feature_noise.is_moderated,
        n_noise_factors=model.factors.shape[1],
        crests_without_factors=bool(cresting.crest_curve),
        crests_testable=frame.crests_testable,
        effective_features=frame.curves[0].effective_features if frame.curves else model.effective_features,
        n_features_in_rate=int(frame.totals.rates[0].features),
        sandwich_share=model.feature_noise.share,
        exact_ages=exact_ages,
    )
