"""Matrices in HDF5 files."""

import re
import struct
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np
from scipy.sparse import csr_array

from agesift._errors import InputError
from agesift.cohort._matrix import BLOCK_CELLS, Columns, Matrix, OnDisk, membership
from agesift.stats._arrays import Floats, Indices

SPOOL_TILE = 256
# HDF5 leaves this many bytes at the start of a file to its writer. The seal there is a mark, the size and a CRC-32.
USER_BLOCK, SEAL, MARK = 512, struct.Struct("<8sQI"), b"agesift\n"


def open_file(path: Path) -> h5py.File:
    # Shared file systems often have no locks, and the file is only read. A sieve would read far more than is asked for.
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_sieve_buf_size(0)
    access.set_file_locking(False, True)
    return h5py.File(h5py.h5f.open(bytes(path), h5py.h5f.ACC_RDONLY, access))


@contextmanager
def create_file(path: Path) -> Iterator[h5py.File]:
    try:
        # With a chunk cache, a full disk shows only when the file is closed, and then crashes the library.
        with h5py.File(path, "w", libver=("v108", "latest"), rdcc_nbytes=0, userblock_size=USER_BLOCK) as file:
            yield file
    except RuntimeError as error:
        # Closing fails too, and has the cause only in its text.
        if number := re.search(r"errno = (\d+)", str(error)):
            raise OSError(int(number[1]), str(error)) from error
        raise


def _crc(file: BinaryIO) -> int:
    file.seek(USER_BLOCK)
    crc = 0
    while piece := file.read(2**20):
        crc = zlib.crc32(piece, crc)
    return crc


def seal(path: Path) -> None:
    """HDF5's own checksums skip its strings, pass a chunk that is all zeroed, and cost every pass over the values."""
    with path.open("r+b") as file:
        crc = _crc(file)
        file.seek(0)
        file.write(SEAL.pack(MARK, path.stat().st_size, crc))


def check_seal(path: Path) -> None:
    """Before HDF5 opens the file, since zeroed strings can make it loop for ever. One that has grown was added to."""
    with path.open("rb") as file:
        mark, size, crc = SEAL.unpack(file.read(SEAL.size).ljust(SEAL.size))
        if mark == MARK and size == path.stat().st_size and crc != _crc(file):
            raise InputError(
                "The file is damaged: its checksum is not the one that agesift stored. Convert the data again. If you "
                "edited it in place, write it to a new file with anndata."
            )


def _floats(values: np.ndarray) -> Floats:
    floats = values if values.dtype == np.float32 else values.astype(float, copy=False)
    # R's NA is a NaN that sets off warnings.
    np.putmask(floats, np.isnan(floats), np.nan)
    return floats


class Dense(OnDisk):
    """`turned` means that the file holds the transpose."""

    def __init__(self, path: Path, key: str, shape: tuple[int, int], turned: bool = False) -> None:
        super().__init__(path, shape)
        self._key, self._turned = key, turned

    def _load(self, columns: Columns) -> Floats:
        with open_file(self.path) as file:
            stored = file[self._key]
            if self._turned:
                return _floats(stored[columns]).T
            # Picking single values out of every row is slower than reading the stretch that holds them.
            if isinstance(columns, slice) or len(columns) * 500 < np.ptp(columns):
                return _floats(stored[:, columns])
            return _floats(stored[:, columns[0] : columns[-1] + 1][:, columns - columns[0]])

    def first_rows(self, count: int) -> Floats:
        with open_file(self.path) as file:
            return _floats(file[self._key][:, :count].T if self._turned else file[self._key][:count])

    def transposed(self) -> Matrix:
        return Dense(self.path, self._key, self.shape[::-1], not self._turned)


class Sparse(OnDisk):
    """Compressed by column, or by row, which takes a pass over the file for each block."""

    def __init__(self, path: Path, key: str, shape: tuple[int, int], by_column: bool) -> None:
        super().__init__(path, shape)
        self._key, self._by_column = key, by_column

    def _pieces(self, start: int = 0, stop: int | None = None) -> Iterator[tuple[slice, Any]]:
        """Runs of the compressed rows or columns, each as a sparse matrix with a row for each."""
        with open_file(self.path) as file:
            stored = file[self._key]
            pointers, length = stored["indptr"][:].astype(np.int64), self.shape[0 if self._by_column else 1]
            if len(pointers) != self.shape[self._by_column] + 1:
                raise InputError("The sparse matrix is damaged: its pointers do not fit its shape.")
            stop = len(pointers) - 1 if stop is None else min(stop, len(pointers) - 1)
            step = max(BLOCK_CELLS * len(pointers) // max(int(pointers[-1]), 1), 1)
            for first in range(start, stop, step):
                last = min(first + step, stop)
                held = slice(pointers[first], pointers[last])
                own_pointers = (pointers[first : last + 1] - held.start).astype(np.int32)
                try:
                    piece = csr_array(
                        (_floats(stored["data"][held]), stored["indices"][held], own_pointers), (last - first, length)
                    )
                    piece.check_format()
                except ValueError as error:
                    raise InputError(f"The sparse matrix is damaged: {error}.") from error
                yield slice(first, last), piece

    def _load(self, columns: Columns) -> Floats:
        wanted = np.arange(self.shape[1])[columns]
        if not self._by_column:
            return np.vstack([piece[:, wanted].toarray() for _, piece in self._pieces()])
        runs = self._pieces(wanted[0], wanted[-1] + 1)
        return np.vstack(
            [piece[wanted[(run.start <= wanted) & (wanted < run.stop)] - run.start].toarray() for run, piece in runs]
        ).T

    def first_rows(self, count: int) -> Floats:
        if self._by_column:
            return np.vstack([piece[:, :count].toarray() for _, piece in self._pieces()]).T
        return np.vstack([piece.toarray() for _, piece in self._pieces(0, count)])

    def row_sums(self, codes: Indices) -> Floats:
        members, sums = membership(codes), np.zeros((codes.max() + 1, self.shape[1]))
        for run, piece in self._pieces():
            if self._by_column:
                sums[:, run] = (piece @ members.T).toarray().T
            else:
                sums += (members[:, run].tocsr() @ piece).toarray()
        return sums


def spooled(blocks: Iterator[Floats], width: int, folder: Path) -> Matrix:
    """Blocks of rows, kept in square tiles so that rows and columns both read back quickly."""
    path = Path(tempfile.mkdtemp(dir=folder)) / "values.h5"
    with create_file(path) as file:
        stored = file.create_dataset(
            "values", (0, width), float, maxshape=(None, width), chunks=(SPOOL_TILE // 4, min(4 * SPOOL_TILE, width))
        )
        for block in blocks:
            stored.resize(len(stored) + len(block), axis=0)
            stored[len(stored) - len(block) :] = block
        shape = stored.shape
    return Dense(path, "values", shape)
