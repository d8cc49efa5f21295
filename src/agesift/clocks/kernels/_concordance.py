"""Harrell's concordance, in n log n steps."""

import numpy as np

from agesift.stats._arrays import Flags, Floats


def concordance(time: Floats, event: Flags, risk: Floats, weights: Floats | None = None) -> float:
    """The share of pairs with a known order of events in which the earlier has the higher risk. Ties count half.

    A pair counts by the product of its `weights`.
    """
    # Someone censored at an event's time is known to outlast it.
    order = 2 * np.unique(time, return_inverse=True)[1] + ~event
    ranks, stride = np.unique(risk, return_inverse=True)[1], 2 * len(time)

    sizes = np.ones(len(time)) if weights is None else weights

    def outlasting(groups: np.ndarray, asked: np.ndarray, among: Flags) -> float:
        """Over the events `among`, how many rows of the asked group outlast each."""
        keys, starts = groups * stride + order, asked[among] * stride
        ascending = np.argsort(keys)
        keys, totals = keys[ascending], np.append(0.0, np.cumsum(sizes[ascending]))
        ends = np.searchsorted(keys, starts + stride), np.searchsorted(keys, starts + order[among], "right")
        return float(sizes[among] @ (totals[ends[0]] - totals[ends[1]]))

    # A lower rank shares some leading bits with the event's, and then has a 0 where that has a 1.
    prefixes = (ranks >> bit for bit in range(int(ranks.max()).bit_length()))
    lower = sum(outlasting(prefix, prefix - 1, event & (prefix % 2 == 1)) for prefix in prefixes)
    pairs = outlasting(0 * ranks, 0 * ranks, event)
    return (lower + outlasting(ranks, ranks, event) / 2) / pairs if pairs else np.nan
