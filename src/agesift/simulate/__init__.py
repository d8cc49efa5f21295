"""Simulated cohorts with a known truth, and what they teach: power, error rates, and the papers' experiments."""

from agesift.simulate.mortality import ClockExample, ClockScenario, SimulatedClocks
from agesift.simulate.named import Simulation, simulate
from agesift.simulate.scenarios import Scenario, Simulated

__all__ = ["ClockExample", "ClockScenario", "Scenario", "Simulated", "SimulatedClocks", "Simulation", "simulate"]
