"""Change within people against differences between them, which birth cohort and survival shape too."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr, stdtrit

from agesift._level import LEVEL
from agesift._wording import format_p
from agesift.cohort._design import covariate_design, load_pair
from agesift.parallel._chunks import Additive, Runner
from agesift.stats._adjustment import Adjustment
from agesift.stats._arrays import Floats, Mask, ratio
from agesift.stats._fdr import benjamini_hochberg
from agesift.stats._own_slopes import OwnSlopes
from agesift.waves._model import Model
from agesift.waves._pooled import NoiseShape, combined, pooled_test
from agesift.waves._rate import gaussian_draws
from agesift.waves.kernels._cr2 import ClusteredContrasts

QUESTIONS = ("within", "between", "difference")
FEWEST_FOLLOWED = 8
# An age is on the curve if this many subjects, in effect, were followed near it.
FEWEST_NEARBY = 8
# A feature's tests need this many subjects with it.
FEWEST_MEASURED = 6


@dataclass(frozen=True)
class WithinBetween:
    """The p-values are for all features at once. `rate` is empty without enough follow-up."""

    p_within: float
    p_between: float
    p_difference: float
    n_followed: int
    features: pd.DataFrame
    rate: pd.DataFrame

    @property
    def verdict(self) -> str:
        within, between, different = (p <= LEVEL for p in (self.p_within, self.p_between, self.p_difference))
        if within:
            return "different" if different else "within-person"
        return "no-change" if not between else "between-person only" if different else "undecided"

    @property
    def sentence(self) -> str:
        within, between, different = map(format_p, (self.p_within, self.p_between, self.p_difference))
        return {
            "within-person": f"People change as they age ({within}), with no evidence that this differs from "
            f"the differences between people of different ages ({different}).",
            "different": f"People change as they age ({within}), but not as the differences between people "
            f"suggest ({different}). Birth cohort, survival, or drift between visits plays a part.",
            "between-person only": f"The association with age is between-person only ({between}): there is no "
            f"evidence of change within people ({within}), and the two differ ({different}). It may be birth "
            "cohort or survival, not aging.",
            "undecided": f"People of different ages differ ({between}), but the follow-up is too short to tell "
            f"whether they change within themselves ({within}).",
            "no-change": f"No evidence of a steady change within people ({within}) or between them ({between}).",
        }[self.verdict]


@dataclass(frozen=True)
class _Sums(Additive):
    """`influence` is ages x subjects: each subject's first-order part in the squared rate."""

    products: tuple[Floats, ...]
    features: Floats
    squared_rate: Floats
    influence: Floats


