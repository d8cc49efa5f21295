"""A difference that may be only one of spread, and the study in which spread alone would make none."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from agesift._level import LEVEL
from agesift.stats._arrays import Flags, Floats
from agesift.stats._fdr import benjamini_hochberg
from agesift.stats._linear import orthonormal
from agesift.stats._subjects import Subjects
from agesift.waves._assessment import Assessment
from agesift.waves._study import Study


@dataclass(frozen=True)
class Suspect:
    """A difference along some orthonormal `curves` beside a `null` design, in some `rows` of a frame's study.

    Without that difference, a feature has about one median within each of the `strata`, which flag some of those rows.
    For each feature, `p` is its least p-value, and `misfits` gives the share of variance that the difference leaves.
    """

    frame: Assessment
    rows: Flags
    strata: Flags
    null: Floats
    curves: Floats
    p: Floats
    misfits: Callable[[], Floats]

    @cached_property
    def flat(self) -> Floats:
        """The design of no difference."""
        return orthonormal(self.null, against=self.curves)

    @cached_property
    def units(self) -> Subjects:
        return self.frame.study.only(self.rows).units

    def along(self, sds: Floats) -> Floats:
        """The contrast of length 1 that shows a rise with the samples' `sds`."""
        direction: Floats = orthonormal(np.log(sds)[:, None], against=self.flat).sum(axis=1)
        return direction

    def p_beyond(self, lift: Floats | float) -> Floats:
        """The features' p-values, with so much taken off their z-values."""
        p: Floats = np.minimum(2 * ndtr(ndtri(self.p / 2) + lift), 1.0)
        return p

    def held_to(self, study: Study, lifts: Floats) -> Study:
        """The study, in which no feature's p-value is under that beyond its lift."""
        least_p = self.p_beyond(lifts)
        return replace(study, least_p=least_p if study.least_p is None else np.fmax(least_p, study.least_p))

    def is_past_any_lift(self, shift: float) -> Flags:
        """The features that differ by more than the SDs' `shift` could make them seem to, whatever bends the values.

        Gaussian noise holds twice the information on its log SD that it does on its mean, and no statistic has more.
        """
        found: Flags = benjamini_hochberg(self.p_beyond(np.sqrt(2 * shift))) <= LEVEL
        return found


@dataclass(frozen=True)
class Unlifted:
    """The `study` without what the spread could add. That could decide the own tests of the `questioned` features.

    No feature's p-value falls there: a noisy group that is clipped mostly on one side would seem quiet.
    `notes` say what was done, and are none if the study is the suspect's.
    """

    study: Study
    questioned: Flags
    notes: tuple[str, ...] = ()
