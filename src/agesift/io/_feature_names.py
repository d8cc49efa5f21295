"""The features' names, from the columns of annotation that lie beside their values."""

import re

import pandas as pd

from agesift._errors import InputError, option
from agesift._wording import listing
from agesift.cohort._labels import as_text, distinct_names, folded
from agesift.cohort._roles import is_identifier_heading

MOST_COLUMNS = 12
# Longer cells are lists of exons or peptides.
LONGEST_MEAN_CELL = 200
# featureCounts gives these for every exon.
PLACES = re.compile(r"chr|start|end|strand|length")
INDEX = "feature_id"


def _rank(cells: "pd.Series[str]") -> int:
    """First the columns that are mostly different and not mere numbers, then numbers that do not repeat."""
    if 2 * cells.nunique() > len(cells) and cells.dropna().str.fullmatch(r"[\d.]+").mean() < 1 / 2:
        return 0
    return 1 if cells.is_unique else 2


def _as_texts(annotation: pd.DataFrame) -> dict[str, "pd.Series[str]"]:
    columns = {}
    for heading, (_, cells) in zip(distinct_names(list(annotation.columns)), annotation.items(), strict=True):
        text = as_text(cells.reset_index(drop=True)).str.replace("[ \t\r\n]+", " ", regex=True)
        columns[heading] = text.mask(text == "")
    return columns


def named(annotation: pd.DataFrame, wanted: str | None) -> tuple[list[str], pd.DataFrame]:
    """Distinct names, and the other columns by those names.

    Unless one is `wanted`, the names come from the first column that could name the features. The next such column
    fills its blanks, and tells apart the features that share a name.
    """
    columns = _as_texts(annotation.rename(columns=lambda name: str(name) or INDEX))
    kept = [name for name, cells in columns.items() if cells.count() and not PLACES.fullmatch(folded(name))]
    ranked = sorted(kept, key=lambda name: _rank(columns[name])) if len(kept) > 1 else kept
    if wanted is not None:
        chosen = [name for name in columns if folded(name) == folded(wanted)]
        if not chosen:
            raise InputError(
                f"The features have no annotation '{wanted}'. Set {option('feature_names')} to one of "
                f"{listing(columns, 12)}."
            )
        ranked = [chosen[0], *(name for name in ranked if name != chosen[0])]
    if not ranked:
        raise InputError("The samples are in columns, but no column names the features. Put their names first.")
    names = columns[ranked[0]]
    for other in (columns[name] for name in ranked[1:2]):
        names = names.fillna(other)
        names = names.mask(names.duplicated(keep=False) & other.notna() & (other != names), names + " (" + other + ")")
    distinct: list[str] = names.fillna("").tolist()
    if names.hasnans or len(set(distinct)) < len(distinct):
        distinct = distinct_names(distinct)
    others = [
        name
        for name in sorted(ranked[1:], key=lambda name: not is_identifier_heading(name))[:MOST_COLUMNS]
        if columns[name].str.len().mean() <= LONGEST_MEAN_CELL
    ]
    about = pd.DataFrame({name: columns[name] for name in others}, names.index)
    return distinct, about.set_axis(pd.Index(distinct, dtype=object))
