"""Each clock against mortality and against the baselines, on exactly the people that it scored."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from agesift._level import LEVEL
from agesift.clocks._baselines import Baselines
from agesift.clocks._mortality import Divergence, Mortality, Single
from agesift.clocks._outcome_trained import FEWEST_EVENTS
from agesift.clocks._people import People
from agesift.clocks._scoring import Built
from agesift.cohort._choices import YEARS
from agesift.cohort._cohort import Cohort
from agesift.cohort._design import covariate_design
from agesift.stats._arrays import Flags, Floats


@dataclass(frozen=True)
class Entrant:
    """`takes_age` is None for a score, whose making is unknown. `years` is its unit in years, or NaN."""

    name: str
    kind: str
    built: Built
    is_an_age: bool
    takes_age: bool | None
    years: float = np.nan
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Arena:
    """The people that a clock has scored, and how equal and random weights do on them."""

    divergence: Divergence
    mortality: Mortality | None = None
    equal: Single | None = None
    random: Floats | None = None


class Comparison:
    def __init__(self, cohort: Cohort, people: People, baselines: Baselines, jobs: int) -> None:
        self._people, self._baselines, self._jobs = people, baselines, jobs
        self._covariates = covariate_design(cohort)[people.rows, 1:]
        self._sampling = cohort.sampling and cohort.sampling[people.rows]
        self._weights = self._sampling.weights if self._sampling else np.ones(len(people.age))
        self._arenas: dict[bytes, _Arena] = {}

    def mortality(self, rows: Flags) -> Mortality | None:
        people = self._people
        if not people.outcome or people.outcome.event[rows].sum() < FEWEST_EVENTS:
            return None
        strata, sampling = (
            np.unique(people.groups[rows], return_inverse=True)[1],
            self._sampling and self._sampling[rows],
        )
        return Mortality(people.age[rows], people.outcome[rows], self._covariates[rows], strata, self._jobs, sampling)

    def arena(self, rows: Flags) -> _Arena:
        if (key := rows.tobytes()) not in self._arenas:
            people, mortality, naive = self._people, self.mortality(rows), self._baselines.equal[rows, None]
            equal = random = None
            if mortality and not np.isnan(naive).any():
                equal = mortality.single(mortality.divergence(naive))
                draws = self._baselines.random
                random = mortality.many(lambda some: draws[rows, some], draws.shape[1], equal.coefficients)[0]
            weights = self._weights[rows] if self._sampling else None
            self._arenas[key] = _Arena(
                Divergence(people.age[rows], people.groups[rows], weights), mortality, equal, random
            )
        return self._arenas[key]

    def _rmse(self, entrant: Entrant, rows: Flags) -> float:
        errors = (entrant.built.results - self._people.age)[rows]
        return float(np.sqrt(np.average(errors**2, weights=self._weights[rows]))) if entrant.is_an_age else np.nan

    def entry(self, entrant: Entrant) -> tuple[dict[str, Any], Floats]:
        """The clock's row of the table, and its divergences."""
        results, notes = entrant.built.results, list(entrant.notes)
        rows, divergences = ~np.isnan(results), np.full(len(results), np.nan)
        entry: dict[str, Any] = {"clock": entrant.name, "kind": entrant.kind, "takes_age": entrant.takes_age}
        entry |= {"n": int(rows.sum()), "n_splits": entrant.built.n_splits}
        if rows.sum() > FEWEST_EVENTS:
            arena = self.arena(rows)
            divergence, (sd,) = arena.divergence.with_sds(results[rows, None])
            divergences[rows] = divergence[:, 0]
            entry |= {"rmse": self._rmse(entrant, rows), "sd": sd}
            if not divergence.any():
                notes.append("It is constant or a straight line of age, so it has no divergence.")
            elif arena.mortality:
                entry |= _against_mortality(arena.mortality, arena, divergence, entrant.built.inflation)
                for name, ending in (("log_hr", ""), ("low", "_low"), ("high", "_high")):
                    with np.errstate(over="ignore"):
                        entry[f"hr_per_year{ending}"] = np.exp(entry[name] / (sd * entrant.years))
                notes += ["The Cox fit did not converge."] * bool(np.isnan(entry["log_hr"]))
            elif self._people.outcome:
                notes.append(f"Its people have under {FEWEST_EVENTS} events.")
        elif not notes:
            notes.append("It has too few values.")
        return entry | {"note": " ".join(notes)}, divergences

    def on_common_people(self, entrants: Sequence[Entrant], table: pd.DataFrame) -> tuple[pd.DataFrame, int]:
        """What clocks are ranked by, and on how many people. One that scored under half of them takes no part."""
        scored = np.array([~np.isnan(entrant.built.results) for entrant in entrants])
        taking_part = 2 * scored.sum(axis=1) >= scored.sum(axis=1).max()
        rows, found = np.asarray(scored[taking_part].all(axis=0)), np.full((len(entrants), 2), np.nan)
        mortality = self.mortality(rows) if (scored[taking_part] != rows).any() else None
        for k in np.flatnonzero(taking_part).tolist() if rows.sum() > FEWEST_EVENTS else ():
            log_hr = table["log_hr"].iloc[k] if (scored[k] == rows).all() else np.nan
            if mortality:
                log_hr = mortality.model.fit(mortality.divergence(entrants[k].built.results[rows, None])).log_hr[0]
            found[k] = log_hr, self._rmse(entrants[k], rows)
        return table.assign(log_hr_common=found[:, 0], rmse_common=found[:, 1]), int(rows.sum())


def years_in(unit: str | None) -> float:
    return np.nan if not unit or unit == "years per year" else YEARS.get(unit.split()[0], np.nan)


def _against_mortality(mortality: Mortality, arena: _Arena, divergence: Floats, inflation: float) -> dict[str, float]:
    own = mortality.single(divergence)
    se, df = own.se * np.sqrt(1 + inflation), mortality.df(own.influence)
    critical = float(stdtrit(df, 1 - LEVEL / 2))
    found = {"log_hr": own.log_hr, "se": se, "low": own.log_hr - critical * se, "high": own.log_hr + critical * se}
    found |= {"p": float(2 * stdtr(df, -abs(own.log_hr / se))), "n_events": mortality.model.n_events}
    if np.isnan(own.log_hr):
        return found
    found["concordance"], found["concordance_gain"] = mortality.concordance_gain(divergence)
    if not mortality.sampling:
        found["p_proportional"] = mortality.model.trend_test(divergence, own.coefficients)
    if arena.random is not None and not np.isnan(arena.random).all():
        found["share_random_better"] = float(np.mean(arena.random[~np.isnan(arena.random)] > own.log_hr + 1e-9))
    if arena.equal:
        gain = own.log_hr - arena.equal.log_hr
        error = float(np.sqrt(mortality.error(own.influence - arena.equal.influence) ** 2 + inflation * own.se**2))
        found |= {"vs_equal": gain, "vs_equal_low": gain - critical * error, "vs_equal_high": gain + critical * error}
        found["p_vs_equal"] = float(2 * stdtr(df, -abs(gain / error))) if error > 1e-9 else np.nan
    return found
