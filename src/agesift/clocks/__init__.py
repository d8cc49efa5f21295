"""Biological age clocks as scikit-learn estimators: one for each method of `agesift.fit_clock`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agesift.clocks._estimators import *  # noqa: F403


def __getattr__(name: str) -> Any:
    """The commands never need scikit-learn, which takes a second to load."""
    if name == "__all__" or name.endswith("Clock"):
        return getattr(import_module("agesift.clocks._estimators"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
