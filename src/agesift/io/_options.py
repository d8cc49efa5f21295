"""The options of `read`, checked."""

import csv
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agesift._errors import InputError

Names = str | Sequence[str]


@dataclass(frozen=True)
class Chosen:
    """Features that a function picks by the columns' names. `likely` names help to find the header.

    With `and_all_others`, every column that could be a feature is one too.
    """

    pick: Callable[[Sequence[str]], list[int]]
    likely: Sequence[str]
    and_all_others: bool = False


@dataclass(frozen=True, kw_only=True)
class Options:
    age: str | None
    id: str | None
    subject: str | None
    covariates: list[str]
    categorical: list[str]
    features: list[str] | None
    exclude: list[str]
    age_range: str | None
    missing: list[str]
    sample_sheet: str | None
    transform: str | None
    long: list[str]
    sheet: str | None
    layer: str | None
    object: str | None
    by: str | None
    time: str | None
    time_unit: str | None
    event: str | None
    event_value: str | None
    age_unit: str | None
    score: list[str]

    @property
    def bounds(self) -> tuple[float, float]:
        try:
            low, high = (self.age_range or ":").split(":")
            bounds = float(low or "-inf"), float(high or "inf")
        except ValueError:
            bounds = (1.0, 0.0)
        if not bounds[0] <= bounds[1]:
            raise InputError(f"--age-range must be LOW:HIGH, such as 20:79, not '{self.age_range}'.")
        return bounds


def names(given: Names) -> list[str]:
    listed = next(csv.reader([given], skipinitialspace=True), []) if isinstance(given, str) else given
    return [str(name).strip() for name in listed if str(name).strip()]
