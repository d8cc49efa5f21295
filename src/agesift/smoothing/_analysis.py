"""`loess`: every feature's curve and its exact standard errors."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agesift.cohort._cohort import Cohort
from agesift.cohort._design import load
from agesift.cohort._record import LeftOut
from agesift.cohort._requirements import check_not_empty, check_plain, working_on
from agesift.parallel._chunks import Progress, Runner
from agesift.parallel._settings import checked_jobs
from agesift.smoothing._result import LoessResult
from agesift.smoothing._smoother import TOO_FEW_VALUES, Smoother, Smoothing, age_grid
from agesift.stats._arrays import Flags, Floats, column_squares, row_products
from agesift.stats._subjects import Subjects

# With fewer degrees of freedom left, the curve passes through the data and the noise is unknown.
FEWEST_DF = 1e-6


def loess(
    cohort: Cohort,
    *,
    grid: ArrayLike | str | None = None,
    span: float | str | Sequence[float] = 0.75,
    degree: int = 2,
    surface: str = "interpolate",
    jobs: int | None = None,
    progress: Progress | None = None,
) -> LoessResult:
    """Smooth every feature over age as R's `loess` does, with its exact standard errors.

    A curve is a description, not a test: noise has one too. Each feature is fitted on the samples that have it, at
    average covariates, and has no value beyond their ages.

    Parameters
    ----------
    cohort : Cohort
        The features to smooth.
    grid : array_like or str, optional
        The ages to predict at. By default about 100 round ones.
    span : float, list of float or "cv", default 0.75
        The share of the samples in each local fit. Given several, or "cv" for 0.3, 0.4, 0.5 and 0.6, each feature takes
        the one with the least leave-one-out error.
    degree : {1, 2}, default 2
        Of the local polynomial.
    surface : {'interpolate', 'direct'}, default 'interpolate'
        R's default blends fits at a few ages; "direct" fits at every age.
    jobs : int, optional
        Threads; by default, or with -1, one per core.
    progress : callable, optional
        Called with the name of the stage, the steps done and the steps in all.

    Returns
    -------
    LoessResult
        Each feature's curve and standard errors on the grid.

    Examples
    --------
    >>> import agesift
    >>> cohort = agesift.simulate.Scenario(n_features=5).draw(seed=0).cohort
    >>> agesift.loess(cohort, grid=[30, 50, 70]).fit.shape
    (3, 5)
    """
    jobs = checked_jobs(jobs)
    with working_on(cohort):
        check_not_empty(cohort)
        check_plain(cohort)
        smoothing = Smoothing.checked(cohort, span, degree, surface)
        ages = age_grid(grid, cohort.age)
        fitter = _Fitter(cohort, ages, smoothing)
        runner = Runner(cohort.n_features, 4 * (cohort.n_samples + len(ages)), jobs, progress)
        fit, se = np.empty((2, len(ages), cohort.n_features))
        spans, df = np.empty((2, cohort.n_features))
        for chunk, part in zip(runner.chunks(), runner.map("Smoothing", fitter.fit), strict=True):
            fit[:, chunk], se[:, chunk], spans[chunk], df[chunk] = part

    def frame(values: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, index=pd.Index(ages, name="age"), columns=cohort.features, copy=False)

    unfitted = np.isnan(spans)
    left_out = [LeftOut("feature", TOO_FEW_VALUES, tuple(cohort.features[unfitted]))] * bool(unfitted.any())
    return LoessResult(
        fit=frame(fit),
        se=frame(se),
        span=pd.Series(spans, cohort.features, name="span"),
        df=pd.Series(df, cohort.features, name="df"),
        smoothing=smoothing,
        cohort=cohort,
        record=cohort.record(int((~unfitted).sum()), left_out),
        seed=0,
    )


class _Fitter:
    """Smooths at the samples' ages too, for the residuals."""

    def __init__(self, cohort: Cohort, grid: Floats, smoothing: Smoothing) -> None:
        self._cohort = cohort
        points, places = np.unique(np.concatenate([grid, cohort.age]), return_inverse=True)
        self._on_grid, self._on_samples = places[: len(grid)], places[len(grid) :]
        self._smoother = Smoother(cohort, points, smoothing)
        complete = np.ones(cohort.n_samples, dtype=bool)
        self._complete = {span: self._noise_gain(complete, span) for span in self._smoother.spans}

    def fit(self, features: slice) -> tuple[Floats, Floats, Floats, Floats]:
        """The curves, their standard errors, the spans and the residual degrees of freedom."""
        values = load(self._cohort, features)
        adjusted = self._smoother.adjusted(values.shifted, values.mask)
        curves, spans = self._smoother.smooth(adjusted, values.mask)
        residuals = adjusted - curves[self._on_samples]
        if values.mask is not None:
            residuals[values.mask == 0] = 0.0
        fit = curves[self._on_grid] + values.origin

        se, df = np.full(fit.shape, np.nan), np.full(len(spans), np.nan)
        complete = np.True_ if values.mask is None else values.mask.all(axis=0)
        for span, (gain, left) in self._complete.items():
            chosen = complete & (spans == span)
            np.copyto(se, gain[:, None], where=chosen)
            df[chosen] = left
        if values.mask is not None:
            known: dict[tuple[bytes, float], tuple[Floats, float]] = {}
            for j in np.flatnonzero(~complete & ~np.isnan(spans)):
                measured = values.mask[:, j] > 0
                key = measured.tobytes(), spans[j]
                se[:, j], df[j] = known[key] = known.get(key) or self._noise_gain(measured, spans[j])
        se *= np.sqrt(column_squares(residuals) / df)
        se[np.isnan(fit)] = np.nan
        if self._cohort.units.repeated:
            self._allow_for_subjects(se, residuals, values.mask, spans)
        return fit, se, spans, df

    def _operators(self, measured: Flags, span: float) -> tuple[Floats, Floats, Floats]:
        """`local`, and what blends it into the curve on the grid and into the samples' fitted values."""
        smoother = self._smoother
        blend, local, _ = smoother.smoothing.operator(self._cohort.age[measured], smoother.points, span)
        to_grid, to_samples = blend[self._on_grid], blend[self._on_samples[measured]]
        if smoother.adjustment:
            centred = smoother.adjustment.centred[measured]
            effects = smoother.adjustment.operator(measured.astype(float))[:, measured]
            local = np.vstack([local - (local @ centred) @ effects, effects])
            to_grid = np.hstack([to_grid, np.zeros((len(to_grid), len(effects)))])
            to_samples = np.hstack([to_samples, centred])
        return local, to_grid, to_samples

    def _noise_gain(self, measured: Flags, span: float) -> tuple[Floats, float]:
        """The curve's SD on the grid for noise of SD 1, and the residuals' expected sum of squares."""
        local, to_grid, to_samples = self._operators(measured, span)
        gram = local @ local.T
        df = measured.sum() + np.vdot(to_samples, to_samples @ gram - 2 * local.T)
        return np.sqrt(np.maximum(row_products(to_grid @ gram, to_grid), 0)), float(df) if df > FEWEST_DF else np.nan

    def _allow_for_subjects(self, se: Floats, residuals: Floats, mask: Floats | None, spans: Floats) -> None:
        """Raises the errors to the sandwich estimate over subjects, where that is larger."""
        everyone, previous = np.ones(len(residuals), dtype=bool), None
        for j in np.flatnonzero(~np.isnan(spans)):
            measured = everyone if mask is None else mask[:, j] > 0
            if previous != (previous := (measured.tobytes(), spans[j])):
                local, to_grid, _ = self._operators(measured, spans[j])
                subjects = Subjects(pd.factorize(self._cohort.units.codes[measured])[0])
            influence = subjects.totals(local.T * residuals[measured, j, None])
            variance = row_products(to_grid @ (influence.T @ influence), to_grid)
            se[:, j] = np.maximum(se[:, j], np.sqrt(np.maximum(variance, 0)))
