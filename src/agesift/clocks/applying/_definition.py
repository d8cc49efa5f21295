"""What a clock is made of, and the steps in which one kind of clock differs from another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._options import refuse_unused
from agesift._wording import listing
from agesift.clocks._rule import Formula
from agesift.clocks.applying._applied import Notes
from agesift.clocks.applying._inputs import Choices, Inputs
from agesift.clocks.applying._matching import Finder
from agesift.clocks.applying._plausibility import check_coding
from agesift.clocks.published import _files as files
from agesift.cohort._labels import folded
from agesift.cohort._record import LeftOut
from agesift.cohort._roles import PROBE
from agesift.stats._arrays import Floats

# How far a person's beta lies from the reference's, as a root mean square.
BETA_SD = 0.07
# No biological age lies below the first or above the second, in years.
POSSIBLE_YEARS = (-50.0, 200.0)


@dataclass(frozen=True)
class Source:
    """Where a published clock comes from."""

    paper: str = ""
    tissue: str = ""
    terms: str = ""


@dataclass(frozen=True)
class Reference:
    """Values that may stand for a few absent markers, and how far a person's own lie from them.

    They are not needed by a clock that can do without those markers.
    """

    name: str
    values: Floats
    sds: Floats
    is_needed: bool = True


@dataclass(frozen=True, kw_only=True, repr=False)
class Definition:
    method: str
    output: str
    markers: Sequence[str]
    formulas: Sequence[Formula]
    transform: str = "none"
    age_unit: str | None = None
    group_column: str | None = None
    notes: Sequence[str] = ()
    trained_on: Mapping[str, Any] | None = None
    left_out: Sequence[LeftOut] = ()
    inputs: Sequence[Path] = ()
    source: Source | None = None
    score_unit: str = ""
    # That of its file, without the ending.
    name: str = ""

    @property
    def needs_age(self) -> bool:
        return any(formula.rule.needs_age for formula in self.formulas)

    @property
    def unit(self) -> str:
        return self.score_unit or (self.age_unit or ("years" if self.source else "")) * (self.output != "score")

    @cached_property
    def takes_betas(self) -> bool:
        if self.transform != "none" or not all(map(PROBE.fullmatch, self.markers)):
            return False
        # A clock may have been trained on M-values or percentages.
        return self.trained_on is None or all(
            ((own.scaling.means >= 0) & (own.scaling.means <= 1)).all() for own in self.formulas
        )

    @property
    def possible_results(self) -> tuple[float, float]:
        if self.output == "score" or not (self.source or self.trained_on or self.formulas[0].rule.link == "horvath"):
            return -np.inf, np.inf
        if self.trained_on is None:
            return POSSIBLE_YEARS
        oldest = np.abs(self.trained_on.get("age_range") or np.inf).max()
        # A weak clock scatters widely even in its training samples.
        scatter = 5 * max(own.age_line.sd if own.age_line else 0.0 for own in self.formulas)
        return -oldest / 2 - scatter, 2 * oldest + scatter

    @property
    def further_markers(self) -> Sequence[str]:
        """Those that are read though they have no weight."""
        return ()

    @property
    def takes_units(self) -> bool:
        return False

    @property
    def takes_sex(self) -> bool:
        return False

    def marker_named(self, name: str) -> str | None:
        """The marker that a user's name means."""
        return next((marker for marker in self.markers if folded(marker) == folded(name)), None)

    def find(self, marker: str, finder: Finder) -> list[int]:
        return finder.of_marker(marker)

    def places(self, finder: Finder, columns: Mapping[str, str]) -> list[list[int]]:
        """The columns of each marker."""
        mapped = {self.marker_named(name): column for name, column in columns.items()}
        places = [finder.of_marker(mapped[own]) if own in mapped else self.find(own, finder) for own in self.markers]
        for marker in (own for own, found in zip(self.markers, places, strict=True) if own in mapped and not found):
            raise InputError(f"There is no column '{mapped[marker]}'. Correct {option('columns')}.")
        taken = [own[0] for own in places if own]
        if mapped and len(set(taken)) < len(taken):
            raise InputError(f"Two of the clock's markers would come from one column. Correct {option('columns')}.")
        return places

    def groups(self, inputs: Inputs, choices: Choices) -> "pd.Series[str] | None":
        """Each row's, as the key of its label."""
        if self.group_column is None:
            return None
        labels = inputs.groups(self.group_column, choices)
        check_coding(labels, self.formulas, self.group_column)
        return labels

    def prepared(self, values: Floats, names: Sequence[str], choices: Choices, notes: Notes) -> list[str]:
        """Turns measured values into the formula's, in place. Returns cautions."""
        return []

    def reference(self, formula: Formula, values: Floats) -> Reference | None:
        if not all(map(PROBE.fullmatch, self.markers)):
            return None
        if formula.scaling.medians is not None:
            return Reference("the training median", formula.scaling.medians, formula.scaling.sds)
        if files.folder() is None:
            return None
        betas = files.blood_betas(pd.Index(self.markers).str.replace(r"_\w+$", "", regex=True)).to_numpy()
        return Reference("a reference", betas, np.full(len(betas), BETA_SD))

    def results(self, formula: Formula, values: Floats, age: Floats, inputs: Inputs, notes: Notes) -> Floats:
        """Of every row, of which only the formula's own have had their gaps filled."""
        return formula.rule(formula.scaling.standardised(values), age)


def check_choices(clocks: Sequence[Definition], choices: Choices) -> None:
    """Each must apply to one of the clocks."""
    if choices.units and not any(clock.takes_units for clock in clocks):
        raise InputError(
            f"{option('units')} applies to PhenoAge only. Give other clocks the units they were built with."
        )
    if not any(clock.takes_sex for clock in clocks):
        refuse_unused("on clocks that do not need the sex", female=choices.female)
    for keyword in ("columns", "units"):
        for name in getattr(choices, keyword):
            if not any(clock.marker_named(name) for clock in clocks):
                markers = listing((marker for clock in clocks for marker in clock.markers), 15)
                raise InputError(
                    f"{option(keyword)} names '{name}', which is not among the clock's markers: {markers}."
                )
