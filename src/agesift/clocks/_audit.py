"""`audit_clocks`: do clocks predict death, and do they beat equal and random weights?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from agesift._declaration import NAMES, takes
from agesift._errors import InputError, option
from agesift._options import whole_number
from agesift._wording import counted, listing
from agesift.clocks._baselines import Baselines
from agesift.clocks._comparison import Comparison, Entrant, years_in
from agesift.clocks._markers import marker_table, scenario
from agesift.clocks._measures import Measure, Measures
from agesift.clocks._methods import METHODS, OUTCOME_TRAINED, check_methods
from agesift.clocks._outcome_trained import FEWEST_EVENTS
from agesift.clocks._panel import Models
from agesift.clocks._people import People, checked_settings
from agesift.clocks._result import COLUMNS, AuditResult
from agesift.clocks._scoring import Built, Scores
from agesift.clocks._training import Settings
from agesift.clocks._tuning import Tuning
from agesift.clocks.applying._inputs import Choices
from agesift.cohort._cohort import Cohort
from agesift.cohort._requirements import check_covariates, check_plain, working_on
from agesift.parallel._chunks import Progress
from agesift.parallel._settings import Seed
from agesift.stats._arrays import Floats

MOST_RANDOM = 10_000


@takes(Tuning)
def audit_clocks(
    cohort: Cohort,
    methods: str | Sequence[str] | None = None,
    *,
    clocks: Models | None = None,
    scores: Any = None,
    in_sample: bool = False,
    n_random: int = 1000,
    exact_ages: bool = False,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    impute: str | None = None,
    female: str | None = None,
    seed: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> AuditResult:
    """Build clocks on a cohort or apply them, and test each one's divergence from age against mortality.

    Every divergence is scaled to SD 1 and enters a Cox model with age as the time scale, delayed entry and the
    cohort's covariates. Without an outcome, only the clocks' age error and their agreement can be measured.

    Parameters
    ----------
    cohort : Cohort
        Each subject's first sample is used.
    methods : str or list of str, optional
        Those of `fit_clock`. By default all that the cohort allows, except "kdm-plain"; with `clocks`, or with "none",
        no clock is built.
    clocks : str, path, Clock or a list of them, optional
        Published names or families, saved clocks, or tables of weights.
    scores : DataFrame, dict or list of str, optional
        Clocks from elsewhere, with an entry for each row of the input, beside the cohort's own scores; or the names of
        those to use.
    in_sample : bool, default False
        Score the people that the cross-sectional clocks learned from, as the clocks paper did.
    n_random : int, default 1000
        Draws of random weights.
    exact_ages : bool, default False
        Accept the oldest age as real. By default people with a top-coded age are left out, except `in_sample`.
    columns : dict, optional
        The feature that holds each marker of `clocks`, where the names differ.
    units : dict, optional
        The unit of each of PhenoAge's markers.
    impute : {'median'}, optional
        Fills gaps. By default a sample that lacks a marker is left out.
    female : str, optional
        The code that means female, for a clock that needs the sex.
    seed : int, Generator or None, default 0
        Fixes the resampling. Results depend on nothing else: not on `jobs`, nor on the order of the rows.
    jobs : int, optional
        Threads; by default, or with -1, one per core.
    progress : callable, optional
        Called with the name of the stage, the steps done and the steps in all.
    **options

    Returns
    -------
    AuditResult
        Each clock's hazard ratio, beside those of equal and random weights.

    References
    ----------
    Sluiskes et al., "Clarifying the biological and statistical assumptions of cross-sectional biological age
    predictors".

    Examples
    --------
    >>> import agesift
    >>> cohort = agesift.simulate.ClockScenario(association="identical", slope_sd=0.04).draw(seed=0).cohort
    >>> agesift.audit_clocks(cohort, ["ridge", "equal"], n_random=100).predictive
    ['ridge', 'equal']
    """
    tuning, n_random = Tuning(**options), whole_number("n_random", n_random, 0, MOST_RANDOM)
    choices = Choices(columns=columns or {}, units=units or {}, impute=impute, female=female)
    with working_on(cohort):
        check_plain(cohort, takes_related=False, takes_survey=True)
        measured = Measures(cohort, clocks, scores, choices, taken=METHODS)
        is_brought_only = bool(measured.panel.clocks or (measured.scores and not cohort.n_features))
        chosen = _methods([] if methods is None and is_brought_only else methods, tuning, cohort.time is not None)
        settings = replace(checked_settings(cohort, tuning, seed, jobs, trains=bool(chosen)), in_sample=in_sample)
        measures, markers = _brought(measured, cohort)
        _check_not_trained_here(measures, cohort)
        if not chosen:
            measured.require_any()
        people = People.of(cohort, impute, given=None if chosen else markers, exact_ages=exact_ages or in_sample)
        if people.outcome and (events := int(people.outcome.event.sum())) < FEWEST_EVENTS:
            raise InputError(
                f"The {len(people.age):,} samples have {counted(events, 'event') if events else 'no events'}, and an "
                f"audit needs {FEWEST_EVENTS}. Check {option('event')} and {option('event_value')}."
            )
        if len(cohort.covariates.columns):
            check_covariates(cohort)
        trained = Scores(people, settings)
        built = trained.build([name for name in chosen if name != "equal"], progress)
        # After the training, so that the two never need their memory at once.
        baselines = Baselines.of(people, n_random if people.outcome else 0, settings)
        if not chosen and not np.isnan(baselines.equal).all():
            chosen = ["equal"]
        entrants = _built(cohort, chosen, trained, built, baselines)
        entrants += [_entrant(measure, people, cohort) for measure in measures]
        if all(np.isnan(entrant.built.results).all() for entrant in entrants):
            causes = dict.fromkeys(note for entrant in entrants for note in entrant.notes)
            raise InputError(f"No clock could be built or applied. {' '.join(causes)}")
        return _result(cohort, people, entrants, baselines, measured, settings, progress)


def _methods(given: str | Sequence[str] | None, tuning: Tuning, has_outcome: bool) -> list[str]:
    if given is None:
        given = [one.name for one in METHODS.values() if one.audited and (has_outcome or not one.learns_from_outcome)]
    names = [name for name in NAMES.checked("methods", given) if name != "none"]
    check_methods("methods", names, tuning, has_outcome=has_outcome)
    # Random weights have a table of their own, beside equal ones.
    return [name for name in dict.fromkeys(names) if name != "random"] or ["equal"] * bool(names)


def _brought(measured: Measures, cohort: Cohort) -> tuple[list[Measure], pd.DataFrame]:
    """The clocks and scores, and all of the clocks' markers."""
    measures, markers = [], dict[str, Floats]()
    for measure, values in measured:
        measures.append(measure)
        if measure.clock and values is not None:
            markers |= dict(zip(measure.clock.markers, values.T, strict=True))
    return measures, pd.DataFrame(markers, range(cohort.n_samples))


