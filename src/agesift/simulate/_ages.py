"""Ages to simulate on: named distributions, described ones, or a list."""

from collections.abc import Callable, Sequence

import numpy as np

from agesift import _grids as grids
from agesift._errors import InputError, option
from agesift.stats._arrays import Floats

Generator = np.random.Generator

# A mixture of two normals fitted by maximum likelihood to the 105 published ages of the iPOP cohort, and their range.
IPOP_MIXTURE = "normal:59.8:6.6:0.6+normal:46.5:8.7:0.4"
IPOP_RANGE = (25.9, 75.2)


def _ipop_like(rng: Generator, n: int) -> Floats:
    """One from each n-th of the distribution, so that the few young people are always there, as they were."""
    many = np.sort(draw(IPOP_MIXTURE, rng, 50 * n))
    inside = many[(IPOP_RANGE[0] <= many) & (many <= IPOP_RANGE[1])]
    return rng.permutation(inside[((np.arange(n) + rng.random(n)) * len(inside) / n).astype(int)])


NAMED: dict[str, Callable[[Generator, int], Floats]] = {
    "uniform": lambda rng, n: rng.uniform(20, 80, n),
    "gaussian": lambda rng, n: rng.normal(52, 9, n),
    "bimodal": lambda rng, n: np.where(rng.random(n) < 0.7, rng.normal(33, 5, n), rng.normal(65, 7, n)),
    "tied": lambda rng, n: np.resize([25.0, 35.0, 45.0, 60.0, 75.0], n),
    "ipop": _ipop_like,
}


def _components(description: str) -> list[tuple[str, float, float, float]]:
    """Each one's family, two parameters and share."""
    components = []
    for part in description.split("+"):
        family, _, rest = part.partition(":")
        first, second, *share = grids.numbers("ages", rest.replace(":", ",") + ",1")
        if (
            family not in ("uniform", "normal")
            or not 1 <= len(share) <= 2
            or share[0] <= 0
            or second <= (first if family == "uniform" else 0)
        ):
            raise ValueError(part)
        components.append((family, first, second, share[0]))
    return components


def checked(ages: str | Sequence[float]) -> str | tuple[float, ...]:
    try:
        if isinstance(ages, str) and ages[:1].isalpha():
            if ages not in NAMED:
                _components(ages)
            return ages
        listed = grids.numbers("ages", ages)
        if not np.ptp(listed):
            raise ValueError(ages)
    except ValueError as error:
        raise InputError(
            f"{option('ages')} must be one of {', '.join(NAMED)}, uniform:LOW:HIGH, normal:MEAN:SD, or numbers that "
            "differ, not "
            f"{ages!r:.80}."
        ) from error
    return tuple(listed.tolist())


def draw(ages: str | Sequence[float], rng: Generator, n: int) -> Floats:
    """A list is used as it is, or for another size at evenly spaced ranks."""
    if not isinstance(ages, str):
        return np.array(ages) if n == len(ages) else np.sort(ages)[((np.arange(n) + 0.5) * len(ages) / n).astype(int)]
    if ages in NAMED:
        return NAMED[ages](rng, n)
    components = _components(ages)
    shares = np.array([share for *_, share in components])
    drawn = np.array([getattr(rng, family)(first, second, n) for family, first, second, _ in components])
    chosen: Floats = drawn[rng.choice(len(shares), n, p=shares / shares.sum()), np.arange(n)]
    return chosen
