"""Which columns hold a marker, under the names that arrays and their vendors give it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from agesift._errors import InputError, option
from agesift._wording import listing
from agesift.cohort._feature_annotation import SUFFIX
from agesift.cohort._labels import folded
from agesift.cohort._roles import PROBE

# seq.10000.28 in SomaDataIO, 10000-28 in an ADAT file, and CRYBB2 (10000-28) as agesift reads one.
SEQ_ID = re.compile(r"(?:seq(?:id)?[._]|x(?=\d+\.)|.* \(|(?=\d+-))(\d{4,5})[-._](\d{1,3})(?:[_.]\d)?\)?")


def _key(name: str) -> str:
    name = folded(name)
    if probe := PROBE.fullmatch(name):
        return probe[1]
    reagent = SEQ_ID.fullmatch(name)
    return f"{reagent[1]}-{reagent[2]}" if reagent else name


class Finder:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = names

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for position, name in enumerate(self.names):
            places[_key(name)].append(position)
        return dict(places)

    @cached_property
    def _by_stem(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for position, name in enumerate(self.names):
            places[folded(SUFFIX.sub("", name))].append(position)
        return dict(places)

    def of_marker(self, marker: str) -> list[int]:
        """None if it is absent, and several only for the repeats of a probe."""
        found = self._places.get(key := _key(marker), [])
        if len(found) < 2 or (PROBE.fullmatch(key) and key == folded(marker)):
            return found
        exact = [k for k in found if self.names[k] == marker]
        if len(exact) != 1 and not PROBE.fullmatch(key):
            raise InputError(
                f"'{marker}' could be any of the columns {listing(self.names[k] for k in found)}. Give them different "
                f"names, and choose with {option('columns')}."
            )
        return exact or found

    def of_protein(self, symbol: str) -> list[int]:
        """Olink measures some proteins in several panels."""
        return self._by_stem.get(folded(symbol), [])
