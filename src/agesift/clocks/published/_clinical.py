"""PhenoAge (Levine et al. 2018) and MetaboHealth (Deelen et al. 2019)."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._wording import listing
from agesift.clocks._model import Clock
from agesift.clocks._rule import unscaled
from agesift.clocks.applying._applied import Notes
from agesift.clocks.applying._inputs import Choices
from agesift.clocks.applying._matching import Finder
from agesift.cohort._labels import folded
from agesift.stats._arrays import Floats

# With this many values, their median can be held to what is usual and not only to what is possible.
FEWEST_FOR_A_COHORT = 10
NAMED_LIKE_A_LOG = re.compile(r"(?:ln|log)|.*[\W_](?:ln|log)", re.IGNORECASE)


def _plain(name: str) -> str:
    """'S-HDL-L' and 's_hdl_l' are one name, and so are 'µmol/L' and 'umol/l'."""
    return re.sub(r"[^a-z0-9%]", "", folded(name).replace("\N{GREEK SMALL LETTER MU}", "u"))


@dataclass(frozen=True)
class Analyte:
    """`units` holds the factor to the published unit, which is first. The ranges are in that unit."""

    weight: float
    units: Mapping[str, float]
    usual_median: tuple[float, float]
    possible: tuple[float, float]


_COUNTS = {"1000/uL": 1, "10^3/uL": 1, "10^9/L": 1, "K/uL": 1, "/nL": 1, "/uL": 1e-3, "cells/uL": 1e-3}
ANALYTES = {
    "albumin": Analyte(-0.03359355, {"g/L": 1, "g/dL": 10}, (25, 55), (8, 80)),
    "creatinine": Analyte(0.009506491, {"umol/L": 1, "mg/dL": 88.42, "mmol/L": 1000}, (35, 160), (8, 3000)),
    "glucose": Analyte(0.1953192, {"mmol/L": 1, "mg/dL": 1 / 18.016}, (3.5, 12), (0.5, 55)),
    "crp": Analyte(0.09536762, {"mg/dL": 1, "mg/L": 0.1}, (0.035, 1.2), (1e-4, 100)),
    "lymphocytes": Analyte(-0.01199984, {"%": 1, "fraction": 100}, (8, 60), (1, 100)),
    "mcv": Analyte(0.02676401, {"fL": 1}, (70, 110), (35, 170)),
    "rdw": Analyte(0.3306156, {"%": 1, "fraction": 100}, (10, 20), (5, 38)),
    "alp": Analyte(0.001868778, {"U/L": 1, "IU/L": 1, "ukat/L": 60}, (30, 300), (5, 10_000)),
    "wbc": Analyte(0.05542406, _COUNTS, (3, 15), (0.05, 1000)),
}
# Weights of the standardised logarithms, and the names that Nightingale's files use.
METABOLITES = {
    "pufa_fa": (-0.251264, "PUFA_pct"),
    "glyca": (0.280179, "gp"),
    "glucose": (0.148393, "glc"),
    "s_hdl_l": (-0.141912,),
    "xxl_vldl_l": (-0.223686,),
    "albumin": (-0.113291, "alb"),
    "phenylalanine": (0.124227, "phe"),
    "acetoacetate": (0.078705, "acace"),
    "isoleucine": (0.205707, "ile"),
    "vldl_diameter": (-0.160138, "vldl_d", "VLDL_size"),
    "leucine": (-0.195741, "leu"),
    "valine": (-0.143698, "val"),
    "histidine": (-0.069223, "his"),
    "lactate": (0.062262, "lac"),
}


class _Published(Clock):
    """Its markers go by several names."""

    ALIASES: ClassVar[Mapping[str, Sequence[object]]]

    def _names(self, marker: str) -> set[str]:
        return {_plain(name) for name in (marker, *self.ALIASES.get(marker, ())) if isinstance(name, str)}

    def marker_named(self, name: str) -> str | None:
        return next((marker for marker in self.markers if _plain(name) in self._names(marker)), None)

    def find(self, marker: str, finder: Finder) -> list[int]:
        known = self._names(marker)
        matches = [k for k, name in enumerate(finder.names) if _plain(name) in known]
        if len(matches) > 1:
            raise InputError(
                f"{marker} could be any of the columns {listing(finder.names[k] for k in matches)}. Choose with "
                f"{option('columns', {marker: 'COLUMN'})}."
            )
        return matches


class PhenoAge(_Published):
    ALIASES: ClassVar = {
        "albumin": ["alb"],
        "creatinine": ["creat"],
        "crp": ["hsCRP"],
        "lymphocytes": ["lymph", "lymphocyte"],
    }

    @property
    def takes_units(self) -> bool:
        return True

    @property
    def possible_results(self) -> tuple[float, float]:
        """Each value is held to what is possible. In organ failure, the formula does give centuries."""
        return -np.inf, np.inf

    def prepared(self, values: Floats, names: Sequence[str], choices: Choices, notes: Notes) -> list[str]:
        declared = {self.marker_named(marker): unit for marker, unit in choices.units.items()}
        if "crp" not in declared:
            raise InputError(
                "CRP's values cannot tell mg/dL from mg/L, and the wrong one moves PhenoAge by 2.4 years. Add "
                f"{option('units', {'crp': 'mg/dL'})} or {option('units', {'crp': 'mg/L'})}."
            )
        cautions = []
        for column, name, (marker, analyte) in zip(values.T, names, ANALYTES.items(), strict=True):
            if NAMED_LIKE_A_LOG.match(name):
                raise InputError(f"'{name}' is named like a logarithm, and PhenoAge takes {marker} as it was measured.")
            unit = _unit(marker, analyte, declared.get(marker))
            cautions += _check_plausible(column, name, marker, unit)
            column *= analyte.units[unit]
            impossible = (column < analyte.possible[0]) | (column > analyte.possible[1])
            notes.fault(impossible, f"{name} is not possible in {unit}: a code for missing, or another unit?")
            column[impossible] = np.nan
        crp = list(ANALYTES).index("crp")
        values[:, crp] = np.log(values[:, crp])
        return cautions


def _unit(marker: str, analyte: Analyte, declared: str | None) -> str:
    for unit in analyte.units:
        if declared is None or _plain(unit) == _plain(declared):
            return unit
    raise InputError(f"The unit of {marker} must be one of {', '.join(analyte.units)}, not '{declared}'.")


def _check_plausible(values: Floats, column: str, marker: str, unit: str) -> list[str]:
    """Refuses a median that is impossible, or in a cohort one that is unusual where another unit makes it usual.

    CRP differs tenfold between real cohorts, so it gets only a caution.
    """
    known, analyte = values[~np.isnan(values)], ANALYTES[marker]
    if not len(known):
        return []
    median, (low, high) = float(np.median(known)), analyte.usual_median
    fitting = [other for other, factor in analyte.units.items() if low <= median * factor <= high]
    possible = analyte.possible[0] <= median * analyte.units[unit] <= analyte.possible[1]
    doubted = (
        len(known) >= FEWEST_FOR_A_COHORT and unit not in fitting and (fitting or marker in ("lymphocytes", "rdw"))
    )
    if possible and doubted and marker == "crp":
        return [f"CRP's median of {median:.3g} is unusual in {unit}, and usual in {fitting[0]}. Check its unit."]
    if not possible or doubted:
        causes = {"lymphocytes": "It may be a count, not a share.", "rdw": "It may be RDW-SD in fL, not RDW-CV."}
        cause = (
            f"It fits {fitting[0]}: pass {option('units', {marker: fitting[0]})}."
            if fitting
            else causes.get(marker, f"Check {option('columns')}.")
        )
        raise InputError(f"The median of '{column}', {median:.4g}, is implausible for {marker} in {unit}. {cause}")
    return []


class MetaboHealth(_Published):
    ALIASES: ClassVar = METABOLITES

    def prepared(self, values: Floats, names: Sequence[str], choices: Choices, notes: Notes) -> list[str]:
        table = pd.DataFrame(values, columns=list(names))
        if len(negative := table.columns[(table < 0).any()]):
            raise InputError(
                f"MetaboHealth takes concentrations, not their logarithms, and {listing(negative)} go below 0."
            )
        if len(scarce := table.columns[(table.count() < FEWEST_FOR_A_COHORT) | (table.nunique() < 2)]):
            raise InputError(
                f"MetaboHealth is relative to a cohort, so each marker needs {FEWEST_FOR_A_COHORT} values that vary. "
                f"Too few in {listing(scarce)}."
            )
        logs = pd.DataFrame(np.log(table + (table == 0).any()))
        values[:] = (logs - logs.mean()) / logs.std()
        return []


def phenoage() -> Clock:
    # The paper's two steps, through 10-year risk and back, in one line that cannot overflow.
    per_log_hazard = 1 / 0.090165
    intercept = 141.50225 + per_log_hazard * (math.log(0.0055305 * 1.51714 / 0.007692696) - 19.90667)
    weights = [per_log_hazard * analyte.weight for analyte in ANALYTES.values()]
    published = ", ".join(
        f"{marker} {next(iter(analyte.units))}" for marker, analyte in ANALYTES.items() if marker != "crp"
    )
    return PhenoAge(
        method="phenoage",
        output="biological_age",
        markers=list(ANALYTES),
        formulas=[unscaled(weights, intercept, per_log_hazard * 0.08035356)],
        age_unit="years",
        notes=[
            f"Units that are not declared are taken as published: {published}.",
            "This is the paper's formula, with ln(CRP). The BioAge package takes ln(1 + CRP), which gives about 2 "
            "years more.",
        ],
    )


def metabohealth() -> Clock:
    return MetaboHealth(
        method="metabohealth",
        output="score",
        markers=list(METABOLITES),
        formulas=[unscaled([float(entry[0]) for entry in METABOLITES.values()], 0.0)],
        notes=["MetaboHealth is relative to the cohort: a person's score depends on who else is in the file."],
    )
