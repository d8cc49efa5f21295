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
from agesift.cohort._matrix import BLOCK_CELLS, Matrix, SparseInMemory
from agesift.io._described_matrix import described_matrix, in_memory
from agesift.io._table import Request, Table, choose_part
from agesift.io.formats._choice import check_memory
from agesift.io.formats._hdf5 import Dense, Sparse, check_seal, create_file, open_file, seal

# Format 2 added the seal, and the roles of the covariates, groups and outcome. It reads format 1 unchanged.
FORMAT_VERSION = 2
# In HDF5, a real slash in a column's name would make a folder of it.
SLASH = "\N{FULLWIDTH SOLIDUS}"
# A stored chunk has about this many values, of which no more than the next are rows.
CHUNK_CELLS, CHUNK_ROWS = 2**17, 2**13


def _table(
    values: Matrix,
    obs: pd.DataFrame,
    var: pd.DataFrame,
    request: Request,
    layers: Sequence[str],
    uns: Mapping[str, Any],
) -> Table:
    """With the settings that `convert` stored, if any."""
    settings = _stored_settings(uns.get("agesift"))
    obs = obs.rename(columns=lambda name: str(name).replace(SLASH, "/"))
    var = var.rename(columns=lambda name: str(name).replace(SLASH, "/"))
    if settings:
        # `convert` stores all text as categories.
        texts = [name for name in obs.select_dtypes("category") if name not in settings.get("factors", ())]
        obs = obs.astype(dict.fromkeys(texts, object))
    table = described_matrix(values, obs, var, request)
    # scanpy leaves this mark on the X that it has logged.
    if settings.get("transform") and "log1p" in uns and request.parts.get("layer", "X") == "X":
        settings |= {"transform": None, "min_reads": None}
        table = table.noting(
            "The values were logged after they were converted, so the stored transform was not applied"
        )
    is_sparse = isinstance(values, Sparse | SparseInMemory)
    settings |= {"layers": layers, "sparse": is_sparse, "index": obs.index.name}
    return replace(table, names=[settings.get("id") or table.names[0], *table.names[1:]], settings=settings)


def _stored_settings(stored: str | bytes | None) -> dict[str, Any]:
    if stored is None:
        return {}
    carried = json.loads(stored)
    if carried["format_version"] > FORMAT_VERSION:
        raise InputError(f"The file has agesift's format version {carried['format_version']}. Upgrade agesift.")
    return dict(carried["settings"])


def _layer(names: Sequence[str], request: Request) -> str:
    return choose_part("layer", names, ["X"] * ("X" in names), request.parts.get("layer"))


def from_anndata(data: Any, request: Request) -> Table:
    # Since anndata 0.14, X is also the layer None.
    held = {"X": (data.X, data.var)} | {name: (layer, data.var) for name, layer in data.layers.items() if name}
    if getattr(data, "raw", None) is not None:
        held.setdefault("raw", (data.raw.X, data.raw.var))
    names = [name for name, (values, _) in held.items() if values is not None]
    stored, var = held[_layer(names, request)]
    values = in_memory(stored.to_memory() if hasattr(stored, "to_memory") else stored)
    return _table(values, data.obs, var, request, names, getattr(data, "uns", {}))


def _column(element: Any) -> Any:
    encoding = element.attrs.get("encoding-type")
    if encoding == "categorical":
        return pd.Categorical.from_codes(element["codes"][:], _column(element["categories"]))
    if isinstance(element, h5py.Group):
        return pd.Series(_column(element["values"])).mask(element["mask"][:]).array
    if "categories" in element.attrs:
        raise InputError("The file is from anndata before 0.8. Open it in a current anndata, and write it again.")
    return element.asstr()[:] if h5py.check_string_dtype(element.dtype) else element[:]


def _frame(group: Any) -> pd.DataFrame:
    key = group.attrs["_index"]
    index = pd.Index(
        np.asarray(_column(group[key])).astype(object, copy=False), dtype=object, name=None if key[0] == "_" else key
    )
    columns = {name: _column(group[name]) for name in group.attrs["column-order"]}
    return pd.DataFrame(columns, pd.RangeIndex(len(index))).set_axis(index)


def read_h5ad(path: Path, request: Request) -> Table:
    check_seal(path)
    with open_file(path) as file:
        keys = {"X": "X"} if "X" in file else {}
        keys |= {name: f"layers/{name}" for name in file.get("layers", ())}
        if "raw/X" in file:
            keys.setdefault("raw", "raw/X")
        key = keys[_layer(list(keys), request)]
        stored = file[key]
        if isinstance(stored, h5py.Dataset):
            matrix: Matrix = Dense(path, key, stored.shape)
        else:
            rows, columns = map(int, stored.attrs["shape"])
            by_column = {"csc_matrix": True, "csr_matrix": False}[stored.attrs["encoding-type"]]
            matrix = Sparse(path, key, (rows, columns), by_column)
        check_memory(matrix.shape, on_disk=True)
        uns: dict[str, Any] = dict.fromkeys(file.get("uns", ()))
        if "agesift" in uns:
            uns["agesift"] = file["uns/agesift"][()]
        var = _frame(file["raw/var" if key == "raw/X" else "var"])
        return _table(matrix, _frame(file["obs"]), var, request, list(keys), uns)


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
    features: pd.DataFrame,
    values: Matrix,
    obs: Mapping[str, "pd.Series[Any]"],
    settings: Mapping[str, Any],
) -> None:
    """Chunked by features, which is how analyses read. `features` has their annotation, by name."""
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
        _write_frame(file, "var", list(features.index), {str(name): cells for name, cells in features.items()})
        carried = json.dumps({"format_version": FORMAT_VERSION, "settings": settings})
        _write_texts(_encoded(file.create_group("uns"), "dict", "0.1.0"), "agesift", carried)
    seal(path)
