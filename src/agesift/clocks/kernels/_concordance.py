"""Harrell's concordance, in n log n steps."""

import numpy as np

from agesift.stats._arrays import Flags, Floats


def concordance(time: Floats, event: Flags, risk: Floats) -> float:
    """The share of pairs with a known order of events in which the earlier has the higher risk. Ties count half."""
    # Someone censored at an event's time is known to outlast it.
    order = 2 * np.unique(time, return_inverse=True)[1] + ~event
    ranks, stride = np.unique(risk, return_inverse=True)[1], 2 * len(time)

    def outlasting(groups: np.ndarray, asked: np.ndarray, among: Flags) -> int:
        """Over the events `among`, how many rows of the asked group outlast each."""
        keys, starts = np.sort(groups * stride + order), asked[among] * stride
        return int(
            (np.searchsorted(keys, starts + stride) - np.searchsorted(keys, starts + order[among], "right")).sum()
        )

    # A lower rank shares some leading bits with the event's, and then has a 0 where that has a 1.
    prefixes = (ranks >> bit for bit in range(int(ranks.max()).bit_length()))
    lower = sum(outlasting(prefix, prefix - 1, event & (prefix % 2 == 1)) for prefix in prefixes)
    pairs = outlasting(0 * ranks, 0 * ranks, event)
    return (lower + outlasting(ranks, ranks, event) / 2) / pairs if pairs else np.nan
