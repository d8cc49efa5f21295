"""The tables in .rds and .rda files: data frames, matrices, and Bioconductor's and edgeR's containers."""

from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
from rdata.parser import parse_file

from agesift._errors import InputError
from agesift._options import refuse_unused
from agesift.io._described_matrix import described_matrix, in_memory
from agesift.io._table import Request, Table, choose_part
from agesift.io.formats._r_values import Value

# edgeR's own, which the transform works out again.
LIBRARY_COLUMNS = ["lib.size", "norm.factors"]


@dataclass(frozen=True)
class _Layout:
    """Where a container has its matrices, its samples' table, and its features' table and names."""

    assays: tuple[str, ...]
    samples: str
    features: tuple[str, ...]
    names: tuple[str, ...] = ()


# SummarizedExperiment and its kin; ExpressionSet; DGEList; EList.
_EXPERIMENT = _Layout(
    ("assays/data/listData", "assays/.xData/data/listData", "assays/.xData/.->data/listData"),
    "colData",
    ("rowRanges/elementMetadata", "elementMetadata"),
    ("NAMES", "rowRanges/ranges/NAMES", "rowRanges/partitioning/NAMES"),
)
_EXPRESSION_SET = _Layout(("assayData",), "phenoData/data", ("featureData/data",))
_LIMMA = "E", _Layout((), "targets", ("genes",))
_LISTS = {"DGEList": ("counts", _Layout((), "samples", ("genes",))), "EList": _LIMMA, "EListRaw": _LIMMA}


def _first(value: Value, paths: tuple[str, ...]) -> Value | None:
    return next(filter(None, map(value.at, paths)), None)


def _container(value: Value) -> tuple[dict[str, Value], _Layout] | None:
    """Its matrices by name, the usual one first."""
    for name, layout in (_LISTS[kind] for kind in value.classes if kind in _LISTS):
        return {name: dict(value.members())[name]}, layout
    for layout in (_EXPERIMENT, _EXPRESSION_SET):
        if value.classes and not value.is_frame and value.at(layout.samples) and (held := _first(value, layout.assays)):
            assays = {name or str(k): assay for k, (name, assay) in enumerate(held.members(), 1)}
            return dict(sorted(assays.items(), key=lambda item: item[0] != "exprs")), layout
    return None


def _indexed(table: pd.DataFrame, names: list[str | None] | None, count: int) -> pd.DataFrame:
    own = None if isinstance(table.index, pd.RangeIndex) else list(table.index)
    index = pd.Index(names or own or list(map(str, range(1, count + 1))), dtype=object)
    return table.reset_index(drop=True).reindex(range(count)).set_axis(index)


def _from_container(value: Value, assays: dict[str, Value], layout: _Layout, request: Request) -> Table:
    name = choose_part("layer", assays, list(assays)[:1], request.parts.get("layer"))
    assay = assays[name]
    if len(assay.shape) != 2:
        raise InputError(f"The assay '{name}' is not held in the file as a matrix. Save it with as.matrix.")
    (n_features, n_samples), (rows, columns) = assay.shape, assay.dimnames()
    described = value.at(layout.samples)
    samples = described.frame() if described and described.is_frame else pd.DataFrame()
    tables = [found.frame() for path in layout.features if (found := value.at(path)) and found.is_frame]
    features = max(tables, key=lambda table: table.shape[1], default=pd.DataFrame())
    if own_names := _first(value, layout.names):
        rows = own_names.texts()
    if layout is _EXPERIMENT and not isinstance(samples.index, pd.RangeIndex):
        columns = None
    samples = _indexed(samples.drop(columns=LIBRARY_COLUMNS, errors="ignore"), columns, n_samples)
    table = described_matrix(in_memory(assay.matrix().T), samples, _indexed(features, rows, n_features), request)
    table = replace(table, settings={"layers": list(assays), "sparse": "dgCMatrix" in assay.classes})
    return table.noting(f"Took the assay '{name}', of {', '.join(assays)}") if len(assays) > 1 else table


def read_r(path: Path, request: Request) -> Table:
    root = Value(parse_file(path).object)
    objects = {path.stem: root} if path.suffix.lower() == ".rds" else dict(root.members())
    tables = {
        name: value for name, value in objects.items() if value.is_frame or len(value.shape) == 2 or _container(value)
    }
    if not tables:
        raise InputError(
            "The file holds no data frame, matrix, SummarizedExperiment, ExpressionSet, DGEList or EList. Save the "
            "assay and its sample table as one of these, with saveRDS."
        )
    value = tables[choose_part("object", tables, list(tables), request.parts.get("object"))]
    if container := _container(value):
        return _from_container(value, *container, request)
    refuse_unused("on a data frame or a matrix", layer=request.parts.get("layer"))
    if value.is_frame:
        return Table.of(value.frame(), request)
    cells, (rows, columns) = value.matrix(), value.dimnames()
    return Table.of(pd.DataFrame(cells.toarray() if hasattr(cells, "toarray") else cells, rows, columns), request)
