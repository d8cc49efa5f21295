"""Which ages a group has, and which of them can be compared with the reference's."""

import numpy as np

from agesift.stats._arrays import Flags, Floats
from agesift.waves import _tuning as tuning


def nearness(ages: Floats) -> float:
    """Within this distance, two of a study's ages are about the same."""
    return float(np.ptp(ages)) / tuning.BANDWIDTHS_IN_RANGE


def fixed_ages(ages: Floats) -> Floats | None:
    """If these sorted ages are a few that were planned, give or take some days: those few."""
    near = nearness(ages)
    runs = np.split(ages, np.flatnonzero(np.diff(ages) > near) + 1)
    if len(ages) < 2 * len(runs) or any(np.ptp(run) > near for run in runs):
        return None
    return np.array([run.mean() for run in runs])


def nearest(ages: Floats, fixed: Floats) -> Floats:
    found: Floats = fixed[np.abs(ages[:, None] - fixed).argmin(axis=1)]
    return found


def comparable(ages: Floats, reference: Floats) -> Flags:
    """Which lie near one of the reference's fixed ages, or else in or near its range."""
    near, fixed = nearness(reference), fixed_ages(reference)
    covered = ages.clip(reference[0], reference[-1]) if fixed is None else nearest(ages, fixed)
    within: Flags = np.abs(ages - covered) <= near
    return within