def _check_not_trained_here(measures: Sequence[Measure], cohort: Cohort) -> None:
    for name, clock in ((own.name, own.clock) for own in measures if own.clock and own.clock.method in OUTCOME_TRAINED):
        trained = clock.trained_on or {}
        is_this_file = cohort.source.sha256 is not None and trained.get("sha256") == cohort.source.sha256
        youngest, oldest = trained.get("age_range", (np.inf, -np.inf))
        if is_this_file and np.count_nonzero((youngest <= cohort.age) & (cohort.age <= oldest)) >= trained["n_samples"]:
            raise InputError(
                f"'{name}' was trained on the deaths in this file, which would flatter it. Audit it on other people, "
                f"or audit its method in folds with {option('methods', clock.method)}."
            )


def _built(
    cohort: Cohort, methods: list[str], scores: Scores, built: dict[str, Built], baselines: Baselines
) -> list[Entrant]:
    built, failures = built | {"equal": Built(baselines.equal)}, scores.failures | {"equal": baselines.failure}
    entrants = []
    for method in (METHODS[name] for name in methods):
        own, notes = built[method.name], list(scores.notes[method.name])
        if failure := failures.get(method.name):
            notes.append(f"{'Not built' if np.isnan(own.results).all() else 'Some folds have no clock'}: {failure}")
        kind = "trained on deaths" if method.learns_from_outcome else "trained on age"
        years = years_in(cohort.age_unit) if method.has_age_scale else np.nan
        entrants.append(Entrant(method.name, kind, own, method.has_age_scale, method.takes_age, years, notes))
    return entrants


