"""Tells aging researchers whether the signal in their cohort is real."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from agesift.errors import InputError
from agesift.version import __version__

if TYPE_CHECKING:
    from agesift.clusters import ClustersResult, cluster_trajectories
    from agesift.cohort import Cohort
    from agesift.io import read
    from agesift.simulate.demo import demo
    from agesift.smoothing import LoessResult, loess
    from agesift.waves import WavesResult, find_waves
    from agesift.windows import DeswanResult, deswan

__all__ = [
    "ClustersResult",
    "Cohort",
    "DeswanResult",
    "InputError",
    "LoessResult",
    "WavesResult",
    "__version__",
    "cluster_trajectories",
    "demo",
    "deswan",
    "find_waves",
    "loess",
    "read",
]

# Loaded on first use, so that `agesift --help` does not wait for NumPy and pandas.
_HOMES = {
    "Cohort": "cohort",
    "read": "io",
    "demo": "simulate.demo",
    "WavesResult": "waves",
    "find_waves": "waves",
    "LoessResult": "smoothing",
    "loess": "smoothing",
    "DeswanResult": "windows",
    "deswan": "windows",
    "ClustersResult": "clusters",
    "cluster_trajectories": "clusters",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'agesift' has no attribute {name!r}")
    return getattr(import_module(f"agesift.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
