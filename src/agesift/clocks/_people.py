"""The rows and markers of a cohort that a clock can use, and the account of those it cannot."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from agesift import _options as options
from agesift._errors import InputError, option
from agesift._wording import counted, listing
from agesift.clocks._replicates import replicate_codes
from agesift.clocks._tables import life_table
from agesift.clocks._training import Outcome, Settings
from agesift.clocks._tuning import Tuning
from agesift.cohort import _requirements as requirements
from agesift.cohort._choices import YEARS
from agesift.cohort._cohort import Cohort
from agesift.cohort._record import LeftOut, Record
from agesift.parallel._chunks import Runner
from agesift.parallel._settings import Seed, checked_jobs, checked_seed
from agesift.stats._arrays import Flags, Floats, Indices

FEWEST_PEOPLE = 20
MOST_GROUPS = 20
# Replicates are compared on up to so many markers.
MOST_COMPARED = 500
# The Gram matrix of the shorter side must be decomposed.
MOST_ON_SHORTER_SIDE = 15_000


def checked_settings(cohort: Cohort, tuning: Tuning, seed: Seed, jobs: int | None, *, trains: bool = True) -> Settings:
    settings = Settings(
        seed=checked_seed(seed),
        jobs=checked_jobs(jobs),
        one_year=1 / YEARS[cohort.age_unit] if cohort.age_unit else None,
        tuning=tuning,
        life_table=None if tuning.life_table is None else life_table(tuning.life_table),
    )
    if trains and min(cohort.n_samples, cohort.n_features) > MOST_ON_SHORTER_SIDE:
        raise InputError(
            f"Clocks take at most {MOST_ON_SHORTER_SIDE:,} samples or at most as many markers, and there are "
            f"{cohort.n_samples:,} and {cohort.n_features:,}. Choose markers with {option('features')}."
        )
    return settings


@dataclass(frozen=True)
class People:
    """One row per subject, at the cohort's `rows`. `values` has gaps only if they are to be imputed."""

    rows: Indices
    markers: "pd.Index[str]"
    values: Floats
    age: Floats
    outcome: Outcome | None
    groups: Indices
    group_names: list[str | None]
    record: Record
    top_coded: list[str]

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        impute: str | None,
        *,
        features: Indices | slice = slice(None),
        given: pd.DataFrame | None = None,
        exact_ages: bool = True,
    ) -> "People":
        """`given` markers take the place of the cohort's features. There may be none, and their gaps are imputed."""
        options.check_choice("impute", impute, (None, "median"))
        if given is None:
            requirements.check_not_empty(cohort)
        choice = _Choice(cohort)
        outcome, top_coded = choice.with_outcomes(), choice.without_top_coding(exact_ages=exact_ages)
        if given is None:
            values, names = _loaded(cohort, features), cohort.features[features]
            if not impute:
                choice.without_gaps(values, names)
        else:
            values, names = given.to_numpy(float), given.columns
        rows = choice.rows(values)
        values = _gathered(values, rows) if given is None else values[rows]

        varies = np.fmax.reduce(values) > np.fmin.reduce(values)
        if not varies.all():
            choice.left_out.append(LeftOut("feature", "constant or empty in the samples used", tuple(names[~varies])))
            values = values[:, varies]
        if given is None:
            if not varies.any():
                raise InputError("No marker varies among the samples that can be used.")
            requirements.check_for_copies_of_age(values, cohort.age[rows], names[varies])
        labels, groups = np.unique(
            np.zeros(len(rows)) if cohort.group is None else cohort.group[rows], return_inverse=True
        )
        if len(labels) > MOST_GROUPS:
            raise InputError(f"'{cohort.group_name}' has {len(labels):,} groups, and the limit is {MOST_GROUPS}.")
        return cls(
            rows=rows,
            markers=names[varies],
            values=values,
            age=cohort.age[rows],
            outcome=outcome[rows] if outcome else None,
            groups=groups,
            group_names=[None] if cohort.group is None else list(labels),
            record=cohort.record(int(varies.sum()), choice.left_out, rows),
            top_coded=top_coded,
        )

    @cached_property
    def n_imputed(self) -> int:
        return sum(int(np.isnan(self.values[rows]).sum()) for rows in _blocks(*self.values.shape))

    @property
    def cautions(self) -> list[str]:
        imputed = f"{counted(self.n_imputed, 'missing value')} took the training median."
        return [imputed] * bool(self.n_imputed) + self.top_coded

    def with_markers(self, cohort: Cohort, features: Indices) -> "People":
        values, names = cohort.chunk(features)[self.rows], cohort.features[features]
        requirements.check_for_copies_of_age(values, self.age, names)
        return replace(self, values=values, markers=names)


