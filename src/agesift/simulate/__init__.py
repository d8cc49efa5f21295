"""Simulated cohorts with a known truth, and what they teach: power, error rates, and the papers' experiments."""

from agesift.simulate.mortality import ClockExample, ClockScenario, SimulatedClocks
from agesift.simulate.named import Simulation, simulate
from agesift.simulate.scenarios import Scenario, Simulated
from agesift.simulate.visits import PaceScenario, SimulatedPaces

__all__ = [
    "ClockExample",
    "ClockScenario",
    "PaceScenario",
    "Scenario",
    "Simulated",
    "SimulatedClocks",
    "SimulatedPaces",
    "Simulation",
    "simulate",
]
