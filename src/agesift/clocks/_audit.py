"""`audit_clocks`: do clocks predict death, and do they beat equal and random weights?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from agesift._declaration import NAMES, takes
from agesift._errors import InputError, option
from agesift._level import CRITICAL_Z
from agesift._options import whole_number
from agesift._wording import counted, listing
from agesift.clocks._markers import marker_table, scenario
from agesift.clocks._methods import METHODS, OUTCOME_TRAINED, check_methods
from agesift.clocks._mortality import Divergence, Mortality, Single
from agesift.clocks._outcome_trained import FEWEST_EVENTS
from agesift.clocks._people import People, checked_settings
from agesift.clocks._result import COLUMNS, AuditResult
from agesift.clocks._scoring import FIRST_FORWARD_FOLD, Scores
from agesift.clocks._training import Settings
from agesift.clocks._tuning import Tuning
from agesift.cohort._cohort import Cohort
from agesift.cohort._design import covariate_design
from agesift.cohort._requirements import check_covariates, check_plain, working_on
from agesift.parallel._chunks import Progress
from agesift.parallel._settings import Seed
from agesift.stats._arrays import Flags, Floats, Indices

MOST_RANDOM = 10_000


@takes(Tuning)
def audit_clocks(
    cohort: Cohort,
    methods: str | Sequence[str] | None = None,
    *,
    scores: Any = None,
    in_sample: bool = False,
    n_random: int = 1000,
    impute: str | None = None,
    seed: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> AuditResult:
    """Build clocks on a cohort, and test each one's divergence from age against mortality.

    Every divergence is scaled to SD 1 and enters a Cox model with age as the time scale, delayed entry and the
    cohort's covariates. Without an outcome, only the clocks' age error and their agreement can be measured.

    Parameters
    ----------
    cohort : Cohort
        Each subject's first sample is used.
    methods : str or list of str, optional
        Those of `fit_clock`. By default all that the cohort allows, except "kdm-plain".
    scores : DataFrame or dict, optional
        Clocks from elsewhere, with an entry for each row of the input. The cohort's own scores are audited too.
    in_sample : bool, default False
        Score the people that the cross-sectional clocks learned from, as the clocks paper did.
    n_random : int, default 1000
        Draws of random weights.
    impute : {'median'}, optional
        Fills gaps. By default a sample that lacks a marker is left out.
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
    with working_on(cohort):
        check_plain(cohort, takes_related=False)
        chosen = _methods(methods, tuning, cohort.time is not None)
        settings = replace(checked_settings(cohort, tuning, seed, jobs), glmnet_penalties=in_sample)
        given = _brought(cohort, scores)
        people = People.of(cohort, impute)
        if people.outcome and (events := int(people.outcome.event.sum())) < FEWEST_EVENTS:
            raise InputError(
                f"The {len(people.age):,} samples have {counted(events, 'event') if events else 'no events'}, and an "
                f"audit needs {FEWEST_EVENTS}. Check {option('event')} and {option('event_value')}."
            )
        if len(cohort.covariates.columns):
            check_covariates(cohort)
        brought = {name: values[people.rows] for name, values in given.items()}
        built = Scores(people, list(dict.fromkeys([*chosen, "equal"])), n_random if people.outcome else 0, settings)
        built.fill(in_sample, progress)
        audit = _Audit(cohort, people, built, settings)
        results = {method: built.results[method] for method in chosen} | brought
        if all(np.isnan(values).all() for values in results.values()):
            raise InputError(f"No clock could be built. {' '.join(dict.fromkeys(built.failures.values()))}")
        return audit.result(results, in_sample, progress)


def _methods(given: str | Sequence[str] | None, tuning: Tuning, has_outcome: bool) -> list[str]:
    if given is None:
        given = [one.name for one in METHODS.values() if one.audited and (has_outcome or not one.learns_from_outcome)]
    names = NAMES.checked("methods", given)
    check_methods("methods", names, tuning, has_outcome=has_outcome)
    # Random weights have a table of their own.
    return [name for name in dict.fromkeys(names) if name != "random"]


