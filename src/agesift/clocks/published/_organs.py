"""The proteomic organ clocks of Goeminne et al., for Olink's NPX."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agesift._errors import InputError
from agesift.clocks._model import Clock
from agesift.clocks._rule import Formula, unscaled
from agesift.clocks.applying._applied import Notes
from agesift.clocks.applying._definition import Reference
from agesift.clocks.applying._inputs import Choices
from agesift.clocks.applying._matching import Finder
from agesift.clocks.published import _files as files
from agesift.clocks.published._clinical import FEWEST_FOR_A_COHORT
from agesift.stats._arrays import Floats, ratio

# NPX is a base-2 logarithm, and stays within this.
HIGHEST_NPX = 30


@dataclass(frozen=True, kw_only=True, repr=False)
class Organ(Clock):
    """Each protein is scaled to the SD that it has in the UK Biobank, `sds`, where its median is about 0."""

    sds: Floats

    def find(self, marker: str, finder: Finder) -> list[int]:
        return finder.of_protein(marker)

    def prepared(self, values: Floats, names: Sequence[str], choices: Choices, notes: Notes) -> list[str]:
        if len(values) < FEWEST_FOR_A_COHORT:
            raise InputError(f"'{self.method}' is relative to a cohort, so it needs {FEWEST_FOR_A_COHORT} samples.")
        impossible = np.abs(values) > HIGHEST_NPX
        for column in np.flatnonzero(2 * impossible.sum(axis=0) > len(values))[:1]:
            raise InputError(
                f"'{self.method}' takes Olink's NPX, a base-2 logarithm, and '{names[column]}' has a median of "
                f"{np.nanmedian(values[:, column]):.4g}."
            )
        notes.on_cells(impossible, names, "not a possible NPX", is_fault=True)
        values[impossible] = np.nan
        table = pd.DataFrame(values)
        values *= ratio(self.sds, table.std().fillna(0.0).to_numpy())
        return []

    def reference(self, formula: Formula, values: Floats) -> Reference:
        """A cohort's NPX has a zero of its own, so only its own median can stand for a gap."""
        return Reference(
            "this file's median, or 0 if absent", pd.DataFrame(values).median().fillna(0.0).to_numpy(), self.sds
        )


def organ(file: str, tissue: str) -> Clock:
    weights = files.table(file).loc[[tissue]].set_index("Protein")["Coefficient"]
    proteins = weights.drop("Intercept", errors="ignore")
    sds = files.table(f"reference/olink{1500 if '1500' in file else 3000}_deviations.csv")["sd"]
    return Organ(
        method=tissue,
        output="score",
        markers=list(proteins.index),
        formulas=[unscaled(proteins, float(weights.get("Intercept", 0.0)))],
        sds=sds[proteins.index].to_numpy(),
        notes=["The organ clocks are relative to the cohort: compare people within one file, not with their ages."],
    )
