"""Several clocks on one file: `read_for_clocks` and `apply_clocks`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agesift._declaration import names_or_file
from agesift._errors import InputError, about_file, option
from agesift._wording import listing
from agesift.clocks._loading import load_clock
from agesift.clocks._model import Clock
from agesift.clocks.applying._application import Application
from agesift.clocks.applying._applied import Applied, UncoveredError
from agesift.clocks.applying._definition import Source, check_choices
from agesift.clocks.applying._inputs import Choices, Inputs
from agesift.clocks.applying._reading import read_needed
from agesift.clocks.published._catalogue import members
from agesift.cohort._cohort import Cohort
from agesift.cohort._requirements import check_no_survey, working_on
from agesift.stats._arrays import Floats

Model = str | PathLike[str] | Clock
Models = Model | Sequence[Model]
ABOUT = ["clock", "unit", "n_scored", "coverage", "n_absent", "fill_error", "paper", "tissue", "terms"]
# The other columns of a table of results.
RESERVED = ("sample", "age", "note")


def listed(given: Models | None) -> list[Model]:
    if isinstance(given, str):
        return [*names_or_file("clocks", given)]
    if isinstance(given, PathLike | Clock):
        return [given]
    return [] if given is None else list(given)


class Panel:
    """`clocks` are by the names of their columns. Those that came only with a family are `optional`."""

    def __init__(self, given: Models | None, age_transform: str | None = None) -> None:
        self.clocks: dict[str, Clock] = {}
        self.optional: set[str] = set()
        tables = [
            own for own in listed(given) if isinstance(own, str) and Path(own).suffix.lower() not in ("", ".json")
        ]
        for model in listed(given):
            family = members(model) if isinstance(model, str) else []
            self.optional |= set(family) - set(self.clocks)
            for own in listed(family or model):
                transform = age_transform if own in tables or not tables else None
                self._add(
                    own if isinstance(own, Clock) else load_clock(own, age_transform=transform), is_named=not family
                )

    def _add(self, clock: Clock, *, is_named: bool) -> None:
        stem = name = clock.name or clock.method
        for number in range(2, len(self.clocks) + len(RESERVED) + 2):
            if clock.source or (name not in self.clocks and name not in RESERVED):
                break
            name = f"{stem} ({number})"
        self.clocks[name] = clock
        self.optional -= {name} if is_named else set()


@dataclass(frozen=True)
class Scored:
    """`values` are the markers as the formula took them, for every row of the input."""

    name: str
    clock: Clock
    applied: Applied
    values: Floats


class Scoring:
    """Iterating applies one clock at a time. Afterwards `about` and `cautions` give the account of them all."""

    def __init__(self, panel: Panel, cohort: Cohort, choices: Choices) -> None:
        check_choices(list(panel.clocks.values()), choices)
        self._panel, self._choices, self.inputs = panel, choices, Inputs(cohort)
        self._rows: list[tuple[Any, ...]] = []
        self.cautions: list[str] = []

    def __iter__(self) -> Iterator[Scored]:
        uncovered: dict[str, InputError] = {}
        for name, clock in self._panel.clocks.items():
            try:
                with about_file(name if len(self._panel.clocks) > 1 else None):
                    application = Application(clock, self.inputs, self._choices)
                    applied = application.run()
            except UncoveredError as error:
                if name not in self._panel.optional:
                    raise
                uncovered[name] = error
                continue
            source, scored = clock.source or Source(), int(np.count_nonzero(~np.isnan(applied.results)))
            account = scored, applied.coverage, applied.n_absent, applied.fill_error
            self._rows.append((name, clock.unit, *account, source.paper, source.tissue, source.terms))
            self.cautions += [text for text in (*applied.cautions, *clock.notes) if text not in self.cautions]
            yield Scored(name, clock, applied, application.values)
        if uncovered and not self._rows:
            raise next(iter(uncovered.values()))
        if uncovered:
            self.cautions.append(
                f"Left out, since the file lacks too much of what they need: {listing(uncovered, 40)}."
            )

    @property
    def about(self) -> pd.DataFrame:
        return pd.DataFrame(self._rows, columns=ABOUT)


@dataclass(frozen=True, repr=False, eq=False)
class Predictions:
    """Several clocks' results.

    Attributes
    ----------
    scores : DataFrame
        One row for each row of the input: `sample`, `age`, each clock, each one's divergence, and a `note`.
    clocks : DataFrame
        Each clock's unit, its coverage by weight, the error that filling the rest may cause, and its source.
    cautions : list of str
        What a user of the results must know.
    """

    scores: pd.DataFrame
    clocks: pd.DataFrame
    cautions: list[str]

    def __repr__(self) -> str:
        return f"<Predictions of {listing(self.clocks['clock'])} for {len(self.scores):,} rows>"


def read_for_clocks(
    path: Any, clocks: Models, *, columns: Mapping[str, str] | None = None, jobs: int | None = None, **options: Any
) -> Cohort:
    """Read a cohort with only the markers that some clocks need, which for a methylation array is a small part.

    Parameters
    ----------
    path : path, DataFrame or AnnData
        The data. CpGs may be in rows or in columns.
    clocks : str, path, Clock or a list of them
        Published names or families, saved clocks, or tables of weights.
    columns : dict, optional
        The column that holds each marker, where the names differ.
    jobs : int, optional
        Threads; by default, or with -1, one per core.
    **options
        Those of `agesift.read`.

    Returns
    -------
    Cohort
        For `apply_clocks`, `clock_effects`, `clock_reliability` or `audit_clocks`.

    Examples
    --------
    >>> import agesift, pandas as pd
    >>> table = pd.DataFrame({"age": [31, 62], "cg16867657": [0.48, 0.71], "cg00000029": [0.6, 0.5]})
    >>> list(agesift.read_for_clocks(table, "garagnani").features)
    ['cg16867657']
    """
    return read_needed(list(Panel(clocks).clocks.values()), path, Choices(columns=columns or {}), jobs, options)


def apply_clocks(
    cohort: Cohort,
    clocks: Models,
    *,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    impute: str | None = None,
    female: str | None = None,
) -> Predictions:
    """Apply several clocks, each as `Clock.predict` would.

    Parameters
    ----------
    cohort : Cohort
        The people.
    clocks : str, path, Clock or a list of them
        Published names or families, saved clocks, or tables of weights.
    columns : dict, optional
        The feature that holds each marker, where the names differ.
    units : dict, optional
        The unit of each of PhenoAge's markers, where it is not the published one. CRP's is always needed.
    impute : {'median', 'mean'}, optional
        Fills gaps. By default only a few CpGs are filled, from a reference.
    female : str, optional
        The code that means female, for a clock that needs the sex.

    Returns
    -------
    Predictions
        The results, and each clock's coverage.

    Examples
    --------
    >>> import agesift
    >>> cohort = agesift.simulate.ClockScenario().draw(seed=0).cohort
    >>> clocks = [agesift.fit_clock(cohort, method) for method in ("kdm", "pca")]
    >>> list(agesift.apply_clocks(cohort, clocks).scores)
    ['sample', 'age', 'kdm', 'pca', 'kdm_divergence', 'pca_divergence', 'note']
    """
    choices, panel = (
        Choices(columns=columns or {}, units=units or {}, impute=impute, female=female, by_group=True),
        Panel(clocks),
    )
    with working_on(cohort):
        check_no_survey(cohort)
        return predictions(panel, cohort, choices)


def predictions(panel: Panel, cohort: Cohort, choices: Choices) -> Predictions:
    if not panel.clocks:
        raise InputError(f"Name at least one clock with {option('clocks')}.")
    scoring = Scoring(panel, cohort, choices)
    found = {scored.name: scored.applied for scored in scoring}
    columns = {name: own.results for name, own in found.items()}
    columns |= {f"{name}_divergence": own.divergences for name, own in found.items()}
    notes = [
        " | ".join(f"{name}: {note}" if len(found) > 1 else note for name, note in zip(found, own, strict=True) if note)
        for own in zip(*(applied.notes for applied in found.values()), strict=True)
    ]
    scores = pd.DataFrame({**scoring.inputs.rows[["sample", "age"]], **columns, "note": notes})
    return Predictions(scores, scoring.about, scoring.cautions)
