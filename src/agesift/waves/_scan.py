"""The single pass over a cohort's features that feeds all three questions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from agesift._errors import InputError
from agesift._wording import listing
from agesift.cohort._design import load, strata
from agesift.cohort._requirements import ConfoundedError
from agesift.parallel._chunks import Additive, Runner
from agesift.stats._arrays import Floats, ratio
from agesift.waves._model import FEWEST_SPARE_VALUES, Model
from agesift.waves._rate import Rates, RateSums
from agesift.waves.kernels._score_test import ScoreTest
from agesift.waves.kernels._sign_flips import FEWEST_FLIPPED_UNITS, FlipTest, flip_test


@dataclass(frozen=True)
class _Totals(Additive):
    products: tuple[Floats, ...]
    rates: tuple[RateSums, ...]
    # The sum of the features' weights, then their weighted squared slopes.
    by_module: Floats


@dataclass(frozen=True)
class Scan:
    """`products` has one matrix per question, and `rates` one set of sums per curve.

    `squared_slopes_by_module` is the mean of the plain curve's, with each module counted once.
    """

    features: pd.DataFrame
    products: tuple[Floats, ...]
    rates: tuple[RateSums, ...]
    squared_slopes_by_module: Floats


class Scanner:
    """The operators for a cohort, built once. Questions come in order: any change, nonlinear change."""

    def __init__(self, model: Model, rng: np.random.Generator) -> None:
        self._model = model
        cohort = model.cohort
        self._feature_tests = [
            ScoreTest(null, model.weighted_spline, cohort.subjects, model.robustness)
            for null in (model.flat, model.linear)
        ]
        if not self._feature_tests[1].added.size or not model.slopes.positions.size:
            raise ConfoundedError(
                f"The covariates ({listing(cohort.covariates)}) determine age so far that no curvature is left "
                "to test. Leave out the one that differs most between ages."
            )
        levels = strata(cohort)
        self.cohort_tests: list[FlipTest] = [
            flip_test(test.null.basis, test.added, cohort.subjects, cohort.age, levels, rng)
            for test in self._feature_tests
        ]
        if min(test.n_units for test in self.cohort_tests) < FEWEST_FLIPPED_UNITS:
            raise InputError(
                f"Too few samples: {cohort.n_samples:,} from {cohort.subjects.count:,} subjects cannot give a "
                "significant result with this design. Add subjects, or use fewer covariates."
            )
        self.rates = Rates(model)

    def scan(self, runner: Runner) -> Scan:
        parts, totals = runner.gather("Testing features", self._work)
        features = pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
        return Scan(features, totals.products, totals.rates, totals.by_module[1:] / max(totals.by_module[0], 1e-300))

    def _work(self, features: slice) -> tuple[dict[str, np.ndarray], _Totals]:
        model = self._model
        chunk = model.screen(load(model.cohort, features))
        values, mask, usable = chunk.weighted, chunk.mask, chunk.usable
        p_age, p_nonlinear = (test.test(values, mask)[1] for test in self._feature_tests)
        sloped = self.rates.sloped(chunk)
        smooth = sloped.fits[0]
        sizes = model.modules.sizes(smooth.residuals_of(model.probes), features)
        weights = (sloped.spanning & (smooth.df > 2) & (smooth.rss > 0)) / sizes
        by_module = np.append(weights.sum(), sloped.slopes**2 @ (weights * ratio(smooth.df - 2, smooth.rss)))
        per_feature = {
            "module_size": sizes,
            "slope": np.where(usable, chunk.slope, np.nan),
            "p_age": np.where(usable, p_age, np.nan),
            "p_nonlinear": np.where(usable, p_nonlinear, np.nan),
            "inverse_sd": np.where(usable, smooth.inverse_sd, np.nan),
            "n": np.full(len(usable), len(values)) if mask is None else mask.sum(axis=0).astype(int),
            "note": chunk.notes,
            "line_misfit": ratio(chunk.line_rss, chunk.rss_without_age),
            "curve_misfit": np.where(smooth.df < FEWEST_SPARE_VALUES, 1.0, ratio(smooth.rss, chunk.rss_without_age)),
            "in_rate": sloped.spanning,
        }
        products = [test.products(values, mask, usable.astype(float)) for test in self.cohort_tests]
        return per_feature, _Totals(tuple(products), self.rates.sums(sloped), by_module)
