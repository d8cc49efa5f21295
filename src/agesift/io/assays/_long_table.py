"""Long tables, such as Olink's: a row for each sample and feature."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift.cohort._labels import as_labels, as_text, folded, label_key
from agesift.cohort._matrix import InMemory
from agesift.cohort._roles import is_identifier_heading, nuisance_of, role_of
from agesift.io._table import Request, Table, matrix_table
from agesift.io.assays import _olink as olink
from agesift.io.formats._choice import check_memory
from agesift.stats._arrays import Indices

# Each in order of preference.
FEATURE_HEADINGS = (
    "assay",
    "feature",
    "analyte",
    "variable",
    "marker",
    "protein",
    "gene",
    "metabolite",
    "olinkid",
    "name",
)
VALUE_HEADINGS = (
    "npx",
    "value",
    "abundance",
    "intensity",
    "expression",
    "concentration",
    "measurement",
    "level",
    "count",
)
# These tell apart features of one name.
QUALIFIERS = ("panel", "olinkid", "uniprot")
# A long table has few columns.
MOST_COLUMNS = 200


def layout(table: Table, named: Sequence[str], id_name: str | None) -> tuple[int, int, int] | None:
    """The columns of the sample, the feature and the value, if the table is long."""
    if len(table.names) > MOST_COLUMNS and not named:
        return None
    if named and len(named) != 2:
        raise InputError(f"{option('long')} takes two columns: FEATURE,VALUE.")
    choices = [[name] for name in named] or [
        [name for name in headings if name in table.finder] for headings in (FEATURE_HEADINGS, VALUE_HEADINGS)
    ]
    if not all(choices):
        return None
    feature, value = (table.finder.find(names[0], "long") for names in choices)
    ids = [table.finder.find(id_name, "id")] if id_name and id_name in table.finder else []
    ids += sorted(
        (k for k, name in enumerate(table.names) if role_of(name) == "sample"),
        key=lambda k: "sample" not in folded(table.names[k]),
    )
    ids += [k for k, name in enumerate(table.names) if role_of(name) == "subject"]
    is_olink = "olinkid" in table.finder and "npx" in table.finder
    if not (named or is_olink):
        is_number = not table.is_factor(feature) and table.is_numeric(feature)
        if is_number or table.text(feature).is_unique or (ids and table.text(ids[0]).is_unique):
            return None
    if not ids:
        raise InputError(
            f"The table is long, with features in '{table.names[feature]}'. Name its column of samples with "
            f"{option('id')}."
        )
    return ids[0], feature, value


def _naturally(name: str) -> list[tuple[str, int]]:
    """Feature 2 before feature 10."""
    return [(word, int(digits or -1)) for word, digits in re.findall(r"(\D*)(\d{0,50})", name)]


def _feature_names(table: Table, feature: int) -> "pd.Series[Any]":
    names = table.text(feature)
    for qualifier in (table.text(table.finder.find(name, "long")) for name in QUALIFIERS if name in table.finder):
        shared = qualifier.groupby(names).transform("nunique") > 1
        names = names.mask(shared, names + " (" + qualifier.fillna("") + ")")
    return names


def widened(table: Table, columns: tuple[int, int, int], wanted: Collection[str] | None, request: Request) -> Table:
    """`wanted` are a sample sheet's IDs. Other samples, such as controls, may repeat.

    Features are sorted by name, so that the order of the rows cannot matter.
    """
    sample, feature, value = columns
    table = olink.cleaned(table, sample, feature)
    if request.feature_names:
        feature = table.finder.find(request.feature_names, "feature_names")
    for column in (sample, feature):
        for row in table.rows[table.text(column).isna()][:1]:
            raise InputError(f"Row {row} has no '{table.names[column]}'. Complete or delete it.")
    spelt = table.text(sample), _feature_names(table, feature)
    merged = [as_labels(labels)[0] for labels in spelt]
    # Spellings are told apart only if they would otherwise give one cell two values.
    is_clashing = pd.concat(merged, axis=1).duplicated().sum() > pd.concat(spelt, axis=1).duplicated().sum()
    (rows, samples), (found, names) = map(pd.factorize, spelt if is_clashing else merged)
    order = sorted(range(len(names)), key=lambda k: _naturally(names[k]))
    cells = rows * len(names) + np.argsort(order)[found]
    counted = np.array([wanted is None or label_key(name) in wanted for name in samples])[rows]
    for again in np.flatnonzero(pd.Series(cells).duplicated() & counted)[:1]:
        first = table.rows[int(np.argmax(cells == cells[again]))]
        raise InputError(
            f"Sample '{samples[rows[again]]}' has '{names[found[again]]}' twice, in rows {first} and "
            f"{table.rows[again]}. "
            "They are not averaged: keep one, or give the repeat another sample ID or feature name."
        )
    check_memory((len(samples), len(names)))
    values = np.full((len(samples), len(names)), np.nan)
    values.flat[cells] = table.numbers(value)

    described, about, varying = _other_columns(table, (sample, feature, value), rows, found)
    for name in (name for name in varying if folded(name) in map(folded, request.anchors)):
        raise InputError(
            f"'{name}' differs between the rows of one '{table.names[sample]}'. Name the column of samples with "
            f"{option('id')}."
        )
    wide = matrix_table(list(samples), list(names[order]), InMemory(values), table.missing)
    wide = replace(
        wide,
        names=[table.names[sample], *wide.names[1:]],
        left_out=table.left_out,
        notes=table.notes,
        settings={"id": table.names[sample]},
        about=about.reindex(range(len(names))).set_axis(pd.Index(list(names), dtype=object)),
    )
    wide = wide.leaving_out("column", "differs between a sample's rows", varying)
    return wide.described_by(Table.of(described.reindex(range(len(samples))), request))


def _other_columns(
    table: Table, used: Collection[int], samples: Indices, features: Indices
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Those that are the same in all of a sample's rows; the identifiers of features; and the names of the rest."""
    described, about, varying = {}, {}, []
    for k in (k for k, name in enumerate(table.names) if k not in used and not olink.is_flag(name)):
        name, entries = table.names[k], table.settled(k)
        if not table.holds_numbers(k):
            entries = as_labels(entries)[0].astype("category" if table.is_factor(k) else object)
        if is_identifier_heading(name) and (entries.groupby(features).nunique() <= 1).all():
            about[name] = as_text(entries.groupby(features).first())
        elif (entries.groupby(samples).nunique() <= 1).all():
            described[k] = entries.groupby(samples).first()
        elif nuisance_of(name) == "technical" and not table.is_numeric(k):
            # Each panel is run on a plate of its own.
            described[k] = entries.astype(str).groupby(samples).agg(lambda own: " + ".join(sorted(set(own.dropna()))))
        else:
            varying.append(name)
    return pd.DataFrame(described).rename(columns=lambda k: table.names[k]), pd.DataFrame(about), varying
