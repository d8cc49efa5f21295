"""What a cohort must satisfy before a verdict on it can be trusted."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc, chdtri

from agesift._errors import InputError, about_file, option
from agesift._wording import counted, listing
from agesift.cohort._cohort import Cohort
from agesift.cohort._design import covariate_design, regressors
from agesift.cohort._independence import is_subject_like
from agesift.cohort._labels import is_categorical
from agesift.cohort._roles import NAMED_LIKE_AGE, nuisance_of
from agesift.parallel._chunks import tuned_for_chunks
from agesift.stats._arrays import Flags, Floats, Indices, ratio
from agesift.stats._linear import Projector, orthonormal
from agesift.stats._subjects import Subjects

FEWEST_SUBJECTS = 12
FEWEST_AGES = 3
# `find_waves` takes less: three samples at each of two ages, or two cages.
FEWEST_SAMPLES, FEWEST_UNITS = 6, 4
# Samples needed beyond one for the intercept and one for each covariate column.
FEWEST_SPARE_SAMPLES = 10
MOST_COVARIATE_COLUMNS = 500
# With gaps, memory grows with the samples times the square of the covariate columns.
MOST_CELLS_WITH_GAPS = 10**8
# It also grows with the square of one subject's samples.
MOST_VISITS = 200
# With fewer distinct ages than this, a large oldest group is a matter of design.
FEWEST_AGES_FOR_TOP_CODING = 13
# Columns that explain more than this share of the variance of age leave nothing of it to study.
DETERMINED = 0.99
# The share of variance that a fit leaves of a feature computed from age, and of a rough record of age.
EXACT_MISFIT, CLOSE_MISFIT = 1e-4, 0.01
# The stiffest spline passes through the means at so many ages.
AGES_FITTED_EXACTLY = 4
# The chance that any feature with more noise than that passes for such a record.
LUCKY_FIT = 0.01
# Ages in years that come in this many steps of such a size are classes. The last may be open if it is this old.
CLASS_WIDTHS, FEWEST_CLASSES, YOUNGEST_OPEN_CLASS = (2.5, 10), 5, 60


class ConfoundedError(InputError):
    """The covariates leave nothing of age to study."""


def check_is_cohort(given: object) -> None:
    if not isinstance(given, Cohort):
        raise InputError(
            f"This takes a Cohort, not {type(given).__name__}. Make one from a file or a DataFrame with agesift.read, "
            "or from arrays with agesift.Cohort."
        )


@contextmanager
def working_on(cohort: Cohort) -> Iterator[None]:
    """The frame of every analysis: errors name the cohort's file, and BLAS leaves the threads to the chunks."""
    check_is_cohort(cohort)
    with about_file(cohort.source.file), tuned_for_chunks():
        yield


def _left_out(cohort: Cohort, kind: str) -> str:
    return "".join(f" Left out {entry}." for entry in cohort.left_out if entry.kind == kind)


def check_not_empty(cohort: Cohort) -> None:
    """The least that any curve over age needs, with or without a verdict."""
    if cohort.n_features == 0:
        raise InputError(
            f"No column is left as a feature. Name the features with {option('features')}.{_left_out(cohort, 'column')}"
        )
    if len(np.unique(cohort.age)) < 2:
        raise InputError(
            f"Too few samples or distinct ages: '{cohort.age_name}' does not vary over the "
            f"{counted(cohort.n_samples, 'sample')}.{_left_out(cohort, 'sample')}"
        )


def check_no_survey(cohort: Cohort) -> None:
    for keyword in cohort.sampling.names if cohort.sampling else ():
        raise InputError(
            "This analysis cannot allow for a survey's design; only those of waves, and the clocks' effects and audit "
            f"can. Leave out {option(keyword)}; for a converted file, pass {option(keyword, '')}."
        )


