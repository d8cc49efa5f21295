"""From the values as given to those that are analysed: which features stay, and on what scale."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._options import check_choice, refuse_unused
from agesift.cohort import _counts as counts
from agesift.cohort import _transforms as transforms
from agesift.cohort._choices import SCALES
from agesift.cohort._matrix import Matrix, Selection
from agesift.cohort._record import LeftOut
from agesift.stats._arrays import Flags, Floats


@dataclass(frozen=True)
class Prepared:
    """For counts, `totals` are the rows' reads and `factors` their TMM factors."""

    values: Matrix
    features: "pd.Index[str]"
    transform: transforms.Transform
    left_out: tuple[LeftOut, ...] = ()
    totals: Floats | None = None
    factors: Floats | None = None
    # Whether some library is so small that depth still shows in the logarithms.
    has_shallow_library: bool = False

    def without(self, unwanted: Flags, reason: str) -> Self:
        if not unwanted.any():
            return self
        entry = LeftOut("feature", reason, tuple(self.features[unwanted]))
        values = Selection(self.values, np.flatnonzero(~unwanted))
        return replace(self, values=values, features=self.features[~unwanted], left_out=(*self.left_out, entry))


def prepare(
    values: Matrix,
    features: "pd.Index[str]",
    samples: np.ndarray,
    age: Floats,
    group: pd.Series | None,
    name: str,
    min_reads: float | None,
) -> Prepared:
    """`age` is NaN for the samples that will not be analysed."""
    check_choice("transform", name, SCALES)
    given = Prepared(values, features, transforms.Transform(name))
    given = given.without(counts.tallies(features), "reads that went to no gene")
    totals = transforms.checked_totals(name, given.values, given.features, samples)
    if name == "logcpm":
        needed = counts.samples_needed(age, group)
        return _normalised(given, totals, needed, counts.LEAST_READS if min_reads is None else min_reads)
    refuse_unused(f"without {option('transform', 'logcpm')}", min_reads=min_reads)
    return replace(given, transform=transforms.centred_log_ratio(given.values)) if name == "clr" else given


def _normalised(given: Prepared, totals: Floats, needed: int, min_reads: float) -> Prepared:
    if not isinstance(min_reads, Real) or not min_reads >= 0:
        raise InputError(f"{option('min_reads')} must be a number from 0 up, not {min_reads!r}.")
    kept = counts.plentiful(given.values, totals, min_reads, needed)
    given = given.without(~kept, f"fewer than {needed} samples have {min_reads:g} reads")
    sizes, factors = counts.library_sizes(given.values) if kept.any() else (totals, np.ones(len(totals)))
    return replace(
        given,
        transform=transforms.per_million(sizes * factors),
        totals=totals,
        factors=factors,
        has_shallow_library=bool(min_reads * sizes.min() < counts.SAFE_READS * np.median(sizes)),
    )
