"""The seed and the job count, which every analysis takes."""

from numbers import Integral

import numpy as np

from agesift._errors import InputError, option
from agesift._options import whole_number
from agesift.parallel._chunks import available_cores

Seed = int | np.random.Generator | None


def checked_seed(seed: Seed) -> int:
    """A generator, or fresh entropy for None, gives a number, so that the result can state the seed that repeats it."""
    if seed is None or isinstance(seed, np.random.Generator):
        return int(np.random.default_rng(seed).integers(2**32))
    return whole_number("seed", seed, 0)


def checked_jobs(jobs: int | None) -> int:
    """As in joblib, -1 is every core and -2 all but one."""
    if jobs is None:
        return available_cores()
    if not isinstance(jobs, Integral) or jobs == 0:
        raise InputError(f"{option('jobs')} must be 1 or more, or -1 for one per core, not {jobs!r}.")
    return int(jobs) if jobs > 0 else max(available_cores() + 1 + int(jobs), 1)
