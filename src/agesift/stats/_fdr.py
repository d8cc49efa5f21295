"""False discovery rates."""

import numpy as np

from agesift.stats._arrays import Floats, Indices


def benjamini_hochberg(p: Floats) -> Floats:
    """q-values over the tests that could be made; NaN stays NaN."""
    tested = np.flatnonzero(~np.isnan(p))
    descending = tested[np.argsort(-p[tested])]
    q = np.full(len(p), np.nan)
    q[descending] = np.minimum.accumulate(p[descending] * len(tested) / np.arange(len(tested), 0, -1))
    return q


def count_discoveries(p: Floats, level: float) -> Indices:
    """How many q-values along the last axis would be under `level`."""
    ascending = np.sort(p, axis=-1)
    ranks = np.arange(1, p.shape[-1] + 1, dtype=p.dtype)
    ascending *= p.shape[-1] - np.isnan(ascending).sum(axis=-1, keepdims=True).astype(p.dtype)
    passes = ascending < level * ranks
    counts: Indices = np.where(passes.any(axis=-1), p.shape[-1] - passes[..., ::-1].argmax(axis=-1), 0)
    return counts
