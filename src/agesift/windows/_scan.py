"""Every feature's test in every window, a chunk of features at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc, ndtr, stdtr, stdtrit

from agesift._level import LEVEL
from agesift.cohort._cohort import Cohort
from agesift.cohort._design import regressors
from agesift.cohort._labels import is_categorical
from agesift.smoothing._smoother import Smoother
from agesift.stats._arrays import Floats, Mask
from agesift.stats._resampling import OnDraws
from agesift.windows._flips import FEWEST_IN_A_STRETCH, FlippedWindows
from agesift.windows._least_squares import WindowFit, WindowModel
from agesift.windows._plan import Plan
from agesift.windows._t_table import quick_p


@dataclass(frozen=True)
class Term:
    """A covariate's columns in the design, and their levels: a number has one column, with no level."""

    name: str
    levels: list[str]
    columns: range


def named_design(cohort: Cohort) -> tuple[Floats, list[Term]]:
    """As in R, a category's effect is against the first level in alphabetical order."""
    blocks: list[Floats] = [np.ones((cohort.n_samples, 1))]
    terms = []
    for name, column in cohort.covariates.items():
        block, levels = regressors(column), [""]
        if is_categorical(column):
            indicators = pd.get_dummies(column.astype(str), drop_first=True, dtype=float)
            block, levels = indicators.to_numpy(), list(indicators.columns)
        start = sum(earlier.shape[1] for earlier in blocks)
        terms.append(Term(str(name), levels, range(start, start + len(levels))))
        blocks.append(block)
    return np.hstack(blocks), [term for term in terms if term.levels]


class Scanner:
    """Tests the samples, or with a smoother the points of their curves. Arrays are windows x features."""

    def __init__(self, cohort: Cohort, plan: Plan, half_width: float, smoother: Smoother | None) -> None:
        self._plan, self._smoother = plan, smoother
        ages = smoother.points if smoother else cohort.age
        design, self.terms = (np.ones((len(ages), 1)), []) if smoother else named_design(cohort)
        self._windows = plan.windows(ages, half_width)
        self._design, self._model = design, WindowModel(self._windows, design)
        per_window = (design.shape[1] + 1) ** (2 if cohort.has_gaps else 1)
        self.cells_per_feature = 3 * (max(cohort.n_samples, len(ages)) + len(plan.centers) * per_window)

    def _observations(self, values: Floats, mask: Mask) -> Floats:
        """With NaN at the gaps."""
        if self._smoother:
            return self._smoother.smooth(self._smoother.adjusted(values, mask), mask)[0]
        return values if mask is None else np.where(mask, values, np.nan)

    def _fit(self, observations: Floats) -> WindowFit:
        gaps = np.isnan(observations)
        if not gaps.any():
            return self._model.fit(observations, None)
        return self._model.fit(np.where(gaps, 0.0, observations), (~gaps).astype(float))

    def _rank_sums(self, observations: Floats) -> tuple[Floats, Floats]:
        # Numba is slow to load, and the linear model does without it.
        from agesift.windows._ranks import rank_sum_tests

        return rank_sum_tests(observations, self._windows)

    def resampled_p(self, resamples: Iterator[tuple[Floats, Mask]]) -> Iterator[Floats]:
        last_mask, grams = None, None
        for values, mask in resamples:
            if self._plan.test == "wilcoxon":
                yield self._rank_sums(self._observations(values, mask))[0]
                continue
            if self._smoother:
                fit = self._fit(self._observations(values, mask))
            else:
                # Flips leave the gaps in place, and with them the costliest part of the fit.
                fit = self._model.fit(values, mask, grams if mask is last_mask else None)
                last_mask, grams = mask, (fit.gram, fit.factor)
            yield self._quick_p(fit)

    def _quick_p(self, fit: WindowFit) -> Floats:
        return quick_p(fit.t, fit.df if self._plan.convention == "standard" else np.array([np.inf]))

    def flipped_p(self, null: Floats, scales: Floats) -> OnDraws | None:
        """A quicker way to the p-values of flipped residuals, if there is one."""
        is_tall = len(null) >= max(FEWEST_IN_A_STRETCH, null.shape[1] ** 2 / 2) * len(self._windows.edges)
        if self._plan.test == "wilcoxon" or self._smoother or not is_tall:
            return None
        flips = FlippedWindows(self._windows, self._model, self._design, null, scales)
        return lambda values, mask, draws: map(self._quick_p, flips.fits(values, mask, draws))

    def tests(self, values: Floats, mask: Mask, *, in_full: bool) -> dict[str, Floats]:
        """`p` and `direction`. In full, also the effects with their intervals, and the covariates' own tests."""
        observations = self._observations(values, mask)
        fit = self._fit(observations)
        effect, error = fit.step()
        if self._plan.test == "wilcoxon":
            p, chance = self._rank_sums(observations)
            found = {"p": p, "direction": chance - 0.5, "auc": chance}
        else:
            lower = -np.abs(fit.t)
            tail = stdtr(fit.df, lower) if self._plan.convention == "standard" else ndtr(lower)
            found = {"p": 2 * tail, "direction": effect}
        if not in_full:
            return found
        distinct, which = np.unique(fit.df, return_inverse=True)
        reach = error * stdtrit(distinct, 1 - LEVEL / 2)[which.reshape(fit.df.shape)]
        found |= {"effect": effect, "low": effect - reach, "high": effect + reach}
        return found | self._covariate_tests(fit) if self.terms else found

    def _covariate_tests(self, fit: WindowFit) -> dict[str, Floats]:
        """Each covariate's p given all else, and each of its columns' effects. Both lead with that axis."""
        effects = np.where(fit.factor.dependent | ~fit.testable, np.nan, fit.factor.solve(fit.moments))
        tails = []
        for term in self.terms:
            statistic, df = fit.without(term.columns)
            standard = self._plan.convention == "standard"
            tails.append(fdtrc(df, fit.df, statistic) if standard else chdtrc(df, statistic * df))
            # Where the first level is absent, or tied to another covariate, the others have no reference.
            present = sum(fit.gram[column, column] > 0 for column in term.columns)
            effects[term.columns] = np.where(df < present, np.nan, effects[term.columns])
        return {"covariate_p": np.array(tails), "covariate_effect": effects[1:-1]}
