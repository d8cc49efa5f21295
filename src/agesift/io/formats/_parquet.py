"""Parquet files, whose columns of numbers stay on disk."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from agesift._errors import InputError
from agesift.cohort._matrix import BLOCK_CELLS, Columns, Matrix, OnDisk
from agesift.io._table import Request, Table, places_of
from agesift.io.formats._choice import check_memory, visible_files
from agesift.stats._arrays import Floats, Indices

UNNAMED = "__index_level_0__"


def _open(path: Path, metadata: Any = None) -> Any:
    # The default limits on the footer refuse tables with many columns.
    return pq.ParquetFile(
        path,
        metadata=metadata,
        pre_buffer=False,
        thrift_string_size_limit=2**31 - 1,
        thrift_container_size_limit=2**31 - 1,
    )


def _read(file: Any, positions: Indices) -> Any:
    """By position, since names may repeat."""
    return file.reader.read_all(column_indices=positions.tolist())


class _Numbers(OnDisk):
    is_encoded = True

    def __init__(self, path: Path, metadata: Any, positions: Indices, single: bool) -> None:
        super().__init__(path, (metadata.num_rows, len(positions)))
        self._metadata, self._positions, self._single = metadata, positions, single

    def read_once(self, columns: Indices) -> Floats:
        """Each opening of a file with many columns takes seconds."""
        return self._loaded(columns)

    def rows_of(self, rows: Indices) -> Floats:
        width = max(BLOCK_CELLS // self.shape[0] // 4, 1)
        parts = [self._loaded(slice(start, start + width))[rows] for start in range(0, self.shape[1], width)]
        return np.hstack(parts)

    def _load(self, columns: Columns) -> Floats:
        positions = self._positions[columns]
        values = np.empty((len(positions), self.shape[0]), dtype=np.float32 if self._single else float)
        try:
            with _open(self.path, self._metadata) as file:
                for row, column in zip(values, _read(file, positions).columns, strict=True):
                    row[:] = column.to_numpy()
        except (pa.ArrowException, ValueError) as error:
            raise InputError(f"The file is damaged: {error}") from error
        # Otherwise pyarrow keeps a block's worth of memory for itself.
        pa.default_memory_pool().release_unused()
        return values.T

    def transposed(self) -> Matrix:
        return _Turned(self)


class _Turned(Matrix):
    """A file's columns are stored whole, so any of its rows take a pass over it. Many are therefore kept in memory."""

    def __init__(self, numbers: _Numbers) -> None:
        self._numbers, self.shape = numbers, numbers.shape[::-1]

    @cached_property
    def _whole(self) -> Matrix:
        check_memory(self.shape)
        return Matrix.transposed(self._numbers)

    def read(self, columns: Columns) -> Floats:
        return self._whole.read(columns)

    def read_once(self, columns: Indices) -> Floats:
        return self._numbers.rows_of(columns).T


def read_parquet(path: Path, request: Request) -> Table:
    with _open(path) as file:
        schema, metadata = file.schema_arrow, file.metadata
        if nested := [field.name for field in schema if pa.types.is_nested(field.type)]:
            raise InputError(f"The column '{nested[0]}' holds lists or records. Save one plain value per cell.")
        check_memory((metadata.num_rows, len(schema)), on_disk=True)
        stored = schema.pandas_metadata or {}
        # pandas stores its index after the columns.
        index = [name for name in stored.get("index_columns", ()) if isinstance(name, str)]
        factors = {entry["field_name"] for entry in stored.get("columns", ()) if entry["pandas_type"] == "categorical"}
        fields = schema.names
        order = np.argsort([name not in index and name != UNNAMED for name in fields], kind="stable")
        names = ["" if fields[k] == UNNAMED else " ".join(fields[k].split()) for k in order]
        kinds = [pa.null() if fields[k] in factors else schema.field(int(k)).type for k in order]
        is_number = (pa.types.is_floating(kind) or pa.types.is_integer(kind) for kind in kinds)
        plain = np.array(
            [number and not request.is_label(k, names[k]) for k, number in enumerate(is_number)], dtype=bool
        )
        rows, others = pd.RangeIndex(1, metadata.num_rows + 1), np.flatnonzero(~plain)
        columns = (_read(file, order[[k]]).column(0).to_pandas(integer_object_nulls=True) for k in others)
        own = {int(k): cells.set_axis(rows) for k, cells in zip(others, columns, strict=True)}
    own |= {k: cells.astype("category") for k, cells in own.items() if fields[order[k]] in factors}
    single = all(kinds[k] == pa.float32() for k in np.flatnonzero(plain))
    matrix = _Numbers(path, metadata, order[plain], single)
    return Table(names=names, rows=rows, matrix=matrix, places=places_of(plain), own=own, missing=request.missing)


def read_partitioned(folder: Path, request: Request) -> Table:
    """Into memory. A folder such as site=A adds a column."""
    import pyarrow.dataset as ds

    files = [str(file) for file in visible_files(folder) if file.suffix.lower() in (".parquet", ".pq")]
    found = ds.dataset(files, partitioning="hive", partition_base_dir=str(folder))
    # Otherwise only the first file's columns would be read.
    schemas = [found.schema, *(part.physical_schema for part in found.get_fragments())]
    whole = found.replace_schema(pa.unify_schemas(schemas, promote_options="permissive"))
    check_memory((whole.count_rows(), len(whole.schema)))
    return Table.of(whole.to_table().to_pandas(), request)
