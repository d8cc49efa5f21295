"""`pace`: from repeated visits to each subject's pace of aging."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from agesift._errors import InputError, option
from agesift._level import CRITICAL_Z, LEVEL
from agesift._wording import counted
from agesift.cohort import _requirements as requirements
from agesift.cohort._cohort import Cohort
from agesift.cohort._design import covariate_design, load_pair
from agesift.cohort._record import LeftOut
from agesift.cohort._requirements import check_plain, working_on
from agesift.longitudinal._factor import PaceModel
from agesift.longitudinal._result import PaceResult
from agesift.parallel._chunks import Progress, in_threads
from agesift.parallel._settings import Seed, checked_jobs, checked_seed
from agesift.stats._adjustment import Adjustment
from agesift.stats._arrays import Floats, ratio
from agesift.stats._own_slopes import OwnSlopes

FEWEST_FOLLOWED = 30
FEWEST_MARKERS, MOST_MARKERS = 3, 300
BOOTSTRAPS = 60
# With more subjects, the model's own error is too small to be worth predicting again for.
MOST_PREDICTED_AGAIN = 3000


def pace(cohort: Cohort, *, seed: Seed = 0, jobs: int | None = None, progress: Progress | None = None) -> PaceResult:
    """Estimate how fast each subject ages, from shrunken slopes of every marker over that subject's visits.

    A pace of 1 is the cohort's average, and 1.2 means 1.2 years of average change per year. Markers are weighted by
    how much of their slope is shared with the others.

    Parameters
    ----------
    cohort : Cohort
        With subjects, at least 30 of them seen at two or more ages, and 3 to 300 markers.
    seed : int, Generator or None, default 0
        Fixes the resampling. Results depend on nothing else: not on `jobs`, nor on the order of the rows.
    jobs : int, optional
        Threads; by default, or with -1, one per core.
    progress : callable, optional
        Called with the name of the stage, the steps done and the steps in all.

    Returns
    -------
    PaceResult
        Each subject's pace with its interval, and each marker's part in it.

    Examples
    --------
    >>> import agesift
    >>> agesift.pace(agesift.simulate.PaceScenario().draw(seed=0).cohort).reliability > 0.5
    True
    """
    seed, jobs = checked_seed(seed), checked_jobs(jobs)
    with working_on(cohort):
        check_plain(cohort, takes_related=False)
        data, usable = _slopes(cohort)
        subjects, followed = cohort.subjects, np.asarray((data.spreads > 0).any(axis=1))
        mean_slopes, p_markers = _mean_change(data)
        if p_markers.min() * len(p_markers) > LEVEL:
            raise InputError("No marker is shown to change within people, so there is no average pace to compare with.")
        model = PaceModel.fit(data, subjects, np.ones(subjects.count))
        factor, reliability = model.predict(data)

        def again(rng: np.random.Generator) -> tuple[float, Floats]:
            other = PaceModel.fit(
                data,
                subjects,
                np.bincount(rng.integers(subjects.count, size=subjects.count), minlength=subjects.count).astype(float),
            )
            return other.aligned, other.sd * (
                other.predict(data)[0] if subjects.count <= MOST_PREDICTED_AGAIN else factor
            )

        resamples = []
        for resample in in_threads(again, np.random.default_rng(seed).spawn(BOOTSTRAPS), jobs):
            resamples.append(resample)
            if progress:
                progress("Resampling subjects", len(resamples), BOOTSTRAPS)

    paces = np.where(followed, 1 + model.sd * factor, np.nan)
    se = np.where(
        followed, np.sqrt(model.sd**2 * (1 - reliability) + np.var([own for _, own in resamples], axis=0)), np.nan
    )
    p_shared = float(
        stdtr(BOOTSTRAPS - 1, -ratio(model.aligned, np.std([aligned for aligned, _ in resamples], ddof=1)))
    )
    reach, last = CRITICAL_Z * se, subjects.last_samples
    table = pd.DataFrame(
        {"subject": cohort.subject_names, "pace": paces, "se": se, "low": paces - reach, "high": paces + reach}
        | {
            "reliability": np.where(followed, 1 - np.minimum(ratio(se**2, model.sd**2), 1.0), np.nan)
            * (p_shared <= LEVEL)
        }
        | {"n_visits": subjects.sizes, "first_age": cohort.age[subjects.first_samples], "last_age": cohort.age[last]}
    )
    markers = pd.DataFrame(
        {"marker": cohort.features[usable], "mean_slope": mean_slopes, "p_change": p_markers, "loading": model.loadings}
        | {"own_sd": np.sqrt(model.own), "noise_sd": np.sqrt(np.diag(model.noise))}
    )
    left_out = [
        LeftOut(
            "feature", f"followed in under {FEWEST_FOLLOWED} subjects, or constant", tuple(cohort.features[~usable])
        )
    ] * bool((~usable).any())
    left_out += [LeftOut("subject", "not measured at two ages", tuple(table["subject"][~followed]))] * bool(
        (~followed).any()
    )
    order = np.argsort(cohort.input_rows[subjects.first_samples])
    return PaceResult(
        reliability=float(table["reliability"].mean()),
        sd=model.sd,
        p_shared=p_shared,
        separates_noise=model.separates_noise,
        pace=table.iloc[order].reset_index(drop=True),
        markers=markers,
        for_audit=_for_audit(cohort, paces).iloc[order].dropna(subset="pace").reset_index(drop=True),
        age_unit=cohort.age_unit,
        record=cohort.record(int(usable.sum()), left_out),
        seed=seed,
    )


def _slopes(cohort: Cohort) -> tuple[OwnSlopes, np.ndarray]:
    """Of the markers that can be used, and which those are."""
    requirements.check_design(cohort)
    if not cohort.subjects.repeated:
        raise InputError(f"A pace needs repeated visits. Say whose sample each row is with {option('subject')}.")
    if cohort.n_features > MOST_MARKERS:
        raise InputError(
            f"A pace takes at most {MOST_MARKERS} markers, not {cohort.n_features:,}. Choose them with "
            f"{option('features')}."
        )
    values, mask = load_pair(cohort, slice(None))
    requirements.check_for_copies_of_age(cohort.chunk(slice(None)), cohort.age, cohort.features)
    regressors = covariate_design(cohort)[:, 1:]
    values = Adjustment(cohort.age, regressors).apply(values, mask) if regressors.size else values
    own = OwnSlopes.of(cohort.age, values, mask, cohort.subjects)
    moves = np.abs(own.slopes).max(axis=0) * np.ptp(cohort.age) > 1e-9 * np.abs(values).max(axis=0)
    usable = ((own.spreads > 0).sum(axis=0) >= FEWEST_FOLLOWED) & moves
    if usable.sum() < FEWEST_MARKERS:
        raise InputError(
            f"A pace needs {FEWEST_MARKERS} markers that change, each measured at two or more ages in "
            f"{FEWEST_FOLLOWED} "
            f"subjects, and there {'is' if usable.sum() == 1 else 'are'} {counted(int(usable.sum()), 'such marker')}."
        )
    return OwnSlopes(*(part[:, usable] for part in (own.slopes, own.spreads, own.residuals, own.df))), usable


def _mean_change(data: OwnSlopes) -> tuple[Floats, Floats]:
    """Each marker's mean slope, and a test of it over the subjects."""
    weights, counts = (
        data.spreads / (data.spreads + np.median(data.spreads[data.spreads > 0])),
        (data.spreads > 0).sum(axis=0),
    )
    means = (weights * data.slopes).sum(axis=0) / weights.sum(axis=0)
    se = np.linalg.norm(weights * (data.slopes - means), axis=0) / weights.sum(axis=0) * np.sqrt(counts / (counts - 1))
    return means, 2 * stdtr(counts - 1, -np.abs(means) / np.maximum(se, 1e-300))


def _for_audit(cohort: Cohort, paces: Floats) -> pd.DataFrame:
    """Each subject at the last visit, with the follow-up after it: nobody can die before being measured."""
    last = cohort.subjects.last_samples
    design = {"sample": cohort.subject_names, "age": cohort.age[last], "pace": paces}
    if cohort.time is not None and cohort.event is not None:
        design |= {"time": np.maximum(cohort.time[last], 0), "event": cohort.event[last]}
    markers = pd.DataFrame(cohort.chunk(slice(None))[last], columns=cohort.features)
    return pd.concat([pd.DataFrame(design), cohort.covariates.iloc[last].reset_index(drop=True), markers], axis=1)
