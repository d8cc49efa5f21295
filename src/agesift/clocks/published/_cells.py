"""The shares of blood cells, from methylation: least squares on purified cells, with shares that add up to 1."""

from dataclasses import dataclass

import numpy as np

from agesift.clocks._model import Clock
from agesift.clocks._rule import Formula, unscaled
from agesift.clocks.applying._applied import Notes
from agesift.clocks.applying._definition import Reference
from agesift.clocks.applying._inputs import Inputs
from agesift.clocks.published import _files as files
from agesift.stats._arrays import Floats

# A sample whose betas lie further than this from the best mixture, as a root mean square, is not blood.
MOST_MISFIT = 0.15
# The weight of the equation that makes the shares add up to 1.
FIRM = 1e4


@dataclass(frozen=True, kw_only=True, repr=False)
class CellShare(Clock):
    """`profiles` is CpGs x types. A CpG that a sample lacks is left out of its fit."""

    profiles: Floats
    kind: int

    def reference(self, formula: Formula, values: Floats) -> Reference:
        return Reference("", np.zeros(len(self.markers)), np.zeros(len(self.markers)), is_needed=False)

    def results(self, formula: Formula, values: Floats, age: Floats, inputs: Inputs, notes: Notes) -> Floats:
        # SciPy's optimisers are slow to load.
        from scipy.optimize import nnls

        shares, misfits = np.zeros((2, len(values)))
        design = np.vstack([self.profiles, np.full(self.profiles.shape[1], FIRM)])
        for row in np.flatnonzero(~notes.failed):
            target = np.append(values[row], FIRM)
            measured = ~np.isnan(target)
            mixture, distance = nnls(design[measured], target[measured])
            shares[row], misfits[row] = mixture[self.kind], distance / np.sqrt(measured.sum())
        notes.fault(misfits > MOST_MISFIT, "no mixture of blood cells fits this sample")
        return shares


def cell_share(file: str, kind: str) -> Clock:
    table = files.table(file)
    return CellShare(
        method=kind,
        output="score",
        markers=list(table.index),
        formulas=[unscaled(np.ones(len(table)), 0.0)],
        profiles=table.to_numpy(),
        kind=list(table).index(kind),
    )
