"""Simulated cohorts by name, and their files."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import asdict, dataclass, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from agesift import _options as options
from agesift._errors import InputError
from agesift._version import __version__
from agesift.cohort._cohort import Cohort
from agesift.io._csv_writer import csv_bytes
from agesift.io._output import Output
from agesift.parallel._settings import Seed, checked_seed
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


@dataclass(frozen=True)
class Simulation:
    """A cohort, and its truth as plain numbers and text."""

    cohort: Cohort
    truth: dict[str, Any]

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the cohort as a CSV file, and the truth beside it.

        Parameters
        ----------
        path : path
            The file, ending in .csv.

        Returns
        -------
        Path
            That of the truth, <name>.truth.json.
        """
        output = cohort_output(path)
        table = self.cohort.to_frame().assign(sample="S" + self.cohort.samples).iloc[np.argsort(self.cohort.input_rows)]
        content = csv_bytes(table.astype(dict.fromkeys(self.cohort.features, np.float32)))
        truth = {"format": "agesift-truth", "version": __version__, "sha256": hashlib.sha256(content).hexdigest()}
        beside = json.dumps(truth | self.truth, indent=1, default=np.generic.item).encode()
        output.write_files({output.path.name: content, str(output.companion): beside})
        return output.path.with_name(str(output.companion))


def cohort_output(path: str | PathLike[str], inputs: Collection[Path] = ()) -> Output:
    file = Path(path).expanduser().resolve()
    return replace(Output.file(file, ".csv", inputs), companion=f"{file.stem}.truth.json")


def simulate(name: str, *, seed: Seed = 0, **settings: Any) -> Simulation:
    """Draw a cohort from a named scenario.

    Parameters
    ----------
    name : str
        Such as "linear", "wave", "pace" or "survival". The error for a wrong name lists all.
    seed : int, Generator or None, default 0
        Fixes the draw.
    **settings
        Attributes of `Scenario`, `PaceScenario` or `ClockScenario`.

    Returns
    -------
    Simulation
        The cohort and its truth.

    Examples
    --------
    >>> from agesift.simulate import simulate
    >>> simulate("hinge", n_samples=50, ages="bimodal", noise="lognormal").truth["verdict"]
    'nonlinear'
    """
    if name not in NAMED:
        raise InputError(f"The scenario must be one of {', '.join(NAMED)}, not '{name}'.")
    (kind, defaults), seed = NAMED[name], checked_seed(seed)
    known = [field.name for field in fields(kind) if field.name not in ("name", "trajectory", "association")]
    for unknown in sorted(set(settings) - set(known))[:1]:
        raise InputError(f"The scenario '{name}' has no setting {unknown}.")
    if name in ("none", "linear"):
        options.refuse_unused("on straight lines", effect=settings.get("effect"), share=settings.get("share"))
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
