"""Biological age clocks: build them, apply them, and audit them. There is a scikit-learn estimator for each method."""

from typing import TYPE_CHECKING

from agesift.lazy import exports

if TYPE_CHECKING:
    from agesift.clocks.estimators import (
        AccelerAgeClock,
        CoxClock,
        DysregulationClock,
        ElasticNetClock,
        EqualWeightsClock,
        GompertzClock,
        KlemeraDoubalClock,
        MultipleRegressionClock,
        PrincipalComponentClock,
        RandomWeightsClock,
        RidgeClock,
    )

__all__ = [
    "AccelerAgeClock",
    "CoxClock",
    "DysregulationClock",
    "ElasticNetClock",
    "EqualWeightsClock",
    "GompertzClock",
    "KlemeraDoubalClock",
    "MultipleRegressionClock",
    "PrincipalComponentClock",
    "RandomWeightsClock",
    "RidgeClock",
]

# The commands never need scikit-learn, which takes a second to load.
__getattr__, __dir__ = exports(__name__, dict.fromkeys(__all__, "estimators"), __all__)