def _entrant(measure: Measure, people: People, cohort: Cohort) -> Entrant:
    clock, results, unit = measure.clock, measure.values[people.rows], measure.unit
    if measure.is_an_age and np.isfinite(scale := years_in(unit) / years_in(cohort.age_unit)):
        results, unit = results * scale, str(cohort.age_unit)
    kind = "score" if clock is None else "published" if clock.source else "saved"
    return Entrant(
        measure.name, kind, Built(results), measure.is_an_age, clock.needs_age if clock else None, years_in(unit)
    )


def _cautions(cohort: Cohort, entrants: Sequence[Entrant], random: Floats | None) -> list[str]:
    cautions = []
    if random is not None and np.isnan(random).any():
        cautions.append(f"{counted(int(np.isnan(random).sum()), 'fit')} of random weights did not converge.")
    if brought := [entrant.name for entrant in entrants if entrant.name not in METHODS]:
        cautions.append(f"An audit holds only for a clock not trained on these outcomes. Check {listing(brought)}.")
    if cohort.subjects.repeated and any(entrant.kind == "score" for entrant in entrants):
        cautions.append(
            "Everyone is followed from the first visit. A score that rests on later visits, as a pace does, must be "
            "audited on a table of the last visits, such as the one that agesift pace writes."
        )
    return cautions


def _result(
    cohort: Cohort,
    people: People,
    entrants: Sequence[Entrant],
    baselines: Baselines,
    measured: Measures,
    settings: Settings,
    progress: Progress | None,
) -> AuditResult:
    comparison, entries, divergences = Comparison(cohort, people, baselines, settings.jobs), [], {}
    for done, entrant in enumerate(entrants, start=1):
        entry, divergences[entrant.name] = comparison.entry(entrant)
        entries.append(entry)
        if progress:
            progress("Testing the clocks", done, len(entrants))
    table, n_common = comparison.on_common_people(entrants, pd.DataFrame(entries).reindex(columns=COLUMNS))
    weighed = ~np.isnan(baselines.equal)
    random = comparison.arena(weighed).random if weighed.any() else None
    markers = marker_table(people, comparison.mortality(np.ones_like(weighed)), settings)
    resembles, agreement = scenario(markers, len(people.age))

    columns = {"sample": cohort.samples[people.rows], "age": people.age}
    columns |= {f"{own.name} (score)" if own.name in columns else own.name: own.built.results for own in entrants}
    columns |= {f"{name}_divergence": values for name, values in divergences.items()}
    return AuditResult(
        clocks=table.astype({"takes_age": "boolean"}),
        applied=measured.about,
        random_weights=pd.DataFrame({"log_hr": [] if random is None else random}, dtype=float),
        markers=markers,
        scores=pd.DataFrame(columns).iloc[np.argsort(cohort.input_rows[people.rows])].reset_index(drop=True),
        correlations=pd.DataFrame(divergences).dropna(axis=1, how="all").corr(),
        scenario=resembles,
        agreement=agreement,
        n_events=int(people.outcome.event.sum()) if people.outcome else None,
        n_common=n_common,
        in_sample=settings.in_sample,
        n_imputed=people.n_imputed,
        group_name=cohort.group_name,
        settings=settings,
        data_cautions=[*people.cautions, *_cautions(cohort, entrants, random), *measured.cautions],
        record=replace(people.record, left_out=(*people.record.left_out, *measured.left_out)),
        seed=settings.seed,
    )
