"""The rows and markers of a cohort that a clock can use, and the account of those it cannot."""

from dataclasses import dataclass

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
from agesift.cohort._choices import YEARS, age_bounds
from agesift.cohort._cohort import Cohort
from agesift.cohort._record import LeftOut, Record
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
    n_imputed: int
    record: Record
    cautions: list[str]

    @classmethod
    def of(
        cls, cohort: Cohort, impute: str | None, *, given: pd.DataFrame | None = None, exact_ages: bool = True
    ) -> "People":
        """`given` markers take the place of the cohort's features. There may be none, and their gaps are imputed."""
        options.check_choice("impute", impute, (None, "median"))
        if given is None:
            requirements.check_not_empty(cohort)
        kept, left_out = np.ones(cohort.n_samples, dtype=bool), []

        def leave_out(reason: str, rows: Flags) -> None:
            if (rows & kept).any():
                left_out.append(LeftOut("sample", reason, tuple(cohort.samples[rows & kept])))
            kept[rows] = False

        leave_out("a later visit", ~np.isin(np.arange(cohort.n_samples), cohort.subjects.first_samples))
        outcome = None
        if cohort.time is not None and cohort.event is not None:
            if 2 * np.count_nonzero(np.isnan(cohort.time[cohort.event == 0])) > np.count_nonzero(cohort.event == 0):
                raise InputError(
                    "Most of those without the event have no follow-up, and would be lost. Give each the time or the "
                    "date at which they were last known to be without it."
                )
            leave_out("no outcome", np.isnan(cohort.time) | np.isnan(cohort.event))
            leave_out("no follow-up time", cohort.time <= 0)
            outcome = Outcome(cohort.time, cohort.event > 0)
        top_coded = requirements.top_coding(cohort)
        if top_coded and not exact_ages:
            leave_out("a top-coded age", cohort.age > age_bounds(top_coded[1])[1])
        values, features = (
            (cohort.chunk(slice(None)), cohort.features) if given is None else (given.to_numpy(float), given.columns)
        )
        gaps = np.isnan(values)
        if given is None and not impute:
            _check_losses(gaps[kept], cohort.features)
            leave_out("a missing marker", np.asarray(gaps.any(axis=1)))
        # Their sums do not depend on the order of the columns, as the cohort's own order does among equal ages.
        order = np.lexsort((np.nansum(values, axis=1).astype(np.float32), cohort.age))
        alike = values[:, cohort.some_features(MOST_COMPARED)] if given is None else values[:, :MOST_COMPARED]
        people = pd.Series(replicate_codes(cohort, alike if alike.size else cohort.scores.to_numpy(float)))
        leave_out(
            "named like a replicate of another",
            people[order[kept[order]]].duplicated().reindex(people.index, fill_value=False).to_numpy(),
        )
        if kept.sum() < FEWEST_PEOPLE:
            reasons = "".join(
                f" Left out {entry}." for entry in (*cohort.left_out, *left_out) if entry.kind == "sample"
            )
            raise InputError(f"Too few samples: {kept.sum()}, and a clock needs at least {FEWEST_PEOPLE}.{reasons}")

        rows = order[kept[order]]
        values = values if np.array_equal(rows, np.arange(len(kept))) else values[rows]
        varies = np.fmax.reduce(values) > np.fmin.reduce(values)
        if not varies.all():
            left_out.append(LeftOut("feature", "constant or empty in the samples used", tuple(features[~varies])))
            values = values[:, varies]
        if given is None and not varies.any():
            raise InputError("No marker varies among the samples that can be used.")
        markers, age = features[varies], cohort.age[rows]
        if given is None:
            requirements.check_for_copies_of_age(values, age, markers)
        names, groups = np.unique(
            np.zeros(len(rows)) if cohort.group is None else cohort.group[rows], return_inverse=True
        )
        if len(names) > MOST_GROUPS:
            raise InputError(f"'{cohort.group_name}' has {len(names):,} groups, and the limit is {MOST_GROUPS}.")

        n_imputed = int(np.isnan(values).sum())
        cautions = [f"{counted(n_imputed, 'missing value')} took the training median."] * bool(n_imputed)
        if top_coded and not exact_ages:
            cautions.append(
                f"{top_coded[0]} A clock would get credit for seeing their true age, so they were left out."
            )
        elif top_coded:
            cautions.append(
                f"{top_coded[0]} They are older than recorded, so a clock gets credit for seeing their true age. "
                f"The age range {top_coded[1]} leaves them out."
            )
        return cls(
            rows=rows,
            markers=markers,
            values=values,
            age=age,
            outcome=outcome[rows] if outcome else None,
            groups=groups,
            group_names=[None] if cohort.group is None else list(names),
            n_imputed=n_imputed,
            record=cohort.record(len(markers), left_out, rows),
            cautions=cautions,
        )


def _check_losses(gaps: Flags, markers: "pd.Index[str]") -> None:
    """Refuses to lose over half the rows, and names the markers whose removal would keep half."""
    lost = int(gaps.any(axis=1).sum())
    if 2 * lost <= len(gaps):
        return
    counts = gaps.sum(axis=0)
    best_first = np.argsort(counts, kind="stable")
    losses = np.logical_or.accumulate(gaps[:, best_first], axis=1).sum(axis=0)
    blamed = best_first[2 * losses > len(gaps)][::-1]
    raise InputError(
        f"{lost:,} of {len(gaps):,} samples lack a marker, so over half would be lost. The markers responsible are "
        f"{listing((f'{markers[k]} ({counts[k] / len(gaps):.0%} missing)' for k in blamed), 12)}. Leave them out "
        f"with {option('exclude')}, or pass {option('impute')} median."
    )
