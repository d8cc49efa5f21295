"""When two spellings are one name or one label. Everything that compares them does so through this module."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from agesift.cohort._roles import role_of

MISSING = ("", "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "NULL", "null", "<NA>", "#N/A", ".")
# Among numbers, these mean a gap too, in any letter case. Among labels, "none" may be a treatment.
MISSING_NUMBER = (
    "none",
    "missing",
    "-",
    "--",
    "\N{EN DASH}",
    "\N{EM DASH}",
    "?",
    "n.a.",
    "#na",
    *map(str.lower, MISSING),
)
NUMBER_LIKE = re.compile(r"[-+\u2212<>]?[\d.,'\u2019\s]*\d(?:[eE][-+]?\d+)?\s?%?")

DATE = re.compile(r"\d{1,2}\. ?\d{1,2}\. ?(?:\d\d){1,2}|\d{4}\.\d{1,2}\.\d{1,2}")
CONTROL = re.compile(
    r"(?!non|.*(?:poor|good|glyca?emic|birth) control)"
    r"(?:.*\b(?:controls?|ctrl?|ctl|wt|wild.?type|vehicle|placebo|untreated|sham|healthy|saline|ad.?lib\w*)\b.*)"
    r"|con|veh|al|hc|none|no|never|normal|chow|pbs|dmso"
)
UNEXPOSED = re.compile(
    r"(?:no|not|non|never|without)\b.*|non.*|un(?:exposed|affected|infected)|.*(?:-|negative|neg)|pre|before|baseline"
)

# A gap in a column of codes makes pandas and R write 1 as 1.0. Three zeros could be thousands.
_WHOLE_NUMBER = re.compile(r"([-+]?\d+)[.,](?!000$)0+")
_TWO_ALLELES = re.compile(r"([a-z])/?\1")


def folded(name: str) -> str:
    """A name without its letter case, its padding and the variants of its characters."""
    if name.isascii() and name.isalnum():
        return name.lower()
    return " ".join((name if name.isascii() else unicodedata.normalize("NFKC", name)).split()).casefold()


def label_key(label: object) -> str:
    """Equal for the spellings of one label: 'Male' and 'male ', or 1 and '1.0'. '007' is not 7."""
    text = folded(str(label))
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def column_keys(labels: Sequence[str]) -> list[str]:
    """`label_key` of a column's labels. In genotypes such as AA, Aa and aa, the letter case is the meaning."""
    keys = list(map(label_key, labels))
    kinds = {key for key, label in zip(keys, labels, strict=True) if label not in MISSING}
    if len(kinds) != 1 or not _TWO_ALLELES.fullmatch(kinds.pop()):
        return keys
    genotypes = (label.strip() for label in labels)
    return [key if text in MISSING else min(text, text[::-1]) for key, text in zip(keys, genotypes, strict=True)]


def label_meant(given: object, labels: Sequence[str]) -> str | None:
    """The label that is spelt as given, or else the first of which that is a spelling."""
    spellings = [label for label in labels if label_key(label) == label_key(given)]
    return str(given) if given in spellings else next(iter(spellings), None)


def control_among(labels: Sequence[str]) -> str:
    """The first that is named like a control, or else the first."""
    keys = {label: label_key(label).replace("_", " ") for label in labels}
    named = (label for pattern in (CONTROL, UNEXPOSED) for label in labels if pattern.fullmatch(keys[label]))
    return next(named, labels[0])


def as_text(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """Without padding, and with whole numbers written as such."""
    if cells.dtype.kind == "f":
        cells = cells.map(lambda number: f"{number:.0f}" if number % 1 == 0 else str(number), na_action="ignore")
    return cells.astype(str).str.strip().mask(cells.isna())


def is_categorical(column: "pd.Series[Any]") -> bool:
    return not pd.api.types.is_numeric_dtype(column) or pd.api.types.is_bool_dtype(column)


def mostly_numbers(entries: Collection[str]) -> bool:
    """Whether at least half of these different entries look like numbers, readable or not."""
    looks = sum(NUMBER_LIKE.fullmatch(entry) is not None and not DATE.fullmatch(entry) for entry in entries)
    return bool(looks) and 2 * looks >= len(entries)


def holds_labels(name: str, column: "pd.Series[Any]") -> bool:
    """Text, or whole numbers under a name like batch."""
    return is_categorical(column) or (role_of(name) == "label" and not (column.dropna() % 1).any())


def as_labels(column: "pd.Series[Any]") -> tuple["pd.Series[Any]", list[str]]:
    """Each label in its commonest spelling, with NA and the like as gaps; and the spellings that were merged."""
    codes, found = pd.factorize(column)
    sizes = np.bincount(codes[codes >= 0], minlength=len(found)).tolist()
    texts = as_text(pd.Series(np.asarray(found))).tolist()
    keys = column_keys(texts)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for key, text, size in zip(keys, texts, sizes, strict=True):
        spellings[key][text] += size
    usual = {key: max(sorted(counts), key=counts.__getitem__) for key, counts in spellings.items()}
    # The last entry is for the code -1, a gap.
    labels = np.array(
        [*(None if text in MISSING else usual[key] for key, text in zip(keys, texts, strict=True)), None], dtype=object
    )[codes]
    merged = sorted(" = ".join(sorted(counts)) for counts in spellings.values() if len(counts) > 1)
    return pd.Series(pd.Categorical(labels), column.index, name=column.name), merged


def distinct_names(names: list[str]) -> list[str]:
    """Columns that share a name, or have none, are told apart by their position."""
    uses = Counter(names)
    return [
        name if name and uses[name] == 1 else f"{name} (column {k})" if name else f"column {k}"
        for k, name in enumerate(names, 1)
    ]
