"""Methylation clocks, from biolearn's tables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from agesift.clocks._model import Clock
from agesift.clocks._rule import Formula, Link, unscaled
from agesift.clocks.applying._applied import LEAST_COVERAGE, Notes, UncoveredError
from agesift.clocks.applying._definition import BETA_SD, Reference
from agesift.clocks.applying._inputs import Choices, Inputs
from agesift.clocks.applying._plausibility import impossible_betas
from agesift.clocks.published import _files as files
from agesift.stats._arrays import Floats

# The background probes are ranked in blocks of about this many values.
BLOCK_CELLS = 2_000_000


def _weights(file: str) -> tuple["pd.Series[float]", float]:
    weights = files.table(file)["CoefficientTraining"]
    return weights.drop("intercept", errors="ignore"), float(weights.get("intercept", 0.0))


def linear(file: str, intercept: float | None = None, link: Link = "none", kind: type[Clock] = Clock) -> Clock:
    """`intercept` takes the place of the table's."""
    weights, listed = _weights(file)
    formula = unscaled(weights, listed if intercept is None else intercept, link=link)
    return kind(method=file, output="score", markers=list(weights.index), formulas=[formula])


def epitoc2() -> Clock:
    """The mean over CpGs of 2 (beta - beta0) / (delta (1 - beta0))."""
    table = files.table("EpiTOC2.csv")
    weights = 2 / (table["delta"] * (1 - table["beta0"])) / len(table)
    formula = unscaled(weights, -float(weights @ table["beta0"]))
    return Clock(method="epitoc2", output="score", markers=list(table.index), formulas=[formula])


class GrimAge(Clock):
    @property
    def takes_sex(self) -> bool:
        return True

    def groups(self, inputs: Inputs, choices: Choices) -> "pd.Series[str]":
        return inputs.sexes(choices)


def grimage(file: str) -> Clock:
    """Its surrogates, their Cox model and its scaling to years are all linear, so they make one sum."""
    table = files.table(file)
    parts = {str(name): own.set_index("var")["beta"] for name, own in table.groupby(level=0)}
    cox, scaling = parts.pop("COX"), parts.pop("transform")
    terms = pd.concat([cox[["Age", "Female"]], *(cox[name] * own for name, own in parts.items())])
    weights = terms.groupby(level=0).sum() * scaling["sd_age"] / scaling["sd_cox"]
    intercept = weights["Intercept"] + scaling["m_age"] - scaling["m_cox"] * scaling["sd_age"] / scaling["sd_cox"]
    probes = weights.drop(["Intercept", "Age", "Female"])
    formulas = [
        replace(unscaled(probes, intercept + shift, weights["Age"]), group=sex)
        for sex, shift in (("female", weights["Female"]), ("male", 0.0))
    ]
    return GrimAge(method=file, output="score", markers=list(probes.index), formulas=formulas, age_unit="years")


class DunedinPace(Clock):
    """Each sample's 20,000 background probes are given the quantiles of the Dunedin Study's means."""

    @property
    def _means(self) -> "pd.Series[float]":
        return files.table("DunedinPACE_Gold_Means.csv")["mean"]

    @property
    def further_markers(self) -> Sequence[str]:
        return list(self._means.index.difference(list(self.markers)))

    def reference(self, formula: Formula, values: Floats) -> Reference:
        return Reference(
            "the Dunedin Study's means", self._means[list(self.markers)].to_numpy(), np.full(len(self.markers), BETA_SD)
        )

    def results(self, formula: Formula, values: Floats, age: Floats, inputs: Inputs, notes: Notes) -> Floats:
        """Only the clock's own CpGs need a rank, which is a sum over blocks of the background."""
        others, measured = self.further_markers, np.full(len(values), len(self.markers))
        doubled_ranks, width = _doubled_ranks(values, values), max(BLOCK_CELLS // len(values), 1)
        for names in (others[start : start + width] for start in range(0, len(others), width)):
            block = inputs.values([inputs.finder.of_marker(name) for name in names])
            gaps = np.isnan(block) | impossible_betas(block, names)
            measured += len(names) - gaps.sum(axis=1)
            doubled_ranks += _doubled_ranks(values, np.where(gaps, self._means[list(names)].to_numpy(), block))
        shares = measured / len(self._means)
        if shares.max() < LEAST_COVERAGE:
            raise UncoveredError(
                f"'{self.method}' is normalised on {len(self._means):,} probes, and needs {LEAST_COVERAGE:.0%} of "
                f"them. The file has {shares.max():.0%}. Give the whole array, not only the clock's CpGs."
            )
        notes.fault(shares < LEAST_COVERAGE, "too many of the probes that normalise it are missing")
        for count in np.unique(measured[shares < 1]):
            notes.remark(measured == count, f"{len(self._means) - count:,} background probes filled")
        # Ties share their mean rank, which may lie between two quantiles.
        targets = np.sort(self._means)
        return formula.rule((targets[(doubled_ranks - 1) // 2] + targets[doubled_ranks // 2]) / 2, age)


def _doubled_ranks(values: Floats, among: Floats) -> np.ndarray:
    """For each value, how many of its row in `among` are lower, plus how many are not higher."""
    pairs = zip(np.sort(among, axis=1), values, strict=True)
    return np.array([row.searchsorted(own) + row.searchsorted(own, "right") for row, own in pairs])
