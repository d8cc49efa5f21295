"""Simulated cohorts with a known truth."""

from agesift.simulate.mortality import ClockScenario, SimulatedClocks
from agesift.simulate.scenarios import Scenario, Simulated

__all__ = ["ClockScenario", "Scenario", "Simulated", "SimulatedClocks"]
