"""Limits that differ from sample to sample, as by plate. The cohort's ties show them, though a feature's may not."""

import numpy as np

from agesift.cohort._matrix import Columns
from agesift.stats._arrays import Flags, Floats
from agesift.waves import _tuning as tuning
from agesift.waves.kernels._fills import fill_limits
from agesift.waves.rivals._sd_trend import SdTrend
from agesift.waves.rivals._suspect import Suspect, Unlifted
from agesift.waves.rivals._values import fit_of

NOTE = "Low values are tied at several limits, so a rise had to exceed what a limit could make of the wider noise."


def _has_ties(values: Floats) -> Flags:
    found: Flags = (np.diff(np.sort(values, axis=0), axis=0) == 0).any(axis=0)
    return found


def beyond_plate_limits(
    suspect: Suspect, found: Unlifted, trial: Floats, trend: SdTrend, *, has_fills: bool
) -> Unlifted:
    """Questions the features that rise with the SD. If it `has_fills`, those that show theirs were met already."""
    direction = suspect.along(trend.sds)
    # A few samples may meet each limit only once. And common limits narrow the variance that features borrow.
    is_narrowed = len(trial) < tuning.FEW_UNITS and _has_ties(trial).mean() > 1 / 2
    doubts_untied = len(trial) < tuning.TINY_STUDY or is_narrowed

    def work(features: Columns) -> Flags:
        values = suspect.frame.study.values(features)[suspect.rows]
        rises: Flags = direction @ fit_of(values, suspect.flat).residuals(0) > 0
        rises &= doubts_untied or _has_ties(values)
        return rises & np.isinf(fill_limits(values)) if has_fills else rises

    in_doubt = np.concatenate(list(suspect.frame.runner.map("Finding rises", work)))
    study = suspect.held_to(found.study, trend.lift_at_median * in_doubt)
    return Unlifted(study, found.questioned | in_doubt, (*found.notes, NOTE))