def check_plain(cohort: Cohort, *, takes_related: bool = True, takes_survey: bool = False) -> None:
    """For the analyses that have no way to honour these options."""
    if not takes_survey:
        check_no_survey(cohort)
    if cohort.age_scale == "log":
        raise InputError(
            f"Only the analysis of waves fits on the logarithm of age. Pass {option('age_scale', 'linear')}, and give "
            "a column of logged ages if you want them here."
        )
    if cohort.related_name and not takes_related:
        raise InputError(
            f"This analysis cannot allow for related samples ('{cohort.related_name}'). Keep one subject from each "
            f"unit, and leave out {option('related')}; for a converted file, pass {option('related', '')}."
        )
    if not (takes_related or cohort.declared_independent or cohort.units.repeated):
        for name, column in cohort.annotations.items():
            ids = column.dropna()
            if nuisance_of(str(name)) == "related" and is_subject_like(ids, pd.Series(cohort.age)[ids.index]):
                raise InputError(
                    f"The rows that share a '{name}' are of one age, and not independent. Name them as one with "
                    f"{option('subject', name)}, or pass {option('subject', 'none')} if they are independent."
                )


def has_one_unit_per_age(age: Floats, units: Subjects) -> bool:
    """In a design with a few fixed ages."""
    return units.count == len(np.unique(age)) == len(set(zip(age, units.codes, strict=True))) <= FEWEST_SUBJECTS


def check_small_design(cohort: Cohort) -> None:
    """The least that `find_waves` needs."""
    check_not_empty(cohort)
    if cohort.n_samples < FEWEST_SAMPLES:
        raise InputError(
            f"Too few samples: {cohort.n_samples}, and a verdict needs at least {FEWEST_SAMPLES}."
            + _left_out(cohort, "sample")
        )
    if cohort.units.count < cohort.subjects.count and has_one_unit_per_age(cohort.age, cohort.units):
        raise ConfoundedError(
            f"There is only one '{cohort.related_name or 'sampling unit'}' for each age, so its effect cannot be told "
            "from aging. A verdict needs at least two for each age."
        )
    if cohort.units.count < FEWEST_UNITS:
        have = counted(cohort.units.count, "unit" if cohort.related_name or cohort.sampling else "subject")
        raise InputError(f"Too few samples: they come from {have}, and a verdict needs at least {FEWEST_UNITS}.")
    _check_both_ages_replicated(cohort)
    _check_visits(cohort)
    check_covariates(cohort, spare=FEWEST_UNITS - 1)


def _check_both_ages_replicated(cohort: Cohort) -> None:
    ages = np.unique(cohort.age)
    if len(ages) != 2:
        return
    for age in ages:
        if len(np.unique(cohort.units.codes[cohort.age == age])) == 1:
            what = f"'{cohort.related_name}'" if cohort.related_name else "subject"
            raise InputError(
                f"Too few samples: there are two ages, and only one {what} at {age:g}, whose own ways cannot be told "
                f"from aging. A verdict needs at least two at each.{_left_out(cohort, 'sample')}"
            )


def _check_visits(cohort: Cohort) -> None:
    if cohort.subjects.sizes.max() > MOST_VISITS:
        raise InputError(
            f"One subject has {cohort.subjects.sizes.max():,} samples, and the limit is {MOST_VISITS}. Check "
            f"{option('subject')}, or average the samples of each visit."
        )


def check_design(cohort: Cohort) -> None:
    """What the analyses that resample need."""
    check_not_empty(cohort)
    if cohort.subjects.count < FEWEST_SUBJECTS:
        have = counted(cohort.subjects.count, "subject" if cohort.subjects.repeated else "sample")
        raise InputError(
            f"Too few samples: {have}, and this analysis needs at least {FEWEST_SUBJECTS}.{_left_out(cohort, 'sample')}"
        )
    _check_visits(cohort)
    distinct = np.unique(cohort.age)
    if len(distinct) < FEWEST_AGES:
        raise InputError(
            f"Too few distinct ages: '{cohort.age_name}' takes only {listing(f'{age:g}' for age in distinct)}. "
            f"Telling a curve from a straight line needs at least {FEWEST_AGES} ages."
        )
    check_covariates(cohort)


