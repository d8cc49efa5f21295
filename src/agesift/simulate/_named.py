"""Simulated cohorts by name, and their files."""

import hashlib
import json
from dataclasses import asdict, dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from agesift import _options as options
from agesift._errors import InputError
from agesift._version import __version__
from agesift.cohort._cohort import Cohort
from agesift.io._writing import check_writable, csv_bytes, write_file
from agesift.simulate._mortality import ASSOCIATIONS, EXAMPLES, ClockExample, ClockScenario
from agesift.simulate._scenarios import CRESTS, TRAJECTORIES, Scenario, Simulated
from agesift.simulate._visits import PaceScenario, SimulatedPaces

SLOPE_SD = 0.02
Kind = type[Scenario] | type[ClockScenario] | type[ClockExample] | type[PaceScenario]
NAMED: dict[str, tuple[Kind, dict[str, Any]]] = {
    "none": (Scenario, {}),
    **{name: (Scenario, {"trajectory": name, "slope_sd": SLOPE_SD}) for name in TRAJECTORIES},
    "waves": (Scenario, {"trajectory": "two-waves", "slope_sd": SLOPE_SD}),
    "survival": (ClockScenario, {}),
    "pace": (PaceScenario, {}),
    "birth-cohort": (PaceScenario, {"slope": 0.0, "own_sd": 0.0, "birth_cohort": 0.15}),
    **{f"clock-{name}": (ClockScenario, {"association": name}) for name in ASSOCIATIONS},
    **{f"clock-{name}": (ClockExample, {"name": name}) for name in EXAMPLES},
}
TRUTH_START = b'{\n "format": "agesift-truth"'


@dataclass(frozen=True)
class Simulation:
    """A cohort, and its truth as plain numbers and text."""

    cohort: Cohort
    truth: dict[str, Any]

    def save(self, path: str | PathLike[str]) -> Path:
        """Writes a CSV file, and the truth beside it as <name>.truth.json, whose path it returns."""
        path = Path(path)
        if path.suffix.lower() != ".csv":
            raise InputError(f"A simulated cohort is saved as CSV, so {path} must end in .csv.")
        beside = path.with_suffix(".truth.json")
        check_writable(beside, (TRUTH_START,))
        # A simulated cohort looks like a real one. Only its checksum in the truth tells them apart.
        is_ours = path.is_file() and beside.is_file() and _checksum(path.read_bytes()).encode() in beside.read_bytes()
        table = self.cohort.to_frame().assign(sample="S" + self.cohort.samples).iloc[np.argsort(self.cohort.input_rows)]
        content = csv_bytes(table.astype(dict.fromkeys(self.cohort.features, np.float32)))
        write_file(path, content, (b"",) * is_ours)
        truth = {"format": "agesift-truth", "version": __version__, "sha256": _checksum(content), **self.truth}
        write_file(beside, json.dumps(truth, indent=1).encode(), (TRUTH_START,))
        return beside


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def simulate(name: str, seed: int = 0, **settings: Any) -> Simulation:
    """Draws a named scenario. The settings are attributes of `Scenario`, `PaceScenario` or `ClockScenario`.

    Examples
    --------
    >>> simulate("hinge", n_samples=50, ages="bimodal", noise="lognormal").truth["verdict"]
    'nonlinear'
    """
    options.check_choice("The scenario", name, NAMED)
    options.checked_jobs(seed, None)
    kind, defaults = NAMED[name]
    known = [field.name for field in fields(kind) if field.name not in ("name", "trajectory", "association")]
    for unknown in sorted(set(settings) - set(known))[:1]:
        raise InputError(f"The scenario '{name}' has no setting {unknown}. It has {', '.join(known)}.")
    scenario = kind(**defaults | settings)
    drawn = scenario.draw(seed)
    truth = {"scenario": name, "seed": seed, "settings": asdict(scenario)}
    if isinstance(drawn, Simulated):
        assert isinstance(scenario, Scenario)
        return Simulation(drawn.cohort, truth | _trajectory_truth(scenario, drawn))
    if isinstance(drawn, SimulatedPaces):
        slopes = [
            {"feature": name, "slope": slope}
            for name, slope in zip(drawn.cohort.features, drawn.slopes.tolist(), strict=True)
        ]
        return Simulation(drawn.cohort, truth | {"features": slopes, "paces": dict(enumerate(drawn.paces.tolist()))})
    people = {f"S{row}": value for row, value in enumerate(drawn.divergence.tolist())}
    return Simulation(drawn.cohort, truth | {"features": drawn.slopes.to_dict("records"), "divergence": people})


def _trajectory_truth(scenario: Scenario, drawn: Simulated) -> dict[str, Any]:
    curved = drawn.effects[1:].any()
    crests = [age for age in CRESTS.get(scenario.trajectory, []) if curved and drawn.age.min() < age < drawn.age.max()]
    features = zip(drawn.cohort.features, drawn.effects.T.tolist(), strict=True)
    return {
        "verdict": "waves" if crests else "nonlinear" if curved else "linear" if scenario.slope_sd else "no-change",
        "crests": crests,
        "features": [{"feature": name, "slope": slope, "shapes": sizes} for name, (slope, *sizes) in features],
    }
