"""A cohort's verdict, without the tables that explain it."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from agesift._errors import InputError
from agesift._wording import listing
from agesift.cohort import _requirements as requirements
from agesift.cohort._cohort import Cohort
from agesift.cohort._record import LeftOut
from agesift.parallel._chunks import Progress
from agesift.stats._arrays import Indices
from agesift.waves._assessment import Assessment
from agesift.waves._designs import TREND
from agesift.waves._model import NOTES
from agesift.waves._study import Study
from agesift.waves.rivals._ladder import Ladder


def untested(names: "pd.Index[str]", frame: Assessment) -> list[LeftOut]:
    notes = frame.features["note"].astype(int)
    return [LeftOut("feature", NOTES[note], tuple(names[notes == note])) for note in np.unique(notes) if note]


def challenged(
    cohort: Cohort,
    rivals: Collection[str],
    jobs: int = 1,
    progress: Progress | None = None,
    features: Indices | None = None,
    *,
    sharpens: bool = True,
) -> Ladder:
    """On all features, or on these."""
    given = Assessment(Study.of(cohort, features), jobs, progress)
    notes, names = given.features["note"], cohort.features if features is None else cohort.features[features]
    varying = (notes == 0) | (notes == NOTES.index("a straight line of age"))
    misfits = pd.DataFrame(given.features["misfit"].T, names, ["line_misfit", "curve_misfit"])
    misfits["df"] = np.maximum(given.features["n"] - given.model.models.widths[TREND], 1)
    requirements.check_age_copies(misfits[varying & (given.features["n"] >= requirements.FEWEST_SUBJECTS)], cohort.age)
    if (notes != 0).all():
        raise InputError(f"No feature can be tested. Left out {listing(untested(names, given))}.")
    if np.isnan(given.p_age):
        raise InputError("The covariates leave too few independent samples to test age. Use fewer covariates.")
    return Ladder(cohort, given, rivals, sharpens=sharpens)
