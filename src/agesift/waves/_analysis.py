"""`find_waves`: the three nested questions, from cohort to result."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._level import LEVEL
from agesift._wording import listing
from agesift.cohort import _requirements as requirements
from agesift.cohort._cohort import Cohort
from agesift.cohort._confounding import associated_with_age
from agesift.cohort._record import LeftOut
from agesift.cohort._requirements import working_on
from agesift.parallel._chunks import Progress
from agesift.parallel._settings import Seed, checked_jobs, checked_seed
from agesift.stats._arrays import Floats
from agesift.stats._fdr import benjamini_hochberg
from agesift.waves._checks import check_data
from agesift.waves._crests import FEWEST_AGES_FOR_A_CREST, Crest, find_crests
from agesift.waves._drivers import find_drivers
from agesift.waves._gene_sets import Matched, analyse_sets
from agesift.waves._groups import check_groups, compare_groups
from agesift.waves._model import NOTES, Model
from agesift.waves._modules import breadth
from agesift.waves._pooled import SIGN_FLIPS, NoiseShape, combined
from agesift.waves._result import Adjusted, Method, Verdict, WavesResult
from agesift.waves._scan import Scanner
from agesift.waves._trajectories import fit_trajectories
from agesift.waves._within import within_and_between
from agesift.waves.kernels._noise import shared_skewness

MOST_ADJUSTMENTS = 5


def find_waves(
    cohort: Cohort,
    *,
    gene_sets: Mapping[str, Collection[str]] | None = None,
    exact_ages: bool = False,
    seed: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> WavesResult:
    """Test whether a cohort changes with age, whether it does so nonlinearly, and whether change crests.

    Each question counts only if the one before is answered yes, so the verdict as a whole errs at most 5% of
    the time. The cost is one pass over the values, a second if there are crests, and the same again for each
    unused column that is associated with age.

    Parameters
    ----------
    cohort : Cohort
        At least 12 subjects at 3 or more ages. With repeated visits, change within people is told from differences
        between them. With groups, they are adjusted for, and their trajectories compared.
    gene_sets : dict, optional
        Sets of features to test, by name, as from `agesift.read_gmt`.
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
    WavesResult
        The verdict, the rate of change, its crests, and each feature's tests.

    References
    ----------
    "LOESS and DE-SWAN can induce artifactual 'waves' of molecular aging".

    Examples
    --------
    >>> import agesift
    >>> cohort = agesift.simulate.Scenario(trajectory="wave", n_samples=300).draw(seed=0).cohort
    >>> agesift.find_waves(cohort).verdict
    'waves'
    """
    seed, jobs = checked_seed(seed), checked_jobs(jobs)
    with working_on(cohort):
        if cohort.group is not None:
            check_groups(cohort)
            cohort = cohort.adjusted_for_group()
        matched = None if gene_sets is None else Matched.of(gene_sets, cohort.features)
        requirements.check_design(cohort)
        if not exact_ages:
            requirements.check_top_coding(cohort)
        result = _Analysis(cohort, seed, jobs, progress).result(exact_ages, matched)
        associated = list(associated_with_age(cohort).items())
        adjusted = [
            _adjusted(cohort, column, p, seed, jobs, progress)
            if rank < MOST_ADJUSTMENTS
            else Adjusted(column, p, obstacle=f"only the {MOST_ADJUSTMENTS} most associated columns are tried")
            for rank, (column, p) in enumerate(associated)
        ]
    return replace(result, adjusted=adjusted)


@dataclass(frozen=True)
class ChangeTests:
    """`scales` are the roots of the samples' weights."""

    p_age: float
    p_nonlinear: float
    scales: Floats


def change_tests(cohort: Cohort, seed: int, jobs: int, progress: Progress | None) -> ChangeTests:
    """The first two questions alone, for analyses whose own null assumes more of the noise."""
    requirements.check_design(cohort)
    analysis = _Analysis(cohort, seed, jobs, progress)
    return ChangeTests(analysis.p_age, analysis.p_nonlinear, analysis.model.scales)


def supported_crests(cohort: Cohort, seed: int) -> list[Crest]:
    """Those of the verdict, without the tables that explain it."""
    return _Analysis(cohort, seed, 1, None).crests


