"""R's vectors, matrices and data frames, from rdata's parse tree.

Only what is asked for is converted, so a workspace may hold anything else.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from rdata.conversion import convert_char
from rdata.parser import RObject
from rdata.parser import RObjectType as Type
from scipy.sparse import csc_array

from agesift.io.formats._value_labels import with_value_labels

NUMBERS = (Type.LGL, Type.INT, Type.REAL)
SECONDS = {"Date": 86_400, "POSIXct": 1}
# bit64 keeps its integers in the bits of doubles, and has the least of them for NA.
NA_INTEGER64 = np.iinfo(np.int64).min


def _resolved(node: RObject) -> RObject:
    """Past references, and promises that have their value."""
    while node.info.type in (Type.REF, Type.PROM):
        node = node.referenced_object if node.info.type is Type.REF else node.value[0]  # type: ignore[assignment]
    return node


def _text(node: RObject) -> str | None:
    node = _resolved(node)
    text = convert_char(node.value if node.info.type is Type.SYM else node, default_encoding="utf_8")
    return text.decode(errors="replace") if isinstance(text, bytes) else text


def _pairs(node: RObject | None) -> Iterator[tuple[str, "Value"]]:
    while node is not None and (node := _resolved(node)).info.type is Type.LIST:
        yield str(node.tag and _text(node.tag)), Value(node.value[0])
        node = node.value[1]


@dataclass(frozen=True)
class Value:
    _node: RObject

    @cached_property
    def node(self) -> RObject:
        return _resolved(self._node)

    @cached_property
    def attributes(self) -> dict[str, "Value"]:
        """They hold an S4 object's slots too, with a symbol for a slot that is NULL."""
        empty = (Type.NILVALUE, Type.SYM)
        return {name: value for name, value in _pairs(self.node.attributes) if value.node.info.type not in empty}

    @property
    def classes(self) -> list[str | None]:
        return self.attributes["class"].texts() if "class" in self.attributes else []

    def at(self, path: str) -> "Value | None":
        """A slot or member of a slot or member, and so on, with slashes between their names."""
        value: Value | None = self
        for name in path.split("/"):
            value = value and (value.attributes.get(name) or dict(value.members()).get(name))
        return value

    def members(self) -> list[tuple[str, "Value"]]:
        """Of a list, a pair list or an environment. Names may repeat."""
        kind, content = self.node.info.type, self.node.value
        if kind is Type.ENV:
            table = _resolved(content.hash_table)
            chains = [content.frame, *(table.value if table.info.type is Type.VEC else ())]
            return sorted((pair for chain in chains for pair in _pairs(chain)), key=lambda pair: pair[0])
        if kind is not Type.VEC:
            return list(_pairs(self.node))
        names = self.attributes["names"].texts() if "names" in self.attributes else [None] * len(content)
        return [(name or "", Value(member)) for name, member in zip(names, content, strict=True)]

    def texts(self) -> list[str | None]:
        return list(map(_text, self.node.value)) if self.node.info.type is Type.STR else []

    def numbers(self) -> np.ndarray:
        stored = self.node.value
        if "integer64" in self.classes:
            whole = np.asarray(stored, dtype=np.float64).view(np.int64)
            return np.where(whole == NA_INTEGER64, np.nan, whole)
        # R's NA is a NaN that sets off warnings.
        return np.where(np.ma.getmaskarray(stored) | np.isnan(np.ma.getdata(stored)), np.nan, np.ma.getdata(stored))

    def vector(self) -> Any:
        """None for what a table cannot hold."""
        kind, classes = self.node.info.type, self.classes
        if kind is Type.STR:
            return np.array(self.texts(), dtype=object)
        if "Rle" in classes:
            return self.attributes["values"].vector().repeat(self.attributes["lengths"].numbers().astype(int))
        if kind not in NUMBERS:
            return None
        numbers = self.numbers()
        if "factor" in classes:
            return pd.Categorical(
                np.array([None, *self.attributes["levels"].texts()])[np.nan_to_num(numbers).astype(int)]
            )
        if "haven_labelled" in classes:
            return self._labelled(numbers)
        if "ITime" in classes:
            return pd.to_timedelta(numbers, unit="s").to_numpy()
        for name in set(SECONDS).intersection(classes):
            return pd.to_datetime(numbers * SECONDS[name], unit="s", errors="coerce").to_numpy()
        return pd.array(numbers, dtype="boolean") if kind is Type.LGL else numbers

    def _labelled(self, numbers: np.ndarray) -> Any:
        """A variable that haven read from SPSS, Stata or SAS."""
        codes, span, labels = (self.attributes.get(name) for name in ("na_values", "na_range", "labels"))
        cells = pd.Series(numbers)
        if codes:
            cells = cells.mask(cells.isin(codes.numbers()))
        if span:
            cells = cells.mask(cells.between(*span.numbers()))
        names = dict(zip(labels.numbers(), labels.attributes["names"].texts(), strict=True)) if labels else {}
        return with_value_labels(cells, names).array

    @property
    def shape(self) -> tuple[int, ...]:
        """Empty unless it is an array."""
        sizes = self.attributes.get("Dim" if "dgCMatrix" in self.classes else "dim")
        return tuple(map(int, sizes.numbers())) if sizes else ()

    def dimnames(self) -> list[list[str | None] | None]:
        names = self.attributes.get("dimnames") or self.attributes.get("Dimnames")
        return [side.texts() or None for _, side in names.members()] if names else [None, None]

    def matrix(self) -> Any:
        if "dgCMatrix" in self.classes:
            entries, rows, pointers = (np.asarray(self.attributes[name].node.value) for name in "xip")
            return csc_array((entries, rows, pointers), (self.shape[0], self.shape[1]))
        return np.asarray(self.vector()).reshape(self.shape, order="F")

    @property
    def is_frame(self) -> bool:
        return "data.frame" in self.classes or {"listData", "nrows"} <= set(self.attributes)

    def frame(self) -> pd.DataFrame:
        """Of a data frame, or of Bioconductor's DataFrame."""
        names = self.attributes.get("row.names") or self.attributes.get("rownames")
        columns = list(_columns(self.attributes.get("listData", self)))
        frame = pd.DataFrame({k: cells for k, (_, cells) in enumerate(columns)})
        frame.columns = pd.Index([name for name, _ in columns], dtype=object)
        labels = names.texts() if names else []
        return frame.reindex(range(len(labels))).set_axis(pd.Index(labels, dtype=object)) if labels else frame


def _columns(frame: Value) -> Iterator[tuple[str, Any]]:
    """A matrix among the columns, as scale() makes, gives each of its own. Lists become empty columns."""
    for name, column in frame.members():
        if column.is_frame:
            yield from ((f"{name}.{own}", cells) for own, cells in column.frame().reset_index(drop=True).items())
        elif len(column.shape) == 2 and column.vector() is not None:
            own_names = column.dimnames()[1] or range(1, column.shape[1] + 1)
            for own, cells in zip(own_names, column.matrix().T, strict=True):
                yield name if column.shape[1] == 1 else f"{name}.{own}", cells
        else:
            cells = column.vector()
            yield name, pd.Series(dtype=float) if cells is None else pd.Series(cells)
