"""What an analysis of clocks measures in each sample: clocks that it applies, and scores that it is given."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from agesift._declaration import NAMES
from agesift._errors import InputError, option
from agesift._wording import counted, listing
from agesift.clocks._model import Clock
from agesift.clocks._panel import Models, Panel, Scoring
from agesift.clocks.applying._inputs import Choices
from agesift.cohort._cohort import Cohort
from agesift.cohort._independence import MOST_LOOKED_AT
from agesift.cohort._labels import folded
from agesift.cohort._record import LeftOut
from agesift.cohort._roles import is_survey_column
from agesift.stats._arrays import Floats


@dataclass(frozen=True)
class Measure:
    """In the order of the cohort's samples. A score has no `clock`."""

    name: str
    values: Floats
    unit: str
    is_an_age: bool
    clock: Clock | None = None


def _is_like_age(values: Floats, age: Floats) -> bool:
    """Whether a score that came without a unit is on the scale of age."""
    known = ~np.isnan(values)
    if not known.any():
        return False
    return bool(np.sqrt(np.mean((values - age)[known] ** 2)) < min(age.mean() / 2, 3 * age.std()))


def column_named(cohort: Cohort, name: str, keyword: str) -> "pd.Series[Any]":
    """Among the scores, the covariates, the group, the annotations and the features."""
    groups = {} if cohort.group is None else {cohort.group_name: pd.Series(cohort.group, name=cohort.group_name)}
    columns = {**cohort.annotations, **groups, **cohort.covariates, **cohort.scores}
    for key in (str, folded):
        for own in (own for own in columns if key(str(own)) == key(name)):
            return columns[own]
        for position in (k for k, own in enumerate(cohort.features) if key(own) == key(name)):
            return pd.Series(cohort.chunk(np.array([position]))[:, 0], name=cohort.features[position])
    raise InputError(
        f"{option(keyword)} names '{name}', which the cohort lacks. It has "
        f"{listing([*columns, *cohort.features[:9]], 8)}."
    )


def _score_columns(cohort: Cohort, scores: Any) -> list[tuple[str, "pd.Series[Any]"]]:
    """The cohort's own, unless some are named. Values for each row of the input are added to them."""
    if isinstance(scores, str) or (isinstance(scores, list | tuple) and all(isinstance(name, str) for name in scores)):
        columns = (column_named(cohort, name, "scores") for name in NAMES.checked("scores", scores))
        return [(str(column.name), column) for column in columns]
    given = cohort.aligned(scores, "scores").rename(
        columns=lambda name: f"score_{int(name) + 1}" if name.isdecimal() else name
    )
    return [(str(name), column) for table in (cohort.scores, given) for name, column in table.items()]


class Measures:
    """Iterating gives each measure with its markers, if it has any. No measure gets one of the `taken` names."""

    def __init__(
        self, cohort: Cohort, clocks: Models | None, scores: Any, choices: Choices, taken: Collection[str] = ()
    ) -> None:
        if not cohort.n_samples:
            reasons = "".join(f" Left out {entry}." for entry in cohort.left_out if entry.kind == "sample")
            raise InputError(f"Too few samples: none is left.{reasons} Name the column of ages with {option('age')}.")
        self._cohort, self.panel, self._taken = cohort, Panel(clocks), taken
        self._scoring, self.left_out = Scoring(self.panel, cohort, choices), list[LeftOut]()
        self.scores: dict[str, Floats] = {}
        for label, column in _score_columns(cohort, scores):
            name = f"{label} (score)" if label in taken or label in self.panel.clocks else label
            if name in self.scores or not pd.api.types.is_numeric_dtype(column) or np.isinf(column).any():
                raise InputError(f"The score '{name}' must be given once, and hold finite numbers or gaps.")
            self.scores[name] = column.to_numpy(dtype=float, na_value=np.nan)
        self._filled: list[str] = []

    def require_any(self) -> None:
        if not (self.panel.clocks or self.scores):
            raise InputError(
                f"Name clocks with {option('clocks')}, or columns of their results with {option('scores')}."
            )

    def __iter__(self) -> Iterator[tuple[Measure, Floats | None]]:
        rows, samples = self._cohort.input_rows, self._cohort.samples
        for scored in self._scoring:
            name = f"{scored.name} (saved)" if scored.name in self._taken else scored.name
            values, notes = scored.applied.results[rows], scored.applied.notes[rows]
            causes = pd.Series(notes, dtype=object).str.partition(":")[0].to_numpy()
            for cause in dict.fromkeys(causes[np.isnan(values)]):
                self.left_out.append(
                    LeftOut(
                        "sample", f"for {name} alone, {cause}", tuple(samples[np.isnan(values) & (causes == cause)])
                    )
                )
            if count := int(np.sum(~np.isnan(values) & (notes != ""))):
                self._filled.append(f"{name} ({counted(count, 'sample')})")
            yield (
                Measure(name, values, scored.clock.unit, scored.clock.output != "score", scored.clock),
                scored.values[rows],
            )
        for name, values in self.scores.items():
            if np.isnan(values).any():
                self.left_out.append(LeftOut("sample", f"for {name} alone, no value", tuple(samples[np.isnan(values)])))
            is_an_age = _is_like_age(values, self._cohort.age)
            yield Measure(name, values, (self._cohort.age_unit or "") * is_an_age, is_an_age), None

    @property
    def about(self) -> pd.DataFrame:
        return self._scoring.about

    @property
    def cautions(self) -> list[str]:
        filled = [f"Some missing markers were filled for {listing(self._filled, 40)}."] if self._filled else []
        return [*self._scoring.cautions, *filled, *unused_survey(self._cohort)]


def unused_survey(cohort: Cohort) -> list[str]:
    columns = [name for entry in cohort.left_out if entry.kind == "column" for name in entry.names[:MOST_LOOKED_AT]]
    if cohort.sampling or not (found := list(filter(is_survey_column, columns))):
        return []
    return [
        f"No survey design was given, though the file has {listing(found)}. The results describe this sample alone."
    ]