def _blocks(count: int, cells_each: int) -> list[slice]:
    """Working by these spares a biobank a second copy."""
    return Runner(count, max(cells_each, 1), 1).chunks()


def _loaded(cohort: Cohort, features: Indices | slice) -> Floats:
    positions = np.arange(cohort.n_features)[features]
    values = np.empty((cohort.n_samples, len(positions)))
    for columns in _blocks(len(positions), cohort.n_samples):
        values[:, columns] = cohort.chunk(positions[columns])
    return values


def _gathered(values: Floats, rows: Indices) -> Floats:
    """In place."""
    if not np.array_equal(rows, np.arange(len(values))):
        for columns in _blocks(values.shape[1], len(values)):
            values[: len(rows), columns] = values[rows, columns]
    return values[: len(rows)]


class _Choice:
    """The first sample of each subject, less those that each method leaves out."""

    def __init__(self, cohort: Cohort) -> None:
        self._cohort, self._kept, self.left_out = cohort, np.ones(cohort.n_samples, dtype=bool), list[LeftOut]()
        self._leave_out("a later visit", ~np.isin(np.arange(cohort.n_samples), cohort.subjects.first_samples))

    def _leave_out(self, reason: str, rows: Flags) -> None:
        if (rows & self._kept).any():
            self.left_out.append(LeftOut("sample", reason, tuple(self._cohort.samples[rows & self._kept])))
        self._kept[rows] = False

    def with_outcomes(self) -> Outcome | None:
        time, event = self._cohort.time, self._cohort.event
        if time is None or event is None:
            return None
        if 2 * np.count_nonzero(np.isnan(time[event == 0])) > np.count_nonzero(event == 0):
            raise InputError(
                "Most of those without the event have no follow-up, and would be lost. Give each the time or the date "
                "at which they were last known to be without it."
            )
        self._leave_out("no outcome", np.isnan(time) | np.isnan(event))
        self._leave_out("no follow-up time", time <= 0)
        return Outcome(time, event > 0)

    def without_top_coding(self, *, exact_ages: bool) -> list[str]:
        """Returns the caution, if there is one."""
        if (found := requirements.top_coding(self._cohort)) is None:
            return []
        if exact_ages:
            return [
                f"{found.evidence} They are older than recorded, so a clock gets credit for seeing their true age. The "
                f"age range {found.exact_range} leaves them out."
            ]
        self._leave_out("a top-coded age", found.capped)
        return [f"{found.evidence} A clock would get credit for seeing their true age, so they were left out."]

    def without_gaps(self, values: Floats, names: "pd.Index[str]") -> None:
        """In any feature. `values` may be only some of them."""
        lacking = ~self._cohort.is_complete
        if 2 * lacking[self._kept].sum() > self._kept.sum():
            raise _losses(int(lacking[self._kept].sum()), np.isnan(values)[self._kept], names)
        self._leave_out("a missing marker", lacking)

    def rows(self, values: Floats) -> Indices:
        """One of each set of replicates, in an order that does not depend on that of the columns."""
        cohort, step = self._cohort, max(values.shape[1] // MOST_COMPARED, 1)
        totals = np.concatenate([np.nansum(values[rows], axis=1) for rows in _blocks(*values.shape)])
        order = np.lexsort((totals.astype(np.float32), cohort.age))
        people = replicate_codes(cohort, values[:, ::step] if values.size else cohort.scores.to_numpy(float))
        kept = order[self._kept[order]]
        later = kept[pd.Series(people[kept]).duplicated()]
        self._leave_out("named like a replicate of another", np.isin(np.arange(len(order)), later))
        if (count := self._kept.sum()) < FEWEST_PEOPLE:
            reasons = "".join(
                f" Left out {entry}." for entry in (*cohort.left_out, *self.left_out) if entry.kind == "sample"
            )
            raise InputError(f"Too few samples: {count}, and a clock needs at least {FEWEST_PEOPLE}.{reasons}")
        return order[self._kept[order]]


def _losses(lost: int, gaps: Flags, markers: "pd.Index[str]") -> InputError:
    """Over half the rows would be lost. It names the markers whose removal would keep half."""
    counts = gaps.sum(axis=0)
    best_first = np.argsort(counts, kind="stable")
    losses = np.logical_or.accumulate(gaps[:, best_first], axis=1).sum(axis=0)
    blamed = best_first[2 * losses > min(len(gaps), losses[-1] * 2 - 1)][::-1]
    return InputError(
        f"{lost:,} of {len(gaps):,} samples lack a marker, so over half would be lost. The markers responsible are "
        f"{listing((f'{markers[k]} ({counts[k] / len(gaps):.0%} missing)' for k in blamed), 12)}. Leave them out "
        f"with {option('exclude')}, or pass {option('impute')} median."
    )
