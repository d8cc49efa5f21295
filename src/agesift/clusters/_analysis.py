"""`cluster_trajectories`: smooth, cluster, and do the same to noise and to resampled subjects."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agesift import _options as options
from agesift._errors import InputError, option
from agesift._wording import counted
from agesift.clusters import _grouping as grouping
from agesift.clusters._grouping import Clustering, Grouping
from agesift.clusters._result import ClustersResult, Shapes
from agesift.clusters._strength import Strength
from agesift.cohort._cohort import Cohort
from agesift.cohort._confounding import confounding_cautions
from agesift.cohort._design import covariate_design, load_pair
from agesift.cohort._record import LeftOut
from agesift.cohort._requirements import check_not_empty, check_plain, working_on
from agesift.parallel._chunks import Progress, Runner
from agesift.parallel._settings import Seed, checked_jobs, checked_seed
from agesift.smoothing._smoother import Smoother, Smoothing, SpanError, age_grid
from agesift.stats._arrays import Floats, Indices, Mask
from agesift.stats._resampling import Resampler
from agesift.waves._analysis import change_test

MOST_CLUSTERS = 50
# Its time grows with the square of the features.
MOST_FOR_HIERARCHICAL = 100_000
MOST_BOOTSTRAPS = 1000
FUZZY_STARTS = 5
UNUSABLE = "constant, too few values, or none among the youngest or the oldest tenth"


def cluster_trajectories(
    cohort: Cohort,
    *,
    k: int = 8,
    method: str = "hierarchical",
    span: float | Sequence[float] | str = 0.6,
    n_resamples: int = 1000,
    grid: ArrayLike | str | None = None,
    degree: int = 2,
    surface: str = "interpolate",
    scale: str = "features",
    fuzzifier: float | None = None,
    n_bootstraps: int | None = None,
    seed: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> ClustersResult:
    """Smooth every feature with LOESS, cluster the curves, and test the clusters against noise.

    Smoothed noise falls into clusters with plausible shapes too. The p-values say whether there is more than that,
    not whether k is right. The cost is two passes over the values for each resample, and a clustering for each
    bootstrap.

    Parameters
    ----------
    cohort : Cohort
        With resamples, it must meet the requirements of `find_waves`.
    k : int, default 8
        The number of clusters.
    method : {'hierarchical', 'fuzzy'}, default 'hierarchical'
        Complete linkage of Euclidean distances, or c-means.
    span : float, list of float or "cv", default 0.6
        As for `loess`.
    n_resamples : int, default 1000
        Shuffles of the ages before smoothing, and as many sign flips. 0 skips the tests.
    grid : array_like or str, optional
        The ages at which the curves are read; by default about 100 round ones.
    degree : {1, 2}, default 2
        Of the local polynomial.
    surface : {'interpolate', 'direct'}, default 'interpolate'
        R's default blends fits at a few ages; "direct" fits at every age.
    scale : {'features', 'curves', 'none'}, default 'features'
        Gives SD 1 to each feature before smoothing, or to each curve after it as Mfuzz does, or only centres.
    fuzzifier : float, optional
        Above 1. By default Mfuzz's estimate.
    n_bootstraps : int, optional
        Resamples of the subjects, for stability. By default 20, or none if `n_resamples` is 0.
    seed : int, Generator or None, default 0
        Fixes the resampling. Results depend on nothing else: not on `jobs`, nor on the order of the rows.
    jobs : int, optional
        Threads; by default, or with -1, one per core.
    progress : callable, optional
        Called with the name of the stage, the steps done and the steps in all.

    Returns
    -------
    ClustersResult
        The clusters with their p-values and stability, beside those of noise.

    References
    ----------
    "LOESS and DE-SWAN can induce artifactual 'waves' of molecular aging".

    Examples
    --------
    >>> import agesift
    >>> cohort = agesift.simulate.Scenario(trajectory="wave", n_samples=300).draw(seed=0).cohort
    >>> agesift.cluster_trajectories(cohort, k=3, n_resamples=99).p_structure
    0.01
    """
    seed, jobs = checked_seed(seed), checked_jobs(jobs)
    options.check_choice("method", method, grouping.METHODS)
    options.check_choice("scale", scale, grouping.SCALES)
    options.check_resamples(n_resamples)
    n_bootstraps = 20 * bool(n_resamples) if n_bootstraps is None else n_bootstraps
    k = options.whole_number("k", k, 1, MOST_CLUSTERS)
    options.whole_number("n_bootstraps", n_bootstraps, 0, MOST_BOOTSTRAPS)
    if method != "fuzzy":
        options.refuse_unused(f"without {option('method', 'fuzzy')}", fuzzifier=fuzzifier)
    elif fuzzifier is not None:
        options.number_above("fuzzifier", fuzzifier, 1, 10)
    with working_on(cohort):
        check_not_empty(cohort)
        check_plain(cohort)
        if method == "hierarchical" and cohort.n_features > MOST_FOR_HIERARCHICAL:
            raise InputError(
                f"Hierarchical clustering takes at most {MOST_FOR_HIERARCHICAL:,} features, and there are "
                f"{cohort.n_features:,}. Use {option('method', 'fuzzy')}."
            )
        smoothing = Smoothing.checked(cohort, span, degree, surface)
        points = np.unique(age_grid(grid, cohort.age))
        runner = Runner(cohort.n_features, 4 * (cohort.n_samples + len(points)), jobs, progress)
        analysis = _Analysis(cohort, smoothing, points, Clustering(k, method, scale, fuzzifier), runner, seed)
        return analysis.result(n_resamples, n_bootstraps)


class _Analysis:
    def __init__(
        self, cohort: Cohort, smoothing: Smoothing, grid: Floats, clustering: Clustering, runner: Runner, seed: int
    ) -> None:
        self._cohort, self._smoothing, self._grid, self._clustering = cohort, smoothing, grid, clustering
        self._runner, self._seed = runner, seed

    def _group(
        self,
        runner: Runner,
        rng: np.random.Generator,
        starts: int,
        rows: Indices | slice = slice(None),
        alter: Callable[[Floats, Mask], tuple[Floats, Mask]] = lambda values, mask: (values, mask),
    ) -> Grouping | None:
        smoother = Smoother(self._cohort, self._grid, self._smoothing, rows)

        def work(features: slice) -> Floats:
            values, mask = alter(*load_pair(self._cohort, features))
            in_sds = self._clustering.scale != "none"
            return grouping.centred_curves(smoother, values[rows], mask if mask is None else mask[rows], in_sds=in_sds)

        curves = np.hstack(list(runner.map("Smoothing", work)))
        return self._clustering.group(self._grid, curves, self._cohort.age[rows], rng, starts)

    def _stability(self, labels: Indices, rngs: list[np.random.Generator]) -> tuple[Floats, Floats, int]:
        """Of each cluster and of each feature, and the number of bootstraps that could be clustered."""

        def bootstrap(rng: np.random.Generator) -> Indices | None:
            rows = self._cohort.units.bootstrapped(rng)
            try:
                other = self._group(replace(self._runner, jobs=1, progress=None), rng, 1, rows)
            except SpanError:
                return None
            return other.labels if other else None

        agreements = []
        for done, others in enumerate(self._runner.each(bootstrap, rngs), start=1):
            agreements += [] if others is None else [grouping.agreement(labels, others)]
            if self._runner.progress:
                self._runner.progress("Resampling subjects", done, len(rngs))
        clusters = pd.DataFrame([jaccard for jaccard, _ in agreements], columns=range(labels.max()), dtype=float)
        features = pd.DataFrame(np.reshape([kept for _, kept in agreements], (-1, len(labels))))
        return clusters.mean().to_numpy(), features.mean().to_numpy(), len(agreements)

    def result(self, n_resamples: int, n_bootstraps: int) -> ClustersResult:
        cohort, runner, k = self._cohort, self._runner, self._clustering.k
        means = change_test(cohort, runner.jobs, runner.progress) if n_resamples else None
        p_means, weakened = (means.p, means.weakened) if means else (np.nan, [])
        real_rng, noise_rng, *bootstrap_rngs = np.random.default_rng(self._seed).spawn(2 + n_bootstraps)
        real = self._group(runner, real_rng, FUZZY_STARTS)
        if real is None:
            raise InputError(
                f"Clustering needs {counted(k, 'curve')} that share {grouping.FEWEST_GRID_POINTS} points of the grid, "
                f"and the {counted(cohort.n_features, 'feature')} do not give them. A feature has no curve if it is "
                f"{UNUSABLE}. Lower {option('k')}, or keep to the measured ages with {option('age_range')}."
            )
        resampler = partial(Resampler, covariate_design(cohort), cohort.units, seed=self._seed)
        noise = self._group(runner, noise_rng, FUZZY_STARTS, alter=resampler("shuffle").first)

        strength = Strength(cohort, self._smoothing, real.labels, runner)
        p_shuffle = p_flips = np.nan
        p_clusters = np.full(len(real.sizes), p_means)
        if n_resamples:
            shuffled, flipped = (strength.test(resampler(move), n_resamples) for move in ("shuffle", "flip"))
            p_shuffle, p_flips = shuffled.p_all, flipped.p_all
            p_clusters = np.max([p_clusters, shuffled.p_clusters, flipped.p_clusters], axis=0)
        jaccard, kept, n_bootstraps = self._stability(real.labels, bootstrap_rngs)

        features = pd.DataFrame({"feature": cohort.features, "cluster": real.labels, "stability": kept})
        if real.memberships is not None:
            features[[f"membership_{number}" for number in range(1, k + 1)]] = real.memberships
        unused = tuple(cohort.features[real.labels == 0])
        return ClustersResult(
            p_structure=float(np.max([p_shuffle, p_flips, p_means])),
            p_shuffle=p_shuffle,
            p_flips=p_flips,
            p_means=p_means,
            clusters=pd.DataFrame(
                {"cluster": 1 + np.arange(len(real.sizes)), "size": real.sizes, "p": p_clusters}
                | {"strength": strength.of_clusters, "stability": jaccard}
            ),
            features=features,
            shapes=Shapes.of(real),
            noise_shapes=Shapes.of(noise) if noise else None,
            smoothing=self._smoothing,
            clustering=replace(self._clustering, fuzzifier=real.fuzzifier),
            n_resamples=n_resamples,
            n_bootstraps=n_bootstraps,
            confounding=weakened + confounding_cautions(cohort),
            record=cohort.record(int(real.sizes.sum()), [LeftOut("feature", UNUSABLE, unused)] * bool(unused)),
            seed=self._seed,
        )
