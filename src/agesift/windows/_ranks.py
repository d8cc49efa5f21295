"""Wilcoxon rank-sum tests between the halves of many windows, with the numbers of R 4.2's `wilcox.test`."""

import math
from functools import cache

import numpy as np

from agesift.stats._arrays import Flags, Floats, Indices
from agesift.stats._compiled import compiled
from agesift.windows._least_squares import FEWEST_IN_A_HALF, Windows

# R's test is exact while both groups are smaller than this, and have no ties.
EXACT_BELOW = 50
# Comparing all pairs beats sorting until the windows hold about this many samples.
MOST_FOR_PAIRS = 300
TILE = 128


def rank_sum_tests(values: Floats, windows: Windows) -> tuple[Floats, Floats]:
    """p, and the chance that an upper value exceeds a lower one, windows x features. NaN in `values` is a gap."""
    bounds = windows.bounds
    # Per window and feature: the upper half's wins, the halves' sizes, and the sum of t^3 - t over ties of t values.
    counts = np.empty((4, len(bounds), values.shape[1]))
    to_sort = np.arange(values.shape[1])
    if (bounds[:, 3] - bounds[:, 0]).max() <= MOST_FOR_PAIRS:
        to_sort = np.flatnonzero(_count_by_pairs(values, bounds, counts))
    if len(to_sort):
        rows = np.ascontiguousarray(values[:, to_sort].T)
        past = np.arange(len(values))[:, None] >= bounds.T[:, None, :]
        halves = (past[::2] & ~past[1::2]).astype(np.uint8, order="C")
        counts[:, :, to_sort] = _count_by_order(rows, np.argsort(rows), halves)
    return _tests(counts, _exact_tails(min(int(np.max([windows.n_lower, windows.n_upper])), EXACT_BELOW - 1)))


@compiled()
def _count_by_pairs(values: Floats, bounds: Indices, counts: Floats) -> Flags:
    """Fills the counts of untied features, and flags the others.

    Single precision doubles the speed. Rounding never reverses a pair; it can tie one, which flags the feature.
    """
    n, width = values.shape
    tile, beaten = np.zeros((n, TILE), dtype=np.float32), np.zeros((n + 1, TILE), dtype=np.int32)
    measured, wins = np.zeros((n + 1, TILE), dtype=np.int32), np.empty((len(bounds), TILE), dtype=np.int32)
    ties, tied = np.empty(TILE, dtype=np.int32), np.zeros(width, dtype=np.bool_)
    for start in range(0, width, TILE):
        size = min(TILE, width - start)
        for i in range(n):
            row, own, before, after = values[i, start : start + size], tile[i], measured[i], measured[i + 1]
            for j in range(size):
                own[j] = row[j]
                after[j] = before[j] + (row[j] == row[j])
        wins[:], ties[:] = 0, 0
        for i in range(n):
            reach = 0
            for w in range(len(bounds)):
                if bounds[w, 0] <= i:
                    reach = max(reach, bounds[w, 3])
            # beaten[k] counts the samples after i and before k that exceed sample i.
            beaten[i + 1] = 0
            for k in range(i + 1, reach):
                for j in range(TILE):
                    ties[j] |= tile[k, j] == tile[i, j]
                before, after, own, other = beaten[k], beaten[k + 1], tile[i], tile[k]
                for j in range(TILE):
                    after[j] = before[j] + (other[j] > own[j])
            for w in range(len(bounds)):
                if bounds[w, 0] <= i < bounds[w, 1]:
                    before, after, won = beaten[bounds[w, 2]], beaten[bounds[w, 3]], wins[w]
                    for j in range(TILE):
                        won[j] += after[j] - before[j]
        for w in range(len(bounds)):
            a, b, c, d = bounds[w]
            for j in range(size):
                counts[0, w, start + j], counts[3, w, start + j] = wins[w, j], 0.0
                counts[1, w, start + j] = measured[b, j] - measured[a, j]
                counts[2, w, start + j] = measured[d, j] - measured[c, j]
        for j in range(size):
            tied[start + j] = ties[j]
    return tied


@compiled()
def _count_by_order(rows: Floats, orders: Indices, halves: Indices) -> Floats:
    """Walks up each feature's values once, for all windows. `halves` is 2 x samples x windows; gaps sort last."""
    n, n_windows = halves.shape[1:]
    counts = np.empty((4, n_windows, len(rows)))
    wins, lower, upper, ties = np.empty(n_windows), np.empty(n_windows), np.empty(n_windows), np.empty(n_windows)
    new_lower, new_upper = np.zeros(n_windows), np.zeros(n_windows)
    for j in range(len(rows)):
        wins[:], lower[:], upper[:], ties[:] = 0.0, 0.0, 0.0, 0.0
        for rank in range(n):
            i = orders[j, rank]
            if math.isnan(rows[j, i]):
                break
            for w in range(n_windows):
                new_lower[w] += halves[0, i, w]
                new_upper[w] += halves[1, i, w]
            if rank + 1 == n or rows[j, orders[j, rank + 1]] != rows[j, i]:
                for w in range(n_windows):
                    equal = new_lower[w] + new_upper[w]
                    wins[w] += new_upper[w] * (lower[w] + new_lower[w] / 2)
                    ties[w] += equal * (equal * equal - 1)
                    lower[w] += new_lower[w]
                    upper[w] += new_upper[w]
                    new_lower[w] = new_upper[w] = 0.0
        for w in range(n_windows):
            counts[0, w, j], counts[1, w, j], counts[2, w, j], counts[3, w, j] = wins[w], lower[w], upper[w], ties[w]
    return counts


@cache
def _exact_tails(largest: int) -> Floats:
    """[m, n, u]: the chance of at most u wins between groups of m and n, for u up to half of m n."""
    chance = np.zeros((largest + 1, largest + 1, largest**2 // 2 + 1))
    chance[0, :, 0] = chance[:, 0, 0] = 1.0
    for m in range(1, largest + 1):
        for n in range(1, largest + 1):
            # The greatest value is one of the m, and wins n times, or one of the n.
            chance[m, n] = chance[m, n - 1] * (n / (m + n))
            chance[m, n, n:] += chance[m - 1, n, : max(chance.shape[2] - n, 0)] * (m / (m + n))
    return np.cumsum(chance, axis=2, out=chance)


@compiled()
def _tests(counts: Floats, exact_tails: Floats) -> tuple[Floats, Floats]:
    p, chance = np.empty(counts.shape[1:]), np.empty(counts.shape[1:])
    for w in range(counts.shape[1]):
        for j in range(counts.shape[2]):
            wins, lower, upper, ties = counts[0, w, j], counts[1, w, j], counts[2, w, j], counts[3, w, j]
            pairs, size = lower * upper, lower + upper
            chance[w, j] = wins / pairs
            if min(lower, upper) < FEWEST_IN_A_HALF or ties == size * (size * size - 1):
                p[w, j] = chance[w, j] = np.nan
            elif max(lower, upper) < EXACT_BELOW and ties == 0:
                p[w, j] = min(2 * exact_tails[int(lower), int(upper), int(min(wins, pairs - wins))], 1.0)
            else:
                variance = pairs / 12 * (size + 1 - ties / (size * (size - 1)))
                p[w, j] = math.erfc(max(abs(wins - pairs / 2) - 0.5, 0.0) / math.sqrt(2 * variance))
    return p, chance
