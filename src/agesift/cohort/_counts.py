"""Sequencing counts: which rows are genes, which genes have enough reads, and each library's effective size."""

import re

import numpy as np
import pandas as pd

from agesift.cohort._choices import MOST_FIXED_AGES
from agesift.cohort._matrix import Matrix
from agesift.stats._arrays import Flags, Floats

LEAST_READS, SAFE_READS = 10, 2.5
# HTSeq's, STAR's and featureCounts' tallies of the reads that went to no gene. R puts an X before an underscore.
TALLIES = re.compile(
    r"(?:X?__)?(?:no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)|"
    r"N_(?:unmapped|multimapping|noFeature|ambiguous)|Unassigned_\w+"
)
# The shares of the genes that TMM trims from each end of the log ratios, and of the abundances.
RATIO_TRIM, ABUNDANCE_TRIM = 0.3, 0.05
BLOCK_CELLS = 25_000_000


def tallies(features: "pd.Index[str]") -> Flags:
    found = np.array(features.str.startswith(("__", "X__", "N_", "Unassigned", "no", "am", "too", "align")), dtype=bool)
    found[found] = [TALLIES.fullmatch(name) is not None for name in features[found]]
    return found


def _needed_of(size: float) -> float:
    """A gene that is on in a large group need not be seen in all of it."""
    return min(size, 10 + 0.7 * (size - 10))


def samples_needed(age: Floats, group: pd.Series | None = None) -> int:
    """In how many samples a gene must have enough reads: those of the smallest age group, or a tenth of all.

    Fewer do if a `group` has fewer, at one of those ages or in all.
    """
    sizes = np.unique(age[~np.isnan(age)], return_counts=True)[1]
    in_groups = 1 < len(sizes) <= MOST_FIXED_AGES and sizes.min() > 1
    needed = _needed_of(int(sizes.min())) if in_groups else max(len(age) / 10, 3)
    if group is not None:
        cells = pd.DataFrame({"group": group, "age": age if in_groups else 0 * age}).value_counts()
        needed = min([needed, *map(_needed_of, cells[cells > 1])])
    return min(int(np.ceil(needed)), len(age))


def plentiful(counts: Matrix, depths: Floats, least_reads: float, needed: int) -> Flags:
    """The genes that have `least_reads`, at the median depth, in the `needed` number of samples."""
    enough, seen = least_reads * depths[:, None] / np.median(depths), np.zeros(counts.shape[1])
    for rows, columns, tile in counts.tiles():
        seen[columns] += np.count_nonzero(tile >= enough[rows], axis=0)
    return seen >= needed


def _middle(values: Floats, trim: float) -> Flags:
    """Those whose mean rank is in neither end."""
    ordered, cut = np.sort(values), int(len(values) * trim)
    ends = ordered[[cut, -cut - 1]]
    low, high = (np.searchsorted(ordered, ends, "left") + 1 + np.searchsorted(ordered, ends, "right")) / 2
    above = values >= ends[0] if low >= cut + 1 else values > ends[0]
    below = values <= ends[1] if high <= len(values) - cut else values < ends[1]
    middle: Flags = above & below
    return middle


def _log_factor(own: Floats, reference: Floats) -> float:
    """The trimmed mean of the genes' log ratios, weighted by their binomial precision."""
    both, size, reference_size = (own > 0) & (reference > 0), own.sum(), reference.sum()
    if not both.any():
        return 0.0
    own, reference = own[both], reference[both]
    shares, reference_shares = own / size, reference / reference_size
    ratios, abundances = np.log2(shares / reference_shares), (np.log2(shares) + np.log2(reference_shares)) / 2
    variances = (1 - shares) / own + (1 - reference_shares) / reference
    kept = _middle(ratios, RATIO_TRIM) & _middle(abundances, ABUNDANCE_TRIM) & (variances > 0)
    return float(np.average(ratios[kept], weights=1 / variances[kept])) if kept.any() else 0.0


def _rows(counts: Matrix, rows: slice) -> Floats:
    width = max(BLOCK_CELLS // counts.shape[0], 1)
    parts = [counts.read(slice(start, start + width))[rows] for start in range(0, counts.shape[1], width)]
    return np.array(np.hstack(parts), dtype=np.float64, order="C")


def library_sizes(counts: Matrix) -> tuple[Floats, Floats]:
    """Each sample's reads, and its factor for composition: the trimmed mean of M-values (Robinson and Oshlack 2010)."""
    height = max(BLOCK_CELLS // counts.shape[1], 1)
    blocks = [slice(start, start + height) for start in range(0, counts.shape[0], height)]
    summaries = [
        [block.sum(axis=1), np.quantile(block, 0.75, axis=1), np.sqrt(block).sum(axis=1)]
        for block in (_rows(counts, rows) for rows in blocks)
    ]
    sizes, quartiles, breadths = np.hstack(summaries)
    quartiles /= np.maximum(sizes, np.finfo(float).tiny)
    # The reference has a typical upper quartile; where most of those are 0, it has reads in most genes.
    chosen = int(np.argmin(np.abs(quartiles - quartiles.mean())) if np.median(quartiles) > 0 else np.argmax(breadths))
    reference = _rows(counts, slice(chosen, chosen + 1))[0]
    logs = np.array([_log_factor(own, reference) for rows in blocks for own in _rows(counts, rows)])
    return sizes, np.exp2(logs - logs.mean())