def check_covariates(cohort: Cohort, spare: int = FEWEST_SPARE_SAMPLES) -> None:
    widths = {
        str(name): column.nunique() - 1 if is_categorical(column) else 1 for name, column in cohort.covariates.items()
    }
    room = min(cohort.n_samples - 1 - spare, MOST_COVARIATE_COLUMNS)
    if cohort.has_gaps:
        room = min(room, math.isqrt(MOST_CELLS_WITH_GAPS // cohort.n_samples))
    if sum(widths.values()) > room:
        raise InputError(
            f"The covariates ({listing(widths)}) take {sum(widths.values())} columns, one per number or further "
            f"category, and {cohort.n_samples:,} samples allow at most {room}. Drop a covariate or merge "
            f"categories, starting with '{max(widths, key=lambda name: widths[name])}'."
        )
    intercept = np.ones((cohort.n_samples, 1))
    designs = {f"'{name}'": np.hstack([intercept, regressors(column)]) for name, column in cohort.covariates.items()}
    designs[f"{listing(designs)}, together,"] = covariate_design(cohort)
    for name, design in designs.items():
        if share_explained(cohort.age, design) > DETERMINED:
            raise ConfoundedError(
                f"The covariate {name} determines age almost exactly, so its effect cannot be told from "
                f"aging. If each age has several cages or batches, name their column with {option('related')} instead."
            )


def share_explained(values: Floats, design: Floats) -> float:
    centred = values - values.mean()
    return float(np.sum((orthonormal(design).T @ centred) ** 2) / np.sum(centred**2))


@dataclass(frozen=True)
class TopCoding:
    """The `evidence` as a sentence, the samples that are `capped`, and the age range that leaves them out."""

    evidence: str
    capped: Flags
    exact_range: str


def top_coding(cohort: Cohort) -> TopCoding | None:
    """If people past some age seem to be recorded as that age."""
    ages, counts = np.unique(cohort.age[cohort.subjects.first_samples], return_counts=True)
    if len(ages) < FEWEST_AGES_FOR_TOP_CODING:
        return None
    usual_step = max(1.5 * np.median(np.diff(ages)), (ages[-1] - ages[0]) / 8)
    oldest = np.flatnonzero((counts >= 4) & (np.arange(len(ages)) >= 0.75 * len(ages)))
    piles = [k for k in oldest.tolist() if ages[k] - ages[k - 1] <= usual_step and _is_pile(counts, k)]
    if not piles:
        return None
    found, below = " and ".join(f"{counts[k]:,} at {ages[k]:g}" for k in piles), piles[0] - 1
    sentence = (
        f"The ages in '{cohort.age_name}' look top-coded: samples pile up, {found}, against {counts[below]:,} at "
        f"{ages[below]:g}."
    )
    return TopCoding(sentence, cohort.age > ages[below], f"{ages[0]:.15g}:{ages[below]:.15g}")


def has_age_classes(cohort: Cohort) -> bool:
    """Whether the ages are people's, in even classes such as those of five years. The two at the ends may differ."""
    steps = np.diff(np.unique(cohort.age))
    if cohort.age_unit != "years" or len(steps) < FEWEST_CLASSES - 1 or cohort.age[-1] < YOUNGEST_OPEN_CLASS:
        return False
    even = np.allclose(steps[1:-1], steps[1]) and steps[-1] <= 2 * steps[1]
    return bool(even and CLASS_WIDTHS[0] <= steps[1] <= CLASS_WIDTHS[1])


def check_top_coding(cohort: Cohort) -> None:
    """Ages in classes pass, since a rival tries them without the oldest."""
    if not has_age_classes(cohort) and (found := top_coding(cohort)):
        raise InputError(
            f"{found.evidence} Older people recorded at one age fake nonlinearity. Leave them out with "
            f"{option('age_range', found.exact_range)}, or pass {option('exact_ages', True)} if these are their true "
            "ages."
        )


def _is_pile(counts: Indices, k: int) -> bool:
    younger, older = counts[:k], counts[k + 1 : k + 6]
    usual = younger[-3:].mean()
    # Surveys merged into one file may each have had their own limit, past which their people are missing.
    at_limit = not len(older) or (np.median(older) < 0.6 * usual and counts[k] >= younger.max())
    if not at_limit or counts[k] < max(2 * usual, counts.sum() / 200):
        return False
    # Is this age's share of the repeats beyond chance? Few neighbours suit a falling density, many a sparse one.
    repeats = [younger[-width:] - 1 for width in (3, 10, 30)]
    chances = [bdtrc(counts[k] - 2, counts[k] - 1 + near.sum(), 1 / (len(near) + 1)) for near in repeats]
    return bool(min(chances) < 5e-5)


def check_age_copies(misfits: pd.DataFrame, age: Floats) -> None:
    """From the share of each feature's variance that a line of age leaves, on `df`, and that a spline leaves."""
    line, curve = misfits["line_misfit"].to_numpy(), misfits["curve_misfit"].to_numpy()
    # At a few ages, any gene that changes much fits closely, and what is computed from age fits exactly.
    n_ages = len(np.unique(age))
    limit = EXACT_MISFIT if n_ages > AGES_FITTED_EXACTLY else 0.0
    # A spline also fits a gene that is seen only in the one oldest animal; a line does not.
    is_copy = (_stands_alone(curve, limit) & (line < 0.25)) | _stands_alone(line, limit)
    # Between two ages, any such gene lies on a line.
    if n_ages >= FEWEST_AGES:
        close = np.flatnonzero(_stands_alone(line, CLOSE_MISFIT))
        # In a few animals, the best of many genes fits far better than it truly does.
        df = misfits["df"].to_numpy()[close]
        luck = df / chdtri(df, 1 - LUCKY_FIT / max(len(line), 1))
        is_copy[close] |= line[close] * luck < CLOSE_MISFIT
    for k in np.flatnonzero(line < 0.1).tolist():
        is_copy[k] |= NAMED_LIKE_AGE.search(misfits.index[k]) is not None
    if is_copy.any():
        copies = misfits.index[is_copy]
        raise InputError(
            f"The feature {listing(map(repr, copies))} is nearly age itself, or computed from it, and would "
            f"swamp the molecules. Leave it out with {option('exclude', list(copies[:5]))}."
        )


def check_for_copies_of_age(values: Floats, age: Floats, markers: "pd.Index[str]") -> None:
    """On a few hundred rows across the ages, which is plenty to tell a copy."""
    rows = slice(None, None, max(len(age) // 500, 1))
    measured = ~np.isnan(values[rows])
    shifted, mask = np.where(measured, values[rows] - np.fmin.reduce(values[rows]), 0.0), measured.astype(float)
    design = np.column_stack([np.ones(len(mask)), age[rows] - age.mean()])
    flat, line = (Projector(orthonormal(design[:, :width])).fit(shifted, mask) for width in (1, 2))
    misfit = np.where((flat.rss > 0) & (line.df >= FEWEST_SUBJECTS), ratio(line.rss, flat.rss), 1.0)
    check_age_copies(pd.DataFrame({"line_misfit": misfit, "curve_misfit": 1.0, "df": line.df}, index=markers), age)


def _stands_alone(misfit: Floats, limit: float) -> Flags:
    """Strong markers come with others nearly as strong; a copy of age fits ten times better than the rest."""
    runner_up = np.sort(misfit)[min(5, len(misfit) - 1)] if len(misfit) > 1 else limit
    alone: Flags = misfit < max(min(limit, runner_up / 10), 1e-10)
    return alone
