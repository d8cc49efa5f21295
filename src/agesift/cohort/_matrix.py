"""Values that are read a few features at a time, so that a file on disk can stand where an array does."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from agesift._errors import InputError
from agesift.cohort._scratch import Scratch
from agesift.parallel._chunks import CHUNK_CELLS
from agesift.stats._arrays import Floats, Indices

Columns = slice | Indices
# A file is read in blocks of this many values, and this many blocks are kept: enough for threads that straddle two.
BLOCK_CELLS = 12_000_000
BLOCKS_KEPT = 2


class Matrix(ABC):
    """Rows x columns of floats, with NaN for gaps."""

    shape: tuple[int, int]

    @abstractmethod
    def read(self, columns: Columns) -> Floats:
        """All rows of some columns. It may be a view, so do not write to it."""

    def read_once(self, columns: Indices) -> Floats:
        """As `read`, where no other columns will be wanted, so that nothing is worth keeping."""
        return self.read(columns)

    def tiles(self) -> Iterator[tuple[slice, slice, Floats]]:
        """Rows, columns and their values, in pieces that cover the matrix."""
        width = max(CHUNK_CELLS // max(self.shape[0], 1), 1)
        for start in range(0, self.shape[1] if self.shape[0] else 0, width):
            yield slice(None), slice(start, start + width), self.read(slice(start, start + width))

    def transposed(self) -> "Matrix":
        return InMemory(self.read(slice(None)).T)

    def first_rows(self, count: int) -> Floats:
        top = np.empty((min(count, self.shape[0]), self.shape[1]))
        for rows, columns, tile in self.tiles():
            own = top[rows, columns]
            own[:] = tile[: len(own)]
        return top

    def row_sums(self, codes: Indices) -> Floats:
        """For each code from 0 up, the sum of the rows that have it."""
        members, sums = membership(codes), np.zeros((codes.max() + 1, self.shape[1]))
        for rows, columns, tile in self.tiles():
            sums[:, columns] += members[:, rows] @ tile
        return sums


def membership(codes: Indices) -> Any:
    """A sparse matrix of codes x rows. A row whose code is -1 belongs to none."""
    rows = np.flatnonzero(codes >= 0)
    return csc_array((np.ones(len(rows)), (codes[rows], rows)), (int(codes.max()) + 1, len(codes)))


class SparseInMemory(Matrix):
    def __init__(self, values: Any) -> None:
        self._values, self.shape = values, values.shape

    @cached_property
    def _by_column(self) -> Any:
        return csc_array(self._values)

    def read(self, columns: Columns) -> Floats:
        dense: Floats = self._by_column[:, columns].toarray()
        return dense if dense.dtype == np.float32 else dense.astype(float, copy=False)

    def first_rows(self, count: int) -> Floats:
        return np.asarray(self._values[:count].toarray(), dtype=float)

    def row_sums(self, codes: Indices) -> Floats:
        return np.asarray((membership(codes).tocsr() @ self._values).toarray())


class InMemory(Matrix):
    def __init__(self, values: Floats) -> None:
        self._values, self.shape = values, (values.shape[0], values.shape[1])

    def read(self, columns: Columns) -> Floats:
        if isinstance(columns, slice) or not self._values.flags.c_contiguous:
            return self._values[:, columns]
        return self._values.take(columns, axis=1)

    def tiles(self) -> Iterator[tuple[slice, slice, Floats]]:
        """Pieces that each lie together in memory."""
        if self._values.flags.f_contiguous:
            yield from super().tiles()
            return
        height = max(CHUNK_CELLS // self.shape[1], 1)
        for start in range(0, self.shape[0], height):
            yield slice(start, start + height), slice(None), self._values[start : start + height]


class OnDisk(Matrix):
    """A copy that is sent to another process carries only the path, and reads the file for itself."""

    # Whether the format takes much longer to decode than to read.
    is_encoded = False

    def __init__(self, path: Path, shape: tuple[int, int]) -> None:
        self.path, self.shape, self._stamp = path.resolve(), shape, _stamp(path)
        self._width = max(BLOCK_CELLS // max(shape[0], 1), 1)
        self._blocks: dict[int, Floats] = {}
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_blocks", "_lock", "_scratch")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _blocks={}, _lock=threading.Lock())

    @abstractmethod
    def _load(self, columns: Columns) -> Floats:
        """From the file. An array of columns is ascending, and lies within one block."""

    def _loaded(self, columns: Columns) -> Floats:
        try:
            if _stamp(self.path) != self._stamp:
                raise InputError("The file changed while it was in use. Read it again.")
            return self._load(columns)
        except OSError as error:
            raise InputError(f"The values in {self.path} cannot be read, here or on a worker: {error}") from error

    @cached_property
    def _scratch(self) -> Scratch | None:
        if not self.is_encoded or self.shape[1] <= BLOCKS_KEPT * self._width:
            return None
        try:
            return Scratch()
        except OSError:
            # A container may have no folder to write in. Every pass then decodes the file.
            return None

    def _from_block(self, number: int, columns: Indices) -> Floats:
        start = number * self._width
        in_a_run = columns[-1] - columns[0] == len(columns) - 1
        with self._lock:
            if self._scratch and number in self._scratch:
                return self._scratch.read(number, columns - start)
            if number not in self._blocks:
                # A few scattered columns, such as the covariates, are not worth a block of a large file.
                if self.shape[1] > BLOCKS_KEPT * self._width and (
                    len(columns) == 1 < self._width // 16
                    or 100 * len(columns) < self._width
                    or 4 * len(columns) < np.ptp(columns)
                ):
                    return self._loaded(columns)
                for old in list(self._blocks)[: 1 - BLOCKS_KEPT]:
                    del self._blocks[old]
                self._blocks[number] = self._loaded(slice(start, min(start + self._width, self.shape[1])))
                if self._scratch and self._scratch.keep(number, self._blocks[number]):
                    del self._blocks[number]
                    return self._scratch.read(number, columns - start)
            block = self._blocks[number]
        return block[:, columns[0] - start : columns[-1] + 1 - start] if in_a_run else block[:, columns - start]

    def read(self, columns: Columns) -> Floats:
        wanted = np.arange(*columns.indices(self.shape[1])) if isinstance(columns, slice) else np.asarray(columns)
        if not len(wanted):
            return np.empty((self.shape[0], 0))
        ascending, order = np.unique(wanted, return_inverse=True)
        pieces = np.split(ascending, np.flatnonzero(np.diff(ascending // self._width)) + 1)
        parts = [self._from_block(int(piece[0]) // self._width, piece) for piece in pieces]
        values = parts[0] if len(parts) == 1 else np.hstack(parts)
        return values if np.array_equal(ascending, wanted) else values[:, order]


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


class Selection(Matrix):
    """Some columns of a matrix, and some of its rows. `extra` holds the columns whose place is -1."""

    def __init__(
        self, base: Matrix, places: Indices, rows: Indices | None = None, extra: Mapping[int, Floats] | None = None
    ) -> None:
        self._base, self._places, self._rows, self._extra = base, places, rows, extra or {}
        self.shape = (base.shape[0] if rows is None else len(rows), len(places))

    def read_once(self, columns: Indices) -> Floats:
        if self._extra:
            return self.read(columns)
        values = self._base.read_once(self._places[columns])
        return (
            values if self._rows is None or np.array_equal(self._rows, np.arange(len(values))) else values[self._rows]
        )

    def read(self, columns: Columns) -> Floats:
        places = self._places[columns]
        held = places[places >= 0]
        in_a_run = len(held) and (np.diff(held) == 1).all()
        values = self._base.read(slice(held[0], held[-1] + 1) if in_a_run else held)
        values = values if self._rows is None else values[self._rows]
        if len(held) == len(places):
            return values
        mixed = np.empty((self.shape[0], len(places)))
        mixed[:, places >= 0] = values
        for position, column in zip(
            np.flatnonzero(places < 0), np.arange(self.shape[1])[columns][places < 0], strict=True
        ):
            mixed[:, position] = self._extra[column]
        return mixed
