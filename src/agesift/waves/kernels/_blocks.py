"""Dealing subjects into blocks that each span the whole range of a variable."""

import numpy as np

from agesift.stats._arrays import Floats, Indices

SMALLEST_PILE = 4


def deal(x: Floats, strata: Indices, n_blocks: int, rng: np.random.Generator) -> Indices:
    """A block for each subject. Subjects are sorted by `x` and dealt like cards.

    A stratum is dealt into piles of several subjects, since a block learns nothing from a level of a
    covariate that it holds only once. The piles go to the blocks that are smallest so far.
    """
    blocks = np.empty(len(strata), dtype=np.intp)
    sizes = np.zeros(n_blocks, dtype=np.intp)
    counts = np.bincount(strata)
    # Ties are shuffled: any order that followed from the values would make the blocks too alike.
    members = np.split(np.lexsort((rng.random(len(x)), x, strata)), np.cumsum(counts)[:-1])
    for stratum in np.argsort(-counts, kind="stable"):
        count = counts[stratum]
        n_piles = min(max(count // SMALLEST_PILE, 1), n_blocks) if len(counts) > 1 else n_blocks
        targets = np.argsort(sizes + rng.random(n_blocks))[:n_piles]
        rounds = rng.permuted(np.tile(targets, (count // n_piles, 1)), axis=1).ravel()
        # The cards left over go to the smallest blocks, from random places so that no end is favoured.
        spare = count - len(rounds)
        dealt = np.insert(rounds, rng.integers(0, len(rounds) + 1, spare), targets[:spare])
        blocks[members[stratum]] = dealt
        sizes += np.bincount(dealt, minlength=n_blocks)
    return blocks


def padded_rows(blocks: Indices, n_blocks: int) -> Indices:
    """The rows of each block, (blocks, largest size), with -1 after the last."""
    sizes = np.bincount(blocks, minlength=n_blocks)
    rows = np.full((n_blocks, sizes.max()), -1, dtype=np.intp)
    rows[np.arange(sizes.max()) < sizes[:, None]] = np.argsort(blocks, kind="stable")
    return rows
