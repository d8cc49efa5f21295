"""Who is at risk at each event, as a linear operator: delayed entry, strata and Efron's rule for ties."""

import numpy as np
from scipy.sparse import csr_array

from agesift.stats._arrays import Flags, Floats, Indices

# Times this close, relative to their size, differ by rounding alone. R's survival package merges them too.
SAME_TIME = 1.5e-8


def _time_ranks(times: Floats) -> Indices:
    distinct, which = np.unique(times, return_inverse=True)
    steps = np.diff(distinct) > SAME_TIME * np.abs(distinct).mean()
    ranks: Indices = np.append(0, np.cumsum(steps))[which]
    return ranks


class RiskSets:
    """A row is at risk for entry < t <= exit. `events` lists the rows that end in one, latest first by stratum."""

    def __init__(self, entry: Floats, exit: Floats, event: Flags, strata: Indices | None = None) -> None:
        n = len(entry)
        offsets = 0 if strata is None else 2 * n * strata
        # Time runs backwards, so that a row joins the running sum at its exit and leaves at its entry.
        leaves, joins = offsets - _time_ranks(np.concatenate([entry, exit])).reshape(2, n)
        rows = np.flatnonzero(event & (joins < leaves))
        self.events: Indices = rows[np.argsort(joins[rows], kind="stable")]
        times, self._time_of, sizes = np.unique(joins[self.events], return_inverse=True, return_counts=True)
        earlier_in_tie = np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[self._time_of]

        self._n_times = count = len(times) + 1
        places = np.concatenate([np.searchsorted(times, joins), np.searchsorted(times, leaves), count + self._time_of])
        columns = np.concatenate([np.arange(n), np.arange(n), self.events])
        self._gather = csr_array((np.repeat([1.0, -1.0, 1.0], [n, n, len(rows)]), (places, columns)), (2 * count, n))
        # The k-th of d tied events sees the risk set less k/d of all d.
        shares = np.concatenate([np.ones(len(rows)), -earlier_in_tie / sizes[self._time_of]])
        sources = np.concatenate([self._time_of, count + self._time_of])
        self._read = csr_array((shares, (np.tile(np.arange(len(rows)), 2), sources)), (len(rows), 2 * count))
        self._gather_back, self._read_back = csr_array(self._gather.T), csr_array(self._read.T)

    def sums(self, values: Floats) -> Floats:
        """For each event, the sum of `values` over the rows at risk."""
        changes = self._gather @ values
        running = changes[: self._n_times]
        np.cumsum(running, axis=0, out=running)
        sums: Floats = self._read @ changes
        return sums

    def exposures(self, values: Floats) -> Floats:
        """The transpose: for each row, the sum of `values` over the events for which it is at risk."""
        changes = self._read_back @ values
        running = changes[self._n_times - 1 :: -1]
        np.cumsum(running, axis=0, out=running)
        exposures: Floats = self._gather_back @ changes
        return exposures

    def tie_means(self, values: Floats) -> Floats:
        """For each event, the mean of `values` over the events at its time."""
        totals = np.zeros((self._n_times, values.shape[1]))
        np.add.at(totals, self._time_of, values)
        means: Floats = totals[self._time_of] / np.bincount(self._time_of)[self._time_of, None]
        return means

    def log_likelihood(self, predictor: Floats) -> tuple[float, Floats]:
        """Cox's partial likelihood, and its gradient in the linear predictor."""
        predictor = predictor - predictor.max()
        risks = np.exp(predictor)
        at_risk = np.maximum(self.sums(risks), 1e-14 * risks.sum())
        gradient = -risks * self.exposures(1 / at_risk)
        gradient[self.events] += 1
        return float(predictor[self.events].sum() - np.log(at_risk).sum()), gradient