def _adjusted(cohort: Cohort, column: str, p: float, seed: int, jobs: int, progress: Progress | None) -> Adjusted:
    def report(_stage: str, done: int, total: int) -> None:
        if progress:
            progress(f"Adjusting for {column}", done, total)

    other = cohort.adjusted_for(column)
    try:
        requirements.check_design(other)
        analysis = _Analysis(other, seed, jobs, report)
    except requirements.ConfoundedError:
        return Adjusted(column, p, obstacle="it determines age, so its effect cannot be told from aging")
    except InputError:
        return Adjusted(column, p, obstacle="too little of the data would be left")
    ages = tuple(crest.age for crest in analysis.crests)
    return Adjusted(column, p, analysis.verdict, analysis.p_age, analysis.p_nonlinear, ages, other.n_samples)


class _Analysis:
    """Reaches the verdict when built. `result` adds the tables and curves that explain it."""

    def __init__(self, cohort: Cohort, seed: int, jobs: int, progress: Progress | None) -> None:
        self._cohort, self._seed = cohort, seed
        noise_rng, deal_rng, flip_rng, crest_rng, self._band_rng = np.random.default_rng(seed).spawn(5)
        self.model = model = Model(cohort, noise_rng)
        self._scanner = scanner = Scanner(model, deal_rng)
        self._runner = model.runner(jobs, progress)
        self._scan = scan = scanner.scan(self._runner)
        self._tested = self._check_features(scan.features)

        self._features = self._feature_table()
        self._curves = scanner.rates.curves(scan.rates)
        crests, crest_curve = find_crests(self._curves, np.unique(cohort.age), LEVEL, crest_rng)
        least_crest_p = min((crest.p for crest in crests), default=1.0)

        measured_share = scan.features["n"][self._tested].mean() / cohort.n_samples
        skewness = shared_skewness(scan.rates[0].probe_gram, model.flexible.basis[model.probes])
        self._noise = NoiseShape(measured_share, skewness)
        pairs = zip(scanner.cohort_tests, scan.products, strict=True)
        pooled = [self._noise.p_value(test, products, flip_rng) for test, products in pairs]
        self.p_age = combined(pooled[0], self._features["q_age"].min(), least_crest_p)
        self.p_nonlinear = combined(pooled[1], self._features["q_nonlinear"].min(), least_crest_p)
        self.crests = crests if max(self.p_age, self.p_nonlinear) <= LEVEL else []
        self._crest_curve = crest_curve if self.crests else 0

    @property
    def verdict(self) -> Verdict:
        if self.p_age > LEVEL:
            return "no-change"
        if self.p_nonlinear > LEVEL:
            return "linear"
        return "waves" if self.crests else "nonlinear"

    def _check_features(self, features: pd.DataFrame) -> np.ndarray:
        notes, names = features["note"].to_numpy(), self._cohort.features
        varying = (notes == 0) | (notes == NOTES.index("a straight line of age"))
        if not varying.any():
            raise InputError(f"No feature can be tested. Left out {listing(self._untested(notes))}.")
        misfits = features[["line_misfit", "curve_misfit"]].set_axis(names)
        requirements.check_age_copies(misfits[varying & (features["n"].to_numpy() >= requirements.FEWEST_SUBJECTS)])
        if not self._scan.rates[0].features:
            raise InputError(
                "No feature has enough values across the ages to estimate a rate of change. Keep to the ages "
                f"that were measured, with {option('age_range')}, or use fewer covariates."
            )
        tested: np.ndarray = notes == 0
        return tested

    def _untested(self, notes: np.ndarray) -> list[LeftOut]:
        names = self._cohort.features
        return [LeftOut("feature", NOTES[note], tuple(names[notes == note])) for note in np.unique(notes) if note]

    def result(self, exact_ages: bool, matched: Matched | None) -> WavesResult:
        cohort, model, plain = self._cohort, self.model, self._curves[0]
        features = self._features
        inverse_sd, runner = self._scan.features["inverse_sd"].to_numpy(), self._runner
        drivers = find_drivers(model, self.crests, inverse_sd, runner)
        visits_rng, groups_rng, sets_rng = np.random.default_rng([self._seed, 1]).spawn(3)
        nonlinearity = self._scanner.cohort_tests[1], features["p_nonlinear"].to_numpy()
        variances = self._scanner.rates.estimators[0].sample_variances(self._scan.rates[0])
        checks, samples = check_data(cohort, model.slopes.bandwidth, variances, plain.effective_features)
        crests = pd.DataFrame(
            [(crest.age, crest.age_low, crest.age_high, crest.p) for crest in self.crests],
            columns=["age", "age_low", "age_high", "p"],
            dtype=float,
        )
        crests["n_drivers"] = np.bincount(
            drivers["crest"][drivers["q"] <= LEVEL].astype(int), minlength=len(crests) + 1
        )[1:]
        widths = [breadth(own, features["module_size"].to_numpy()) for _, own in drivers.groupby("crest")]
        crests["n_independent"], crests["breadth"] = [count for count, _ in widths], [word for _, word in widths]
        method = Method(
            scheme=self._scanner.cohort_tests[1].scheme,
            n_flips=SIGN_FLIPS,
            spline_df=model.spline.shape[1],
            bandwidth=model.slopes.bandwidth,
            n_noise_factors=model.factors.shape[1],
            crests_without_factors=bool(self._crest_curve),
            crests_testable=len(np.unique(cohort.age)) >= FEWEST_AGES_FOR_A_CREST,
            effective_features=plain.effective_features,
            n_features_in_rate=int(self._scan.rates[0].features),
            sandwich_share=model.robustness.sandwich_share,
            exact_ages=exact_ages,
        )
        return WavesResult(
            verdict=self.verdict,
            p_age=self.p_age,
            p_nonlinear=self.p_nonlinear,
            rate=self._rate_table(),
            crests=crests,
            features=features,
            drivers=drivers.reset_index(drop=True),
            samples=samples.assign(weight=model.scales**2),
            checks=checks,
            adjusted=[],
            visits=within_and_between(model, inverse_sd, self._noise, runner, visits_rng),
            groups=None
            if cohort.group is None
            else compare_groups(cohort, self._noise, runner.jobs, runner.progress, groups_rng),
            gene_sets=analyse_sets(model, matched, *nonlinearity, runner, sets_rng) if matched else None,
            method=method,
            trajectories=fit_trajectories(model, self._ranked(features, drivers)),
            record=cohort.record(int(self._tested.sum()), self._untested(self._scan.features["note"].to_numpy())),
            seed=self._seed,
        )

    def _rate_table(self) -> pd.DataFrame:
        plain = self._curves[0]
        table, sums = plain.table(LEVEL, self._band_rng), self._scan.rates[0]
        # The noise floor is the same however the features are weighted.
        shift = (self._scan.squared_slopes_by_module - sums.squared_slopes / sums.features) / plain.mean_variance
        table["rate_by_module"] = np.sqrt(np.maximum(plain.squared + shift, 0))
        if len(self._curves) > 1:
            table["rate_without_factors"] = self._curves[1].rate
        return table

    def _feature_table(self) -> pd.DataFrame:
        scanned = self._scan.features
        table: dict[str, object] = {"feature": self._cohort.features, "slope": scanned["slope"]}
        for question in ("age", "nonlinear"):
            table[f"p_{question}"] = scanned[f"p_{question}"]
            table[f"q_{question}"] = benjamini_hochberg(scanned[f"p_{question}"].to_numpy())
        notes = np.array(NOTES, dtype=object)[scanned["note"]]
        notes[self._tested & ~scanned["in_rate"]] = "not in the rate curve: does not span the ages"
        return pd.DataFrame(table | {"n": scanned["n"], "note": notes, "module_size": scanned["module_size"]})

    def _ranked(self, features: pd.DataFrame, drivers: pd.DataFrame) -> np.ndarray:
        """Positions of the tested features, those that best show the verdict first."""
        p = features["p_age" if self.verdict in ("no-change", "linear") else "p_nonlinear"].to_numpy()
        found = drivers[drivers["q"] <= LEVEL]
        place = found.groupby("crest").cumcount().groupby(level=0).min().reindex(features.index).to_numpy(float)
        ranked: np.ndarray = np.lexsort((p, place, ~self._tested))[: self._tested.sum()]
        return ranked
