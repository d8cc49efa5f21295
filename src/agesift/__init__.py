"""Tells aging researchers whether the signal in their cohort is real."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from agesift.errors import InputError
from agesift.version import __version__

if TYPE_CHECKING:
    from agesift.cohort import Cohort
    from agesift.io import read
    from agesift.simulate.demo import demo
    from agesift.waves import WavesResult, find_waves

__all__ = ["Cohort", "InputError", "WavesResult", "__version__", "demo", "find_waves", "read"]

# Loaded on first use, so that `agesift --help` does not wait for NumPy and pandas.
_HOMES = {
    "Cohort": "cohort",
    "read": "io",
    "demo": "simulate.demo",
    "WavesResult": "waves",
    "find_waves": "waves",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'agesift' has no attribute {name!r}")
    return getattr(import_module(f"agesift.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
