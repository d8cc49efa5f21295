"""The scale on which values are analysed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from agesift._errors import InputError, option
from agesift.cohort._matrix import Matrix
from agesift.stats._arrays import Flags, Floats

# A feature is kept if half the samples have this many reads, at the median depth.
LEAST_READS = 10
LOW_COUNTS = f"under {LEAST_READS} reads in most samples"


@dataclass(frozen=True)
class Transform:
    """`depths` holds each row's library size, for counts."""

    name: str
    depths: Floats | None = None

    def __call__(self, values: Floats, rows: "np.ndarray | slice" = slice(None)) -> Floats:
        """For the values of these rows."""
        if self.name == "rank-normal":
            ranks = pd.DataFrame(values).rank()
            return np.array(ndtri((ranks - 3 / 8) / (ranks.count() + 1 / 4)), order="C")
        if self.depths is not None:
            # With half a read added, the mean of the logarithm does not depend on the depth, to first order.
            values = (values + 0.5) * (1e6 / (self.depths[rows, None] + 1))
        return values if self.name == "none" else np.log2(values + (self.name == "log1p"))


def prepare(name: str, values: Matrix, features: "pd.Index[str]", samples: np.ndarray) -> tuple[Transform, Flags]:
    """Checks that the values suit the transform, and says which features to keep."""
    kept, depths = np.ones(values.shape[1], dtype=bool), np.zeros(values.shape[0])
    if not name.startswith("log"):
        return Transform(name), kept
    for rows, columns, tile in values.tiles():
        unfit = ~(tile >= 0) if name == "logcpm" else tile <= 0 if name == "log" else tile < 0
        if unfit.any():
            row, column = np.argwhere(unfit)[0]
            fix = (
                f"Use {option('transform', 'log1p')}, or declare zeros missing."
                if tile[row, column] == 0
                else "Is it transformed already?"
            )
            raise InputError(
                f"{option('transform', name)} cannot take the value {tile[row, column]:g} of "
                f"'{features[columns][column]}' in sample {samples[rows][row]}. "
                f"{'Counts cannot have gaps.' if np.isnan(tile[row, column]) else fix}"
            )
        depths[rows] += tile.sum(axis=1, dtype=float)
    if name != "logcpm":
        return Transform(name), kept
    for row in np.flatnonzero(depths == 0)[:1]:
        raise InputError(f"Sample {samples[row]} has no reads. Take it out of the file.")
    plentiful, enough = np.zeros(values.shape[1]), LEAST_READS * depths[:, None] / np.median(depths)
    for rows, columns, tile in values.tiles():
        plentiful[columns] += np.count_nonzero(tile >= enough[rows], axis=0)
    return Transform(name, depths), 2 * plentiful >= len(depths)
