"""Simulated cohorts with a known truth, and what they teach: power, error rates, and the papers' experiments."""

from agesift.simulate._mortality import ClockExample, ClockScenario, SimulatedClocks
from agesift.simulate._named import Simulation, simulate
from agesift.simulate._scenarios import Scenario, Simulated
from agesift.simulate._visits import PaceScenario, SimulatedPaces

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
