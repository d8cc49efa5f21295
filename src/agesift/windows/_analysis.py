"""`deswan`: the count curve, and the curves that its null would have drawn."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agesift import _options as options
from agesift._errors import InputError, option
from agesift._level import LEVEL
from agesift._wording import listing
from agesift.cohort import _requirements as requirements
from agesift.cohort._cohort import Cohort
from agesift.cohort._confounding import confounding_cautions
from agesift.cohort._design import covariate_design, load_pair
from agesift.cohort._record import LeftOut
from agesift.cohort._requirements import working_on
from agesift.parallel._chunks import Progress, Runner
from agesift.parallel._settings import Seed, checked_jobs, checked_seed
from agesift.smoothing._smoother import Smoother, Smoothing, age_grid
from agesift.stats._arrays import Floats
from agesift.stats._fdr import count_discoveries
from agesift.stats._resampling import Move, NullCurves, Resampler
from agesift.waves._analysis import change_test
from agesift.windows import _plan as planning
from agesift.windows import _tables as tables
from agesift.windows._flips import FEWEST_FEATURES
from agesift.windows._least_squares import FEWEST_IN_A_HALF
from agesift.windows._plan import Plan
from agesift.windows._result import DeswanResult
from agesift.windows._scan import Scanner

DEFAULT_SPAN = 0.6
# Rows of the tables of tests, at about 100 bytes each.
MOST_TESTS = 50_000_000
# On the scale of the counts' roots: a window that is nearly always empty must not turn one discovery into a finding.
LEAST_SD = 0.25
ENVELOPE = ("null_mean", "null_low", "null_high")


def deswan(
    cohort: Cohort,
    centers: ArrayLike | str | None = None,
    half_width: float | Sequence[float] | str | None = None,
    *,
    test: str = "lm",
    smooth: str | None = None,
    span: float | Sequence[float] | str | None = None,
    grid: ArrayLike | str | None = None,
    convention: str = "standard",
    null: str | None = None,
    n_resamples: int = 1000,
    thresholds: float | Sequence[float] | str = (0.05, 0.01, 0.001),
    degree: int | None = None,
    surface: str | None = None,
    exact_ages: bool = False,
    seed: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> DeswanResult:
    """Count the features that differ between the halves of each window of age, and test the curve of counts.

    The count follows statistical power as well as change, so its peaks are not waves. `p_curve` says whether the
    null could have drawn the curve; `find_waves` says whether change crests. The cost is a pass over the values
    for each resample.

    Parameters
    ----------
    cohort : Cohort
        With a null, it must meet the requirements of `find_waves`.
    centers : array_like or str, optional
        Ages, "FIRST:LAST:STEP", or "quantiles:N". By default round ages a half-width from the ends.
    half_width : float or list of float, optional
        By default about a sixth of the age range. Further ones go into `sensitivity`.
    test : {'lm', 'wilcoxon'}, default 'lm'
        Only the linear model adjusts for covariates.
    smooth : {'loess'}, optional
        Tests points on each feature's curve, as Shen et al. did. Those p-values are only nominal.
    span : float, list of float or "cv", optional
        As for `loess`; by default 0.6.
    grid : array_like or str, optional
        The ages at which the curves are read; by default 20 to a half-width.
    convention : {'standard', 'deswan'}, default 'standard'
        "deswan" takes the R package's windows, p-values and defaults.
    null : {'linear', 'shuffle'}, optional
        The first keeps each feature's straight line, and the second nothing of age. By default the first for raw data
        and the second after smoothing.
    n_resamples : int, default 1000
        0 skips the null.
    thresholds : float or list of float, default (0.05, 0.01, 0.001)
        A feature counts if its q-value is under the first. All go into `sensitivity`.
    degree : {1, 2}, optional
        As for `loess`.
    surface : {'interpolate', 'direct'}, optional
        As for `loess`.
    exact_ages : bool, default False
        Accept a pile-up of samples at the oldest age as real, and not as top-coding.
    seed : int, Generator or None, default 0
        Fixes the resampling. Results depend on nothing else: not on `jobs`, nor on the order of the rows.
    jobs : int, optional
        Threads; by default, or with -1, one per core.
    progress : callable, optional
        Called with the name of the stage, the steps done and the steps in all.

    Returns
    -------
    DeswanResult
        The curve of counts beside its null, and every window's tests.

    References
    ----------
    "LOESS and DE-SWAN can induce artifactual 'waves' of molecular aging".

    Examples
    --------
    >>> import agesift
    >>> cohort = agesift.simulate.Scenario(trajectory="wave", n_samples=300).draw(seed=0).cohort
    >>> agesift.deswan(cohort, centers="30:70:5", half_width=10, n_resamples=99).p_curve
    0.01
    """
    seed, jobs = checked_seed(seed), checked_jobs(jobs)
    null = null or ("shuffle" if smooth else "linear")
    options.check_choice("test", test, planning.TESTS)
    options.check_choice("smooth", smooth, (None, "loess"))
    options.check_choice("convention", convention, planning.CONVENTIONS)
    options.check_choice("null", null, planning.NULLS)
    options.check_resamples(n_resamples)
    if not smooth:
        options.refuse_unused(
            f"without {option('smooth', 'loess')}", span=span, grid=grid, degree=degree, surface=surface
        )
    with working_on(cohort):
        requirements.check_not_empty(cohort)
        requirements.check_plain(cohort)
        if test == "wilcoxon" and len(cohort.covariates.columns):
            raise InputError(
                f"The Wilcoxon test cannot adjust for covariates ({listing(cohort.covariates)}). Use "
                f"{option('test', 'lm')}, or leave the covariates out."
            )
        if len(cohort.covariates.columns):
            requirements.check_covariates(cohort)
        smoothing = None
        if smooth:
            span, degree = DEFAULT_SPAN if span is None else span, 2 if degree is None else degree
            smoothing = Smoothing.checked(cohort, span, degree, surface or "interpolate")
        widths = planning.half_widths(half_width, cohort.age, convention)
        step = widths[0] / planning.GRID_STEPS_IN_HALF_WIDTH
        plan = Plan(
            centers=planning.centers(centers, cohort.age, widths[0], convention),
            half_widths=widths,
            thresholds=planning.thresholds(thresholds),
            test=test,
            convention=convention,
            smoothing=smoothing,
            grid=np.unique(age_grid(grid, cohort.age, step)) if smooth else None,
            null=null,
            n_resamples=n_resamples,
        )
        analysis = _Analysis(cohort, plan, seed, jobs, progress)
        if n_resamples and null == "linear" and not exact_ages:
            requirements.check_top_coding(cohort)
        return analysis.result(exact_ages=exact_ages)


class _Analysis:
    def __init__(self, cohort: Cohort, plan: Plan, seed: int, jobs: int, progress: Progress | None) -> None:
        self._cohort, self._plan, self._seed = cohort, plan, seed
        rows = cohort.n_features * len(plan.centers) * (covariate_design(cohort).shape[1] if not plan.smoothing else 1)
        if rows > MOST_TESTS:
            raise InputError(
                f"The tests of every feature and covariate in every window would fill {rows:,} rows, and the limit "
                f"is {MOST_TESTS:,}. Use fewer centers or features."
            )
        self._smoother = None
        if plan.smoothing and plan.grid is not None:
            inside = (cohort.age[0] <= plan.grid) & (plan.grid <= cohort.age[-1])
            self._smoother = Smoother(cohort, plan.grid[inside], plan.smoothing)
        self._scanner = Scanner(cohort, plan, plan.half_widths[0], self._smoother)
        self._runner = Runner(cohort.n_features, self._scanner.cells_per_feature, jobs, progress)

    def _scan(self, scanner: Scanner, *, in_full: bool = False) -> dict[str, Floats]:
        def work(features: slice) -> dict[str, Floats]:
            return scanner.tests(*load_pair(self._cohort, features), in_full=in_full)

        parts = list(self._runner.map("Testing windows", work))
        found = {name: np.concatenate([part.pop(name) for part in parts], axis=-1) for name in list(parts[0])}
        return found | {"q": tables.q_values(found["p"])}

    def result(self, *, exact_ages: bool) -> DeswanResult:
        cohort, plan = self._cohort, self._plan
        found = self._scan(self._scanner, in_full=True)
        tested = ~np.isnan(found["p"])
        if not tested.any():
            raise InputError(
                f"No window can be tested. Each half needs {FEWEST_IN_A_HALF} samples, with values that vary and "
                f"covariates that do not tell the halves apart. The ages run from {cohort.age[0]:g} to "
                f"{cohort.age[-1]:g}, the centers from {plan.centers[0]:g} to {plan.centers[-1]:g}, and the "
                f"half-width is {plan.half_widths[0]:g}."
            )
        samples = plan.windows(cohort.age, plan.half_widths[0])
        curve = {"center": plan.centers, "n_younger": samples.n_lower, "n_older": samples.n_upper}
        curve |= {"n_tested": tested.sum(axis=1)} | tables.counts(found, "q", plan.thresholds[0])
        envelope: dict[str, Floats] = dict.fromkeys(ENVELOPE, np.full(len(plan.centers), np.nan))
        p_envelope, p_means, weakened = np.nan, np.nan, []
        if plan.n_resamples:
            # The same null, by a test that assumes less of the noise and faces the rivals.
            linear, runner = plan.null == "linear", self._runner
            means = change_test(cohort, runner.jobs, runner.progress, of_shape=linear, exact_ages=exact_ages)
            envelope, p_envelope = self._null(np.asarray(curve["n_significant"]), tested.sum(axis=1), means.scales)
            p_means, weakened = means.p, means.weakened
        curve |= envelope
        if self._smoother:
            raw = self._scan(Scanner(cohort, plan, plan.half_widths[0], None))
            curve["n_unsmoothed"] = tables.counts(raw, "q", plan.thresholds[0])["n_significant"]
        by_half_width = {plan.half_widths[0]: found} | {
            width: self._scan(Scanner(cohort, plan, width, self._smoother)) for width in plan.half_widths[1:]
        }

        suffix = "_nominal" * (plan.smoothing is not None or cohort.units.repeated)
        never = np.asarray(~tested.any(axis=0))
        left_out = [LeftOut("feature", "constant or too few values in every window", tuple(cohort.features[never]))]
        return DeswanResult(
            p_curve=float(np.maximum(p_envelope, p_means)),
            p_envelope=p_envelope,
            p_means=p_means,
            curve=pd.DataFrame(curve),
            tests=tables.tests(cohort.features, plan.centers, found, suffix),
            covariate_tests=tables.covariate_tests(cohort.features, plan.centers, found, self._scanner.terms, suffix),
            sensitivity=tables.sensitivity(plan.centers, by_half_width, plan.thresholds, suffix),
            plan=plan,
            confounding=weakened + confounding_cautions(cohort),
            record=cohort.record(int((~never).sum()), left_out * bool(never.any())),
            seed=self._seed,
        )

    def _null(self, observed: Floats, n_tested: ArrayLike, scales: Floats) -> tuple[dict[str, Floats], float]:
        """The envelope's columns, and its p-value."""
        cohort, plan, linear = self._cohort, self._plan, self._plan.null == "linear"
        mean, low, high = np.full((3, len(observed)), np.nan)
        envelope = dict(zip(ENVELOPE, (mean, low, high), strict=True))
        design = np.column_stack([covariate_design(cohort), *[cohort.age - cohort.age.mean()] * linear])
        counted = ~np.isnan(observed)
        move: Move = "flip" if linear else "shuffle"
        resampler = Resampler(design, cohort.units, move, self._seed, scales if linear else None)
        shortcut = self._scanner.flipped_p(design, scales) if linear else None
        counts = resampler.run(
            plan.n_resamples,
            replace(self._runner, narrowest=FEWEST_FEATURES) if shortcut else self._runner,
            partial(load_pair, cohort),
            shortcut or resampler.on_resamples(self._scanner.resampled_p),
            partial(count_discoveries, level=plan.thresholds[0]),
            len(observed),
        )[:, counted]
        roots = np.sqrt(observed[counted])
        null = NullCurves.of(roots, np.sqrt(counts), least_sd=LEAST_SD, two_sided=True)
        lowest, highest = np.square(np.maximum(null.envelope(LEVEL), 0))
        mean[counted], low[counted] = counts.mean(axis=0), np.ceil(lowest)
        high[counted] = np.minimum(np.floor(highest), np.asarray(n_tested)[counted])
        return envelope, null.p(float(null.deviations(roots).max()))
