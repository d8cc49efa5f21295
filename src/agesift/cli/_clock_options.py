"""The flags of the commands that apply clocks."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from agesift._declaration import names_or_file
from agesift._errors import InputError

Pairs = Annotated[tuple[str, ...], Parameter(consume_multiple=True)]


def _pairs(flag: str, words: tuple[str, ...]) -> dict[str, str]:
    pairs = [pair.partition("=") for word in words for pair in re.split(r",(?=[^,=]+=)", word)]
    if not all(marker and value for marker, _, value in pairs):
        raise InputError(f"{flag} takes MARKER=VALUE, not '{' '.join(words)}'.")
    return {marker.strip(): value.strip() for marker, _, value in pairs}


@Parameter(name="*", group="Applying clocks")
@dataclass(frozen=True, kw_only=True)
class Applying:
    """How to apply clocks.

    Parameters
    ----------
    map
        The column that holds a marker: MARKER=COLUMN ...
    unit
        The unit of one of PhenoAge's markers: MARKER=UNIT ...
    impute
        Fill gaps so. By default a few CpGs are filled from a reference, and any other gap costs its sample's result.
    female
        The code that means female, for GrimAge.
    """

    map: Pairs = ()
    unit: Pairs = ()
    impute: Literal["median", "mean"] | None = None
    female: str | None = None

    def keywords(self) -> dict[str, Any]:
        columns, units = _pairs("--map", self.map), _pairs("--unit", self.unit)
        return {"columns": columns, "units": units, "impute": self.impute, "female": self.female}


APPLYING = Applying()


def clock_files(clocks: str | None) -> list[Path]:
    """Those among the clocks, which no output may replace."""
    return [Path(name) for name in names_or_file("clocks", clocks or "") if Path(name).is_file()]
