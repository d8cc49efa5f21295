"""The symbols and accessions that come with the features."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import pandas as pd

from agesift._errors import InputError
from agesift.cohort._labels import as_text, folded
from agesift.cohort._roles import is_identifier_heading, is_symbol_heading

# What a reader adds to a name to keep it apart, and an Ensembl ID's version.
SUFFIX = re.compile(r"(?: \([^()]*\))+$|(?<=\d{6})\.\d+$")


@dataclass(frozen=True, eq=False)
class FeatureAnnotation:
    """`table` holds text, and is indexed by the features' names."""

    table: pd.DataFrame = field(default_factory=pd.DataFrame)

    @cached_property
    def _symbol_column(self) -> str | None:
        return next(filter(is_symbol_heading, self.table.columns), None)

    def labels(self, names: Iterable[str]) -> list[str]:
        """As figures show them: with the symbol in front, unless the name has it."""
        names = list(names)
        if self._symbol_column is None:
            return names
        symbols = self.table[self._symbol_column].reindex(names).fillna("")
        return [name if symbol in name else f"{symbol} ({name})" for name, symbol in zip(names, symbols, strict=True)]

    def aliases(self, names: "pd.Index[str]") -> Iterator[tuple[int, str]]:
        """Each identifier of each feature, with the feature's position. A protein group has several in a cell."""
        yield from ((k, part) for k, name in enumerate(names) if ";" in name for part in name.split(";"))
        for heading in filter(is_identifier_heading, self.table.columns):
            for position, cell in enumerate(self.table[heading].reindex(names).fillna("")):
                yield from ((position, alias) for alias in re.split(r"[;,|\s]+|///", cell) if alias)

    def places(self, names: "pd.Index[str]") -> dict[str, set[int]]:
        """The positions of the features that each folded name or identifier could mean."""
        places = defaultdict(set)
        for position, name in chain(enumerate(names), self.aliases(names)):
            places[folded(name)].add(position)
            places[folded(SUFFIX.sub("", name))].add(position)
        return places

    def beside(self, table: pd.DataFrame, key: str) -> pd.DataFrame:
        """With further columns for the features that the column `key` names: all, or only the symbol if they repeat."""
        if self.table.empty:
            return table
        headings = self.table.columns if table[key].is_unique else [self._symbol_column] * bool(self._symbol_column)
        found = self.table[[name for name in headings if name not in table]].reindex(table[key])
        return pd.concat([table, found.set_axis(table.index)], axis=1)


def checked_annotation(given: pd.DataFrame | None) -> FeatureAnnotation:
    if given is None or (isinstance(given, pd.DataFrame) and given.empty):
        return FeatureAnnotation()
    if not isinstance(given, pd.DataFrame) or not given.index.is_unique or not given.columns.is_unique:
        raise InputError("feature_annotations must be a DataFrame with one row for each feature's name.")
    return FeatureAnnotation(given.apply(as_text).astype(object).rename(index=str, columns=str))