def _brought(cohort: Cohort, scores: Any) -> dict[str, Floats]:
    if isinstance(scores, str) or (isinstance(scores, list | tuple) and all(isinstance(name, str) for name in scores)):
        raise InputError("scores takes the values themselves. To use columns of a file, read it with score=[...].")
    given = cohort.aligned(scores, "scores").rename(
        columns=lambda name: f"score_{int(name) + 1}" if name.isdecimal() else name
    )
    table = pd.concat([cohort.scores, given], axis=1)
    brought = {}
    for label, column in table.items():
        name = f"{label} (score)" if label in METHODS else str(label)
        if name in brought or not pd.api.types.is_numeric_dtype(column) or np.isinf(column).any():
            raise InputError(f"The score '{name}' must be given once, and hold finite numbers or gaps.")
        brought[name] = column.to_numpy(dtype=float, na_value=np.nan)
    return brought


@dataclass(frozen=True)
class _Arena:
    """The people that a clock has scored, and how equal and random weights do on exactly those."""

    divergence: Divergence
    mortality: Mortality | None = None
    equal: Single | None = None
    random: Floats | None = None


class _Audit:
    def __init__(self, cohort: Cohort, people: People, built: Scores, settings: Settings) -> None:
        self._cohort, self._people, self._built, self._settings = cohort, people, built, settings
        self._covariates = covariate_design(cohort)[people.rows, 1:]
        self._arenas: dict[tuple[bytes, bool], _Arena] = {}

    def _mortality(self, rows: Flags, strata: Indices) -> Mortality | None:
        outcome = self._people.outcome
        if not outcome or outcome.event[rows].sum() < FEWEST_EVENTS:
            return None
        return Mortality(self._people.age[rows], outcome[rows], self._covariates[rows], strata, self._settings.jobs)

    def _arena(self, rows: Flags, by_fold: bool) -> _Arena:
        """Each forward fold has its own clock, so it is a stratum."""
        key = rows.tobytes(), by_fold
        if key not in self._arenas:
            labels = self._people.groups + by_fold * len(self._people.group_names) * self._built.folds
            strata = np.unique(labels[rows], return_inverse=True)[1]
            mortality, equal_scores = self._mortality(rows, strata), self._built.results["equal"][rows, None]
            equal = random = None
            if mortality and not np.isnan(equal_scores).any():
                equal = mortality.single(mortality.divergence(equal_scores))
                random = mortality.many(self._built.random, np.flatnonzero(rows), equal.coefficients)[0]
            self._arenas[key] = _Arena(Divergence(self._people.age[rows], strata), mortality, equal, random)
        return self._arenas[key]

    def _entry(self, name: str, results: Floats) -> tuple[dict[str, Any], Floats]:
        """The clock's row of the table, and its divergences."""
        people, rows, divergences = self._people, ~np.isnan(results), np.full(len(results), np.nan)
        notes = list(self._built.notes[name])
        entry: dict[str, Any] = {"clock": name, "n": int(rows.sum())}
        if failure := self._built.failures.get(name):
            notes.append(f"{'Some folds have no clock' if rows.any() else 'Not built'}: {failure}")
        if rows.sum() > FEWEST_EVENTS:
            arena, age = self._arena(rows, name in OUTCOME_TRAINED), people.age[rows]
            divergence = arena.divergence(results[rows, None])
            divergences[rows] = divergence[:, 0]
            rmse = float(np.sqrt(np.mean((results[rows] - age) ** 2)))
            like_age = METHODS[name].has_age_scale if name in METHODS else rmse < min(age.mean() / 2, 3 * age.std())
            entry["rmse"] = rmse if like_age else np.nan
            if not divergence.any():
                notes.append("It is constant or a straight line of age, so it has no divergence.")
            elif arena.mortality:
                entry |= _against_mortality(arena.mortality, arena, divergence)
                notes += ["The Cox fit did not converge."] * bool(np.isnan(entry["log_hr"]))
            elif people.outcome:
                notes.append(f"Its people have under {FEWEST_EVENTS} events.")
        elif not failure:
            notes.append("It has too few values.")
        return entry | {"note": " ".join(notes)}, divergences

    def result(self, results: dict[str, Floats], in_sample: bool, progress: Progress | None) -> AuditResult:
        cohort, people, built = self._cohort, self._people, self._built
        entries, divergences = [], {}
        for done, (name, values) in enumerate(results.items(), start=1):
            entry, divergences[name] = self._entry(name, values)
            entries.append(entry)
            if progress:
                progress("Testing the clocks", done, len(results))
        weighed = ~np.isnan(built.results["equal"])
        random = self._arena(weighed, False).random if weighed.any() else None
        markers = marker_table(people, self._mortality(np.ones_like(weighed), people.groups), self._settings)
        resembles, agreement = scenario(markers, len(people.age))

        columns = {"sample": cohort.samples[people.rows], "age": people.age}
        columns |= {f"{name} (score)" if name in columns else name: values for name, values in results.items()}
        columns |= {f"{name}_divergence": values for name, values in divergences.items()}
        scores = pd.DataFrame(columns).iloc[np.argsort(cohort.input_rows[people.rows])].reset_index(drop=True)
        cautions = list(people.cautions)
        if random is not None and np.isnan(random).any():
            cautions.append(f"{counted(int(np.isnan(random).sum()), 'fit')} of random weights did not converge.")
        if brought := [name for name in results if name not in METHODS]:
            cautions.append(
                f"The audit of {listing(brought)} holds only if it was not trained on these people's outcomes."
            )
            if cohort.subjects.repeated:
                cautions.append(
                    "Everyone is followed from the first visit. A score that rests on later visits, as a pace does, "
                    "must be audited on a table of the last visits, such as the one that agesift pace writes."
                )
        return AuditResult(
            clocks=pd.DataFrame(entries).reindex(columns=COLUMNS),
            random_weights=pd.DataFrame({"log_hr": [] if random is None else random}, dtype=float),
            markers=markers,
            scores=scores,
            correlations=pd.DataFrame(divergences).dropna(axis=1, how="all").corr(),
            scenario=resembles,
            agreement=agreement,
            n_events=int(people.outcome.event.sum()) if people.outcome else None,
            n_forward=int((built.folds >= FIRST_FORWARD_FOLD).sum()),
            in_sample=in_sample,
            n_imputed=people.n_imputed,
            group_name=cohort.group_name,
            settings=self._settings,
            data_cautions=cautions,
            record=people.record,
            seed=self._settings.seed,
        )


def _against_mortality(mortality: Mortality, arena: _Arena, divergence: Floats) -> dict[str, float]:
    own = mortality.single(divergence)
    found = {
        "log_hr": own.log_hr,
        "se": own.se,
        "low": own.log_hr - CRITICAL_Z * own.se,
        "high": own.log_hr + CRITICAL_Z * own.se,
    }
    found |= {"p": float(2 * ndtr(-abs(own.log_hr / own.se))), "n_events": mortality.model.n_events}
    if np.isnan(own.log_hr):
        return found
    found["concordance"], found["concordance_gain"] = mortality.concordance_gain(divergence)
    found["p_proportional"] = mortality.model.trend_test(divergence, own.coefficients)
    if arena.random is not None and not np.isnan(arena.random).all():
        found["share_random_better"] = float(np.mean(arena.random[~np.isnan(arena.random)] > own.log_hr + 1e-9))
    if arena.equal:
        gain, reach = (
            own.log_hr - arena.equal.log_hr,
            CRITICAL_Z * float(np.linalg.norm(own.influence - arena.equal.influence)),
        )
        found |= {"vs_equal": gain, "vs_equal_low": gain - reach, "vs_equal_high": gain + reach}
    return found
