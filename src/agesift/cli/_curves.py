"""The commands `deswan` and `clusters`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import agesift
from agesift._errors import InputError
from agesift.cli._commands import analyse
from agesift.cli._options import (
    SPREAD_RUN,
    CohortFlags,
    MayStartWithMinus,
    SpreadRun,
    given,
)

Ages = Annotated[str | None, MayStartWithMinus]
Surface = Literal["interpolate", "direct"]


def deswan(
    data: Path,
    /,
    *,
    out: Path,
    centers: Ages = None,
    half_width: str | None = None,
    test: Literal["lm", "wilcoxon"] = "lm",
    thresholds: str = "0.05,0.01,0.001",
    convention: Literal["standard", "deswan"] = "standard",
    smooth: Literal["loess"] | None = None,
    span: str | None = None,
    grid: Ages = None,
    degree: int | None = None,
    surface: Surface | None = None,
    null: Literal["linear", "shuffle"] | None = None,
    resamples: int = 1000,
    exact_ages: bool = False,
    cohort: CohortFlags = None,
    run: SpreadRun = SPREAD_RUN,
) -> None:
    """The DE-SWAN curve, beside the curves that straight lines or noise would draw.

    Parameters
    ----------
    data
        The cohort's file.
    out
        The folder for the report, tables and figures.
    centers
        The windows' centres: 35:95:10 (both ends included), 40,50,60 or quantiles:9.
    half_width
        The ages on each side of a centre. Further values, as in 10,5,15, show the sensitivity.
    test
        A linear model, which adjusts for covariates, or the rank-sum test.
    thresholds
        A feature counts if its q-value is under the first. The others show the sensitivity.
    convention
        'deswan' takes the R package's windows, p-values and defaults.
    smooth
        Test points on smoothed curves, as Shen et al. did. Those p-values are only nominal.
    span
        The share of the samples in each local fit (default 0.6), or cv to choose one per feature.
    grid
        The ages at which the curves are read: 26:75:0.5
    degree
        Of the local polynomial: 1 or 2.
    surface
        As in R's loess.
    null
        By default linear for raw data and shuffle after smoothing.
    resamples
        Cohorts to draw from the null; 0 skips it.
    exact_ages
        Accept a pile-up of samples at the oldest age as real, not as top-coding.
    """
    if smooth and (null == "linear" or not resamples):
        raise InputError(
            "A smoothed curve has peaks even in pure noise, so it is only shown with ages shuffled before smoothing. "
            f"Leave out {'--null linear' if resamples else '--resamples 0'}."
        )
    analysis = partial(
        agesift.deswan,
        centers=centers,
        half_width=half_width,
        test=test,
        thresholds=thresholds,
        convention=convention,
        smooth=smooth,
        span=span,
        grid=grid,
        degree=degree,
        surface=surface,
        null=null,
        n_resamples=resamples,
        exact_ages=exact_ages,
    )
    analyse(analysis, data, out, given(cohort), run)


def clusters(
    data: Path,
    /,
    *,
    out: Path,
    k: int = 8,
    method: Literal["hierarchical", "fuzzy"] = "hierarchical",
    scale: Literal["features", "curves", "none"] = "features",
    fuzzifier: float | None = None,
    span: str = "0.6",
    grid: Ages = None,
    degree: int = 2,
    surface: Surface = "interpolate",
    resamples: int = 1000,
    bootstraps: int | None = None,
    cohort: CohortFlags = None,
    run: SpreadRun = SPREAD_RUN,
) -> None:
    """Clusters of smoothed trajectories, beside the clusters that noise gives.

    Parameters
    ----------
    data
        The cohort's file.
    out
        The folder for the report, tables and figures.
    k
        The number of clusters.
    method
        Complete linkage, or fuzzy c-means.
    scale
        Give SD 1 to each feature before smoothing, to each curve after it (as Mfuzz does), or to neither.
    fuzzifier
        Above 1; by default Mfuzz's estimate.
    span
        The share of the samples in each local fit, or cv to choose one per feature.
    grid
        The ages at which the curves are read: 26:75:0.5
    degree
        Of the local polynomial: 1 or 2.
    surface
        As in R's loess.
    resamples
        Shuffles of the ages; 0 skips the tests.
    bootstraps
        Resamples of the subjects, for stability; by default 20.
    """
    analysis = partial(
        agesift.cluster_trajectories,
        k=k,
        method=method,
        scale=scale,
        fuzzifier=fuzzifier,
        span=span,
        grid=grid,
        degree=degree,
        surface=surface,
        n_resamples=resamples,
        n_bootstraps=bootstraps,
    )
    analyse(analysis, data, out, given(cohort), run)
