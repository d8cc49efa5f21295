"""Columns that tools name after a sample's file, or with a prefix, and not by its ID."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from agesift._errors import InputError
from agesift._wording import listing
from agesift.cohort._labels import folded, label_key
from agesift.io._table import Table

# MaxQuant's, the best first. It writes 0 for a protein that it did not quantify.
PREFIXES = ("LFQ intensity ", "Intensity ", "iBAQ ")
MOST_WORDS, MOST_COLUMNS = 8, 2000
# It marks these rows with a plus.
UNWANTED = {
    "reverse": "a decoy",
    "potential contaminant": "a contaminant",
    "contaminant": "a contaminant",
    "only identified by site": "identified only by a site",
}


def _stems(name: str) -> Iterator[str]:
    """A path's parts from the last, each cut ever shorter; and what R makes of a name that starts with a digit."""
    for part in reversed(re.split(r"[/\\]", name)):
        yield part
        yield from (part[: mark.start()] for mark in reversed(list(re.finditer(r"[._]", part))))
    if re.fullmatch(r"X\d.*", name):
        yield name[1:]
    # STAR adds its own names without a mark, and a date or an accession may stand in front.
    words = re.split(r"[._]|(?=ReadsPerGene|Aligned)", re.split(r"[/\\]", name)[-1])[:MOST_WORDS]
    for start, stop in sorted(combinations(range(len(words) + 1), 2), key=lambda ends: ends[0] - ends[1]):
        if not (run := "_".join(words[start:stop])).isdigit() or not start:
            yield run


def _like_r(key: str) -> str:
    """R's read.table writes a point for a dash or a space."""
    return re.sub(r"[- ]", ".", key)


def _renamed(table: Table, found: dict[int, str]) -> Table:
    for name, uses in Counter(found.values()).items():
        if uses > 1:
            columns = listing(table.names[k] for k, own in found.items() if own == name)
            raise InputError(f"The columns {columns} could all be the sample '{name}'. Keep one, or list each apart.")
    first = min(found)
    note = f"Took columns such as '{table.names[first]}' for samples such as '{found[first]}'"
    return replace(table, names=[found.get(k, name) for k, name in enumerate(table.names)]).noting(note)


def without_decoys(table: Table) -> Table:
    """MaxQuant's rows that are no proteins of the sample."""
    for column, name in enumerate(table.names):
        if folded(name) in UNWANTED and set(table.text(column).dropna()) == {"+"}:
            marked = table.text(column).notna().to_numpy()
            names = table.text(min(table.own))[marked]
            table = table.take(np.flatnonzero(~marked)).leaving_out("feature", UNWANTED[folded(name)], names)
    return table


def with_maxquant_gaps(table: Table, samples: Collection[int]) -> Table:
    if not all(table.names[k].startswith(PREFIXES) for k in samples):
        return table
    return replace(table, zero_is_gap=True).noting("Took intensities of 0 for gaps")


def with_plain_ids(table: Table, ids: Collection[str]) -> Table:
    """For a table none of whose headings is a sample's ID as it stands."""
    known = {_like_r(label_key(name)): name for name in ids}
    for prefix in PREFIXES:
        keys = {
            k: _like_r(label_key(name[len(prefix) :])) for k, name in enumerate(table.names) if name.startswith(prefix)
        }
        if found := {k: known[key] for k, key in keys.items() if key in known}:
            return _renamed(with_maxquant_gaps(table, found), found)
    found = {}
    # In a table of many more columns than samples, the columns are features.
    for column, name in enumerate(table.names[: MOST_COLUMNS + 20 * len(ids)]):
        for key in (key for stem in _stems(name) if (key := _like_r(label_key(stem))) in known):
            found.setdefault(column, known[key])
    return _renamed(table, found) if len(found) > 1 else table
