"""Simulated cohorts with a known truth."""

from agesift.simulate.scenarios import Scenario, Simulated

__all__ = ["Scenario", "Simulated"]
