"""Change within people against differences between them, which birth cohort and survival shape too."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr, stdtrit

from agesift._level import LEVEL
from agesift._wording import format_p
from agesift.cohort._cohort import Cohort
from agesift.parallel._chunks import Additive
from agesift.stats._adjustment import Adjustment
from agesift.stats._arrays import Floats, Mask, ratio
from agesift.stats._cr2 import ClusteredContrasts
from agesift.stats._own_slopes import OwnSlopes
from agesift.stats._subjects import Subjects
from agesift.waves._assessment import Assessment
from agesift.waves._question import ask, q_values
from agesift.waves._rate import gaussian_draws, rate_table
from agesift.waves.rivals._catalogue import Kind
from agesift.waves.rivals._ladder import Ladder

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
        if np.isnan(self.p_difference) and self.verdict == "within-person":
            return (
                f"People change as they age ({within}). All were seen at the same ages, so none is older than another."
            )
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
            "no-change": f"No evidence of a steady change within people ({within})"
            + ("." if np.isnan(self.p_between) else f" or between them ({between})."),
        }[self.verdict]


@dataclass(frozen=True)
class _Sums(Additive):
    """`influence` is ages x subjects: each subject's first-order part in the squared rate."""

    features: Floats
    squared_rate: Floats
    influence: Floats


class _Scanner:
    """`questions` has, for each, the null and the column that is added to it."""

    def __init__(self, subjects: Subjects, frame: Assessment) -> None:
        self._study = study = frame.study
        self._subjects, self._inverse_sd = subjects, np.nan_to_num(frame.features["inverse_sd"])
        mean_ages = subjects.totals(study.age) / subjects.sizes
        between = mean_ages[subjects.codes] - study.age.mean()
        within = study.age - mean_ages[subjects.codes]
        self._design = np.column_stack([study.flat, within, between]) * study.roots[:, None]
        self._contrasts = np.pad([[1.0, 0.0], [0.0, 1.0], [1.0, -1.0]], ((0, 0), (study.flat.shape[1], 0)))
        self._complete = ClusteredContrasts(self._design, self._contrasts, study.units.codes)
        pairs = (between, within), (within, between), (within + between, within)
        self.questions = [(np.column_stack([study.covariates, kept]), added[:, None]) for kept, added in pairs]
        self._adjustment = Adjustment(study.age, study.covariates) if study.covariates.size else None

        kernel = np.exp(-0.5 * ((frame.rates[0].ages[:, None] - mean_ages) / frame.model.kernel.bandwidth) ** 2)
        kernel *= study.roots[subjects.first_samples] ** 2
        weights = kernel * subjects.totals(within**2)
        enough = ratio(weights.sum(axis=1) ** 2, (weights**2).sum(axis=1)) >= FEWEST_NEARBY
        self._kernel, self.ages = kernel[enough], ratio(weights @ mean_ages, weights.sum(axis=1))[enough]

    def _estimates(self, values: Floats, mask: Mask) -> Floats:
        found = self._complete.fit(values)
        if mask is not None:
            patterns, which = np.unique(mask.T > 0, axis=0, return_inverse=True)
            for number, rows in enumerate(patterns):
                codes, own = pd.factorize(self._study.units.codes[rows])[0], which == number
                if codes.max(initial=0) < FEWEST_MEASURED - 1:
                    found[..., own] = np.nan
                elif not rows.all():
                    found[..., own] = ClusteredContrasts(self._design[rows], self._contrasts, codes).fit(
                        values[rows][:, own]
                    )
        return found

    def work(self, features: slice) -> tuple[Floats, _Sums]:
        loaded, inverse_sd = self._study.load(features), self._inverse_sd[features]
        values, mask = loaded.shifted, loaded.mask

        # Products of different subjects' slopes hold no noise on average, so there is no floor to subtract.
        own = OwnSlopes.of(
            self._study.age, self._adjustment.apply(values, mask) if self._adjustment else values, mask, self._subjects
        )
        moments, kernel = own.slopes * own.spreads * inverse_sd, self._kernel
        total, weight = kernel @ moments, kernel @ own.spreads
        pairs = weight**2 - kernel**2 @ own.spreads**2
        used = (pairs > 0.5 * weight**2).all(axis=0) & (inverse_sd > 0)
        slope = ratio(total, weight)
        pull = 2 * used * ratio(total, pairs)
        sums = _Sums(
            np.array(float(used.sum())),
            ratio(total**2 - kernel**2 @ moments**2, pairs) @ used,
            kernel * (pull @ moments.T - (pull * slope) @ own.spreads.T)
            - 2 * kernel**2 * ((used * ratio(1.0, pairs)) @ (moments**2).T)
            + 2 * kernel**2 * ((used * ratio(slope, pairs)) @ (moments * own.spreads).T),
        )
        return np.where(inverse_sd > 0, self._estimates(values * self._study.roots[:, None], mask), np.nan), sums


def within_and_between(cohort: Cohort, ladder: Ladder) -> WithinBetween | None:
    """None unless enough subjects were seen at more than one age."""
    subjects = cohort.subjects
    n_followed = int(np.count_nonzero(cohort.age[subjects.last_samples] > cohort.age[subjects.first_samples]))
    if n_followed < FEWEST_FOLLOWED:
        return None
    frame = ladder.frames(Kind.ANY_CHANGE, leaving_out="birth-cohort")[-1]
    scanner = _Scanner(subjects, frame)
    parts, totals = frame.runner.gather("Change within people", scanner.work)
    estimates, errors, df = np.concatenate(parts, axis=-1)
    p_values = [p for p, _ in ask(frame.model, scanner.questions, frame.runner, "Change within people")]
    if ladder.adjusted.study.is_within:
        # The verdict has asked the same, and of curves too.
        p_values[0] = ladder.claim.p_age
    # A limit turns a wider spread into a shift, within people as between them.
    p_values[:2] = np.maximum(p_values[:2], ladder.questioned.p_all).tolist()
    p_features = 2 * stdtr(df, -np.abs(estimates / errors))
    p_features[:2] = np.maximum(p_features[:2], ladder.questioned.p_features[1])
    table: dict[str, object] = {"feature": cohort.features}
    for k, (name, p) in enumerate(zip(QUESTIONS, p_features, strict=True)):
        q = q_values(p, p_values[k])
        table |= {name: estimates[k], f"se_{name}": errors[k], f"df_{name}": df[k], f"p_{name}": p, f"q_{name}": q}
    p_within, p_between, p_difference = p_values
    units = Subjects(frame.study.units.codes[subjects.first_samples])
    rate = _rate(scanner.ages, replace(totals, influence=units.totals(totals.influence.T).T))
    return WithinBetween(p_within, p_between, p_difference, n_followed, pd.DataFrame(table), rate)


def _rate(ages: Floats, totals: _Sums) -> pd.DataFrame:
    if len(ages) < 3 or not totals.features:
        return rate_table([])
    squared, influence = totals.squared_rate / totals.features, totals.influence / totals.features
    covariance = influence @ influence.T
    se = np.sqrt(np.diag(covariance))
    normal = np.quantile(np.abs(ratio(gaussian_draws(covariance), se[:, None])).max(axis=0), 1 - LEVEL)
    # The variance is itself estimated, from about this many subjects.
    df = np.maximum(ratio(se**4, (influence**4).sum(axis=1)), 3)
    reach = -stdtrit(df, ndtr(-normal)) * se
    limits = np.sqrt(np.maximum([squared, squared - reach, np.maximum(squared, 0) + reach], 0))
    return pd.DataFrame({"age": ages, "rate": limits[0], "low": limits[1], "high": limits[2]})
