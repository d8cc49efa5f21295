"""AnnData, in memory or as .h5ad (anndata's on-disk format 0.1.0, from anndata 0.8 on)."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from agesift._errors import InputError
from agesift.cohort._labels import as_text
from agesift.cohort._matrix import BLOCK_CELLS, InMemory, Matrix
from agesift.io._table import Request, Table, choose_part, matrix_table
from agesift.io.formats._choice import check_memory
from agesift.io.formats._hdf5 import Dense, Sparse, check_seal, create_file, open_file, seal

# Format 2 added the seal, and the roles of the covariates, groups and outcome. It reads format 1 unchanged.
FORMAT_VERSION = 2
# In HDF5, a real slash in a column's name would make a folder of it.
SLASH = "\N{FULLWIDTH SOLIDUS}"
# A stored chunk has about this many values, of which no more than the next are rows.
CHUNK_CELLS, CHUNK_ROWS = 2**17, 2**13


def _table(
    samples: Sequence[str], features: Sequence[str], values: Matrix, obs: pd.DataFrame, request: Request
) -> Table:
    table = matrix_table(samples, features, values, request.missing)
    # The samples' names come first, where they are taken for IDs.
    described = Table.of(obs.set_axis(pd.Index(samples, dtype=object)), request)
    return replace(table, names=table.names[1:], places=table.places[1:], own={}, described=range(0)).described_by(
        described
    )


def from_anndata(data: Any, request: Request) -> Table:
    # Since anndata 0.14, X is also the layer None.
    held = {"X": data.X} | {name: layer for name, layer in data.layers.items() if name is not None}
    stored = held[
        choose_part(
            "layer",
            [name for name in held if held[name] is not None],
            ["X"] * (data.X is not None),
            request.part,
        )
    ]
    check_memory(stored.shape)
    stored = stored.to_memory() if hasattr(stored, "to_memory") else stored
    values = np.asarray(stored.toarray() if hasattr(stored, "toarray") else stored)
    matrix = InMemory(values if values.dtype == np.float32 else values.astype(float, copy=False))
    table = _table(list(map(str, data.obs.index)), list(map(str, data.var.index)), matrix, data.obs, request)
    return _with_settings(table, getattr(data, "uns", {}).get("agesift"))


def _with_settings(table: Table, stored: str | bytes | None) -> Table:
    """Those that `convert` stored, if any. The IDs get back the name that they had."""
    if stored is None:
        return table
    carried = json.loads(stored)
    if carried["format_version"] > FORMAT_VERSION:
        raise InputError(f"The file has agesift's format version {carried['format_version']}. Upgrade agesift.")
    settings = carried["settings"]
    return replace(table, names=[settings.get("id") or table.names[0], *table.names[1:]], settings=settings)


def _column(element: Any) -> Any:
    encoding = element.attrs.get("encoding-type")
    if encoding == "categorical":
        return pd.Categorical.from_codes(element["codes"][:], _column(element["categories"]))
    if isinstance(element, h5py.Group):
        return pd.Series(_column(element["values"])).mask(element["mask"][:]).array
    if "categories" in element.attrs:
        raise InputError("The file is from anndata before 0.8. Open it in a current anndata, and write it again.")
    return element.asstr()[:] if h5py.check_string_dtype(element.dtype) else element[:]


def _labels(frame: Any) -> list[str]:
    return list(map(str, _column(frame[frame.attrs["_index"]]).tolist()))


def read_h5ad(path: Path, request: Request) -> Table:
    check_seal(path)
    with open_file(path) as file:
        keys = {"X": "X"} if "X" in file else {}
        keys |= {name: f"layers/{name}" for name in file.get("layers", ())}
        key = keys[choose_part("layer", keys, ["X"] * ("X" in keys), request.part)]
        stored = file[key]
        if isinstance(stored, h5py.Dataset):
            matrix: Matrix = Dense(path, key, stored.shape)
        else:
            rows, columns = map(int, stored.attrs["shape"])
            by_column = {"csc_matrix": True, "csr_matrix": False}[stored.attrs["encoding-type"]]
            matrix = Sparse(path, key, (rows, columns), by_column)
        check_memory(matrix.shape, on_disk=True)
        obs = pd.DataFrame(
            {name.replace(SLASH, "/"): _column(file["obs"][name]) for name in file["obs"].attrs["column-order"]}
        )
        samples = _labels(file["obs"])
        table = _table(samples, _labels(file["var"]), matrix, obs.reindex(range(len(samples))), request)
        return _with_settings(table, file["uns/agesift"][()] if "uns/agesift" in file else None)


def _encoded(element: Any, kind: str, version: str = "0.2.0") -> Any:
    element.attrs.update({"encoding-type": kind, "encoding-version": version})
    return element


def _write_texts(group: Any, name: str, texts: str | Sequence[str]) -> None:
    cells = np.array(texts, dtype=object)
    stored = group.create_dataset(name, data=cells, dtype=h5py.string_dtype())
    _encoded(stored, "string-array" if cells.ndim else "string")


def _write_frame(file: Any, name: str, index: Sequence[str], columns: Mapping[str, "pd.Series[Any]"]) -> None:
    group = _encoded(file.create_group(name), "dataframe")
    labels = [label.replace("/", SLASH) for label in columns]
    group.attrs["_index"] = key = "_index_" if "_index" in labels else "_index"
    group.attrs.create("column-order", np.array(labels, dtype=object), dtype=h5py.string_dtype())
    _write_texts(group, key, index)
    for label, cells in zip(labels, columns.values(), strict=True):
        if cells.dtype.kind in "fiu":
            _encoded(
                group.create_dataset(
                    label, data=cells.to_numpy(dtype=float, na_value=np.nan) if cells.hasnans else np.asarray(cells)
                ),
                "array",
            )
            continue
        codes, categories = pd.factorize(as_text(cells))
        categorical = _encoded(group.create_group(label), "categorical")
        categorical.attrs["ordered"] = False
        _encoded(categorical.create_dataset("codes", data=codes), "array")
        _write_texts(categorical, "categories", list(categories))


def write_h5ad(
    path: Path,
    samples: Sequence[str],
    features: Sequence[str],
    values: Matrix,
    obs: Mapping[str, "pd.Series[Any]"],
    settings: Mapping[str, Any],
) -> None:
    """Chunked by features, which is how analyses read."""
    n, p = values.shape
    height = -(-n // -(-n // CHUNK_ROWS))
    width = int(np.clip(CHUNK_CELLS // height, 1, p))
    step = max(BLOCK_CELLS // n // width, 1) * width
    dtype = np.result_type(*(values.read(np.array([column])) for column in (0, p - 1)))
    with create_file(path) as file:
        _encoded(file, "anndata", "0.1.0")
        stored = _encoded(file.create_dataset("X", (n, p), dtype, chunks=(height, width)), "array")
        for start in range(0, p, step):
            stored[:, start : start + step] = values.read(slice(start, start + step))
        _write_frame(file, "obs", samples, obs)
        _write_frame(file, "var", features, {})
        carried = json.dumps({"format_version": FORMAT_VERSION, "settings": settings})
        _write_texts(_encoded(file.create_group("uns"), "dict", "0.1.0"), "agesift", carried)
    seal(path)
