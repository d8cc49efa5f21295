"""The scale on which values are analysed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit, ndtri

from agesift._errors import InputError, option
from agesift.cohort._matrix import Matrix
from agesift.stats._arrays import Flags, Floats

# Proportions are kept this far from 0 and 1, which have no logit.
NEAREST_TO_A_BOUND = 1e-3
LARGEST_LOGARITHM = 30


@dataclass(frozen=True)
class Transform:
    """`divisors` holds what each row is divided by: its library size, or its geometric mean.

    `pseudocount` is added first.
    """

    name: str
    divisors: Floats | None = None
    pseudocount: float = 0.0

    def __call__(self, values: Floats, rows: "np.ndarray | slice" = slice(None)) -> Floats:
        """For the values of these rows."""
        if self.name == "none":
            return values
        if self.name == "rank-normal":
            return _rank_normal(values)
        if self.name == "logit":
            logits: Floats = logit(values.clip(NEAREST_TO_A_BOUND, 1 - NEAREST_TO_A_BOUND)) / np.log(2)
            return logits
        values = values + (1.0 if self.name == "log1p" else self.pseudocount)
        if self.divisors is not None:
            values /= self.divisors[rows, None]
        return np.log2(values, out=values)


def _rank_normal(values: Floats) -> Floats:
    """Blom's scores. Tied values share their mean rank."""
    n, by_feature = len(values), np.ascontiguousarray(values.T)
    scores = np.empty(by_feature.shape)
    # Features without ties or gaps all have the same scores, which is several times faster than ranking them.
    plain = (np.diff(np.sort(by_feature)) > 0).all(axis=1)
    scores[np.flatnonzero(plain)[:, None], np.argsort(by_feature[plain])] = _blom(np.arange(1.0, n + 1), n)
    ranks = pd.DataFrame(values[:, ~plain]).rank().to_numpy(float)
    scores[~plain] = _blom(ranks, np.count_nonzero(~np.isnan(ranks), axis=0)).T
    return np.ascontiguousarray(scores.T)


def _blom(ranks: Floats, counts: "int | np.ndarray") -> Floats:
    scores: Floats = ndtri((ranks - 3 / 8) / (counts + 1 / 4))
    return scores


def per_million(depths: Floats) -> Transform:
    """With half a read added, the mean of the logarithm does not depend on the depth, to first order."""
    return Transform("logcpm", (depths + 1) / 1e6, 0.5)


def centred_log_ratio(values: Matrix) -> Transform:
    """If there are zeros, half the least other value is added to all."""
    least, has_zeros, logs = np.inf, False, np.zeros(values.shape[0])
    for _, _, tile in values.tiles():
        least, has_zeros = min(least, float(tile.min(where=tile > 0, initial=np.inf))), has_zeros or not tile.all()
    pseudocount = least / 2 if has_zeros else 0.0
    for rows, _, tile in values.tiles():
        logs[rows] += np.log(tile.astype(float) + pseudocount).sum(axis=1)
    return Transform("clr", np.exp(logs / values.shape[1]), pseudocount)


def _unfit(name: str, tile: Floats) -> Flags:
    if name in ("logcpm", "clr"):
        return ~(tile >= 0)
    if name == "logit":
        return (tile < 0) | (tile > 1)
    return tile <= 0 if name == "log" else tile < 0


def _way_on(name: str, value: float) -> str:
    if np.isnan(value):
        return "Counts and compositions cannot have gaps."
    if value == 0:
        return f"Use {option('transform', 'log1p')}, or declare zeros missing."
    return "It takes proportions from 0 to 1." if name == "logit" else "Is it transformed already?"


def checked_totals(name: str, values: Matrix, features: "pd.Index[str]", samples: np.ndarray) -> Floats:
    """Each row's sum, once the values are known to suit the transform; 0 for a transform that takes anything."""
    totals = np.zeros(values.shape[0])
    if name in ("none", "rank-normal"):
        return totals
    highest = 0.0
    for rows, columns, tile in values.tiles():
        highest = max(highest, float(np.fmax.reduce(tile, axis=None)))
        for row, column in np.argwhere(_unfit(name, tile))[:1]:
            raise InputError(
                f"{option('transform', name)} cannot take the value {tile[row, column]:g} of "
                f"'{features[columns][column]}' in sample {samples[rows][row]}. {_way_on(name, tile[row, column])}"
            )
        totals[rows] += tile.sum(axis=1, dtype=float)
    if name == "logcpm" and highest < LARGEST_LOGARITHM and (totals % 1).any():
        raise InputError(
            f"{option('transform', name)} takes read counts, and these are fractions up to {highest:.3g}. If they are "
            f"transformed already, pass {option('transform', 'none')}."
        )
    if name in ("logcpm", "clr") and len(features) and not totals.all():
        raise InputError(f"Sample {samples[totals == 0][0]} has no reads. Take it out of the file.")
    return totals