class _Scanner:
    def __init__(self, model: Model, inverse_sd: Floats, rng: np.random.Generator) -> None:
        self._cohort = cohort = model.cohort
        self._inverse_sd = np.nan_to_num(inverse_sd)
        subjects, covariates = cohort.subjects, covariate_design(cohort)
        mean_ages = subjects.totals(cohort.age) / subjects.sizes
        between = mean_ages[subjects.codes] - cohort.age.mean()
        within = cohort.age - mean_ages[subjects.codes]
        self._design = np.column_stack([covariates, within, between])
        self._contrasts = np.pad([[1.0, 0.0], [0.0, 1.0], [1.0, -1.0]], ((0, 0), (covariates.shape[1], 0)))
        self._complete = ClusteredContrasts(self._design, self._contrasts, subjects.codes)
        questions = (between, within), (within, between), (within + between, within)
        self.tests = [
            pooled_test(cohort, np.column_stack([covariates, kept]), added[:, None], rng) for kept, added in questions
        ]
        self._adjustment = Adjustment(cohort.age, covariates[:, 1:]) if covariates.shape[1] > 1 else None

        kernel = np.exp(-0.5 * ((model.slopes.positions[:, None] - mean_ages) / model.slopes.bandwidth) ** 2)
        weights = kernel * subjects.totals(within**2)
        enough = ratio(weights.sum(axis=1) ** 2, (weights**2).sum(axis=1)) >= FEWEST_NEARBY
        self._kernel, self.ages = kernel[enough], ratio(weights @ mean_ages, weights.sum(axis=1))[enough]

    def _estimates(self, values: Floats, mask: Mask) -> Floats:
        found = self._complete.fit(values)
        if mask is not None:
            patterns, which = np.unique(mask.T > 0, axis=0, return_inverse=True)
            for number, rows in enumerate(patterns):
                codes, own = pd.factorize(self._cohort.subjects.codes[rows])[0], which == number
                if codes.max(initial=0) < FEWEST_MEASURED - 1:
                    found[..., own] = np.nan
                elif not rows.all():
                    found[..., own] = ClusteredContrasts(self._design[rows], self._contrasts, codes).fit(
                        values[rows][:, own]
                    )
        return found

    def work(self, features: slice) -> tuple[Floats, _Sums]:
        cohort, (values, mask) = self._cohort, load_pair(self._cohort, features)
        inverse_sd = self._inverse_sd[features]
        products = [test.products(values, mask, 1.0 * (inverse_sd > 0)) if test else np.zeros(1) for test in self.tests]

        # Products of different subjects' slopes hold no noise on average, so there is no floor to subtract.
        own = OwnSlopes.of(
            cohort.age, self._adjustment.apply(values, mask) if self._adjustment else values, mask, cohort.subjects
        )
        moments, kernel = own.slopes * own.spreads * inverse_sd, self._kernel
        total, weight = kernel @ moments, kernel @ own.spreads
        pairs = weight**2 - kernel**2 @ own.spreads**2
        used = (pairs > 0.5 * weight**2).all(axis=0) & (inverse_sd > 0)
        slope = ratio(total, weight)
        pull = 2 * used * ratio(total, pairs)
        sums = _Sums(
            tuple(products),
            np.array(float(used.sum())),
            ratio(total**2 - kernel**2 @ moments**2, pairs) @ used,
            kernel * (pull @ moments.T - (pull * slope) @ own.spreads.T)
            - 2 * kernel**2 * ((used * ratio(1.0, pairs)) @ (moments**2).T)
            + 2 * kernel**2 * ((used * ratio(slope, pairs)) @ (moments * own.spreads).T),
        )
        return np.where(inverse_sd > 0, self._estimates(values, mask), np.nan), sums


def within_and_between(
    model: Model, inverse_sd: Floats, noise: NoiseShape, runner: Runner, rng: np.random.Generator
) -> WithinBetween | None:
    """None unless enough subjects were seen at more than one age."""
    cohort = model.cohort
    n_followed = (
        int((pd.Series(cohort.age).groupby(cohort.subjects.codes).nunique() > 1).sum())
        if cohort.subjects.repeated
        else 0
    )
    if n_followed < FEWEST_FOLLOWED:
        return None
    scanner = _Scanner(model, inverse_sd, rng)
    parts, totals = runner.gather("Change within people", scanner.work)
    estimates, errors, df = np.concatenate(parts, axis=-1)
    table: dict[str, object] = {"feature": cohort.features}
    p_values = []
    for k, name in enumerate(QUESTIONS):
        p = 2 * stdtr(df[k], -np.abs(estimates[k] / errors[k]))
        q, test = benjamini_hochberg(p), scanner.tests[k]
        table |= {name: estimates[k], f"se_{name}": errors[k], f"df_{name}": df[k], f"p_{name}": p, f"q_{name}": q}
        p_values.append(
            combined(noise.p_value(test, totals.products[k], rng) if test else np.nan, float(np.fmin.reduce(q)))
        )
    p_within, p_between, p_difference = p_values
    return WithinBetween(
        p_within, p_between, p_difference, n_followed, pd.DataFrame(table), _rate(scanner.ages, totals, rng)
    )


def _rate(ages: Floats, totals: _Sums, rng: np.random.Generator) -> pd.DataFrame:
    if len(ages) < 3 or not totals.features:
        return pd.DataFrame(columns=["age", "rate", "low", "high"], dtype=float)
    squared, influence = totals.squared_rate / totals.features, totals.influence / totals.features
    covariance = influence @ influence.T
    se = np.sqrt(np.diag(covariance))
    normal = np.quantile(np.abs(ratio(gaussian_draws(covariance, rng), se)).max(axis=1), 1 - LEVEL)
    # The variance is itself estimated, from about this many subjects.
    df = np.maximum(ratio(se**4, (influence**4).sum(axis=1)), 3)
    reach = -stdtrit(df, ndtr(-normal)) * se
    limits = np.sqrt(np.maximum([squared, squared - reach, np.maximum(squared, 0) + reach], 0))
    return pd.DataFrame({"age": ages, "rate": limits[0], "low": limits[1], "high": limits[2]})
