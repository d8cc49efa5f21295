"""The elastic net with its penalty chosen by cross-validation (Zou and Hastie 2005).

All folds walk down the penalties together, so that one pass over the values checks them all for new columns.
"""

from functools import partial

import numpy as np

from agesift.clocks.kernels._ridge import gram_without
from agesift.parallel._chunks import Runner
from agesift.stats._arrays import Flags, Floats, Indices
from agesift.stats._compiled import compiled

PENALTY_RATIO = 0.85
# The path's last penalty, against its first, with more columns than rows and with fewer.
LEAST_WIDE, LEAST_TALL = 0.01, 1e-4
# The path ends once the held-out error has not improved for this many penalties.
PATIENCE = 5
# A sweep ends the descent if no weight changes the fit's variance by this share of the target's.
TOLERANCE = 1e-7
MOST_SWEEPS = 10_000
FEWEST_ADDED = 100
# A column joins if it is pulled this many times as hard as the lasso holds it.
THRESHOLD = 1.001


@compiled()
def _shrunk(pull: float, variance: float, lasso: float, ridge: float) -> float:
    excess = abs(pull) - lasso
    return (excess if pull > 0 else -excess) / (variance + ridge) if excess > 0 else 0.0


@compiled(reordered=True)
def descend(gram: Floats, moments: Floats, weights: Floats, lasso: float, ridge: float, tolerance: float) -> None:
    """Coordinate descent on w'Gw/2 - w'm + lasso |w| + ridge w'w/2, from and into `weights`."""
    for _ in range(MOST_SWEEPS):
        largest = 0.0
        for j in range(len(weights)):
            row, pull = gram[j], moments[j] + gram[j, j] * weights[j]
            for k in range(len(weights)):
                pull -= row[k] * weights[k]
            weight = _shrunk(pull, gram[j, j], lasso, ridge)
            largest = max(largest, gram[j, j] * (weight - weights[j]) ** 2)
            weights[j] = weight
        if largest < tolerance:
            return


@compiled(reordered=True)
def descend_on_errors(
    columns: Floats,
    active: Indices,
    means: Floats,
    variances: Floats,
    shares: Floats,
    errors: Floats,
    weights: Floats,
    lasso: float,
    ridge: float,
    tolerance: float,
) -> None:
    """The same steps without a Gram matrix, which would outgrow the values. `errors` follow the weights."""
    for _ in range(MOST_SWEEPS):
        largest = 0.0
        for j in range(len(weights)):
            column, pull = columns[active[j]], variances[j] * weights[j]
            for row in range(len(errors)):
                pull += column[row] * shares[row] * errors[row]
            weight = _shrunk(pull, variances[j], lasso, ridge)
            step, mean = weight - weights[j], means[j]
            if step:
                for row in range(len(errors)):
                    errors[row] -= step * (column[row] - mean)
            largest = max(largest, variances[j] * step**2)
            weights[j] = weight
        if largest < tolerance:
            return


class _Fit:
    """One fold's weights, on the columns that have been called on so far. `columns` is columns x rows."""

    def __init__(self, columns: Floats, target: Floats, used: Flags) -> None:
        self._columns, self._shares = columns, used / np.count_nonzero(used)
        self.active = np.arange(0)
        self.weights, self._means, self._variances = np.zeros((3, 0))
        self.errors = target - self._shares @ target

    def pressure(self) -> Floats:
        """Its product with a column is the pull on that column's weight."""
        pressure: Floats = self.errors * self._shares
        return pressure

    def admit(self, pulls: Floats, lasso: float) -> bool:
        """Takes in the columns that are pulled hardest past the threshold, and says whether there are any."""
        pulls[self.active] = 0.0
        new = np.flatnonzero(pulls > lasso * THRESHOLD)
        if not len(new):
            return False
        new = new[np.argsort(-pulls[new])[: max(FEWEST_ADDED, len(self.active) // 2)]]
        added = self._columns[new]
        means = added @ self._shares
        self.active, self._means = np.append(self.active, new), np.append(self._means, means)
        self._variances = np.append(self._variances, (added - means[:, None]) ** 2 @ self._shares)
        self.weights = np.append(self.weights, np.zeros(len(new)))
        return True

    def solve(self, lasso: float, ridge: float) -> None:
        columns = self._columns, self.active, self._means, self._variances
        descend_on_errors(*columns, self._shares, self.errors, self.weights, lasso, ridge, TOLERANCE)


class _TallFit(_Fit):
    """With no more columns than rows, all are active from the start, and their Gram matrix is the smaller."""

    def __init__(self, columns: Floats, target: Floats, used: Flags, gram: Floats) -> None:
        super().__init__(columns, target, used)
        self._target, self._moments = target, columns @ self.pressure()
        self._gram = gram_without(columns.T, gram, ~used) / np.count_nonzero(used)
        self.active, self.weights = np.arange(len(columns)), np.zeros(len(columns))

    def solve(self, lasso: float, ridge: float) -> None:
        descend(self._gram, self._moments, self.weights, lasso, ridge, TOLERANCE)
        self.errors = self._target - self.weights @ self._columns
        self.errors -= self._shares @ self.errors


def elastic_net(
    values: Floats, target: Floats, folds: Indices, l1_ratio: float, gram: Floats | None, runner: Runner
) -> tuple[Floats, Floats, float, Floats]:
    """The weights for standardised values and target, the held-out predictions, the chosen penalty, and the pressures.

    Those are rows x fits. A column would join a fit if its product with that fit's were beyond 1.

    `gram` is values' values, if there are no more columns than rows.
    """
    columns, n_folds = np.ascontiguousarray(values.T), folds.max() + 1
    trained_on = [folds != fold for fold in range(n_folds + 1)]
    fits = [
        _Fit(columns, target, used) if gram is None else _TallFit(columns, target, used, gram) for used in trained_on
    ]

    def pressures() -> Floats:
        return np.array([fit.pressure() for fit in fits]).T

    def pulls() -> Floats:
        if gram is not None:
            return np.zeros((len(fits), len(columns)))
        blocks, now = np.array_split(columns, len(columns) // 4096 + 1), pressures()
        sizes: Floats = np.abs(np.vstack(list(runner.each(lambda block: block @ now, blocks))).T, order="C")
        return sizes

    def advance(lasso: float, ridge: float, pulled: Floats, new_penalty: bool, number: int) -> bool:
        changed = fits[number].admit(pulled[number], lasso) or new_penalty
        if changed:
            fits[number].solve(lasso, ridge)
        return changed

    first = penalty = float(np.abs(columns @ target).max() / len(target) / l1_ratio) or 1.0
    pulled, least_error, stale = pulls(), np.inf, 0
    while stale < PATIENCE and penalty > first * (LEAST_WIDE if gram is None else LEAST_TALL):
        penalty, new_penalty = penalty * PENALTY_RATIO, True
        at_penalty = partial(advance, penalty * l1_ratio, penalty * (1 - l1_ratio))
        while sum(runner.each(partial(at_penalty, pulled, new_penalty), range(len(fits)))):
            pulled, new_penalty = pulls(), False
        errors = np.array([fit.errors for fit in fits])[folds, np.arange(len(target))]
        error, stale = float(errors @ errors), stale + 1
        if error < least_error:
            weights = np.zeros(len(columns))
            weights[fits[-1].active] = fits[-1].weights
            least_error, stale, best = error, 0, (weights, target - errors, penalty, pressures() / (penalty * l1_ratio))
    return best
