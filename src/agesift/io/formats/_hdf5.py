"""Matrices in HDF5 files."""

import re
import struct
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import h5py
import numpy as np
from scipy.sparse import csr_array

from agesift._errors import InputError
from agesift.cohort._matrix import BLOCK_CELLS, Columns, Matrix, OnDisk
from agesift.stats._arrays import Floats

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

    def transposed(self) -> Matrix:
        return Dense(self.path, self._key, self.shape[::-1], not self._turned)


class Sparse(OnDisk):
    """Compressed by column, or by row, which takes a pass over the file for each block."""

    def __init__(self, path: Path, key: str, shape: tuple[int, int], by_column: bool) -> None:
        super().__init__(path, shape)
        self._key, self._by_column = key, by_column

    def _load(self, columns: Columns) -> Floats:
        with open_file(self.path) as file:
            stored = file[self._key]
            pointers, length = stored["indptr"][:], self.shape[0 if self._by_column else 1]
            if len(pointers) != self.shape[self._by_column] + 1:
                raise InputError("The sparse matrix is damaged: its pointers do not fit its shape.")

            def lines(start: int, stop: int) -> csr_array:
                held = slice(pointers[start], pointers[stop])
                parts = _floats(stored["data"][held]), stored["indices"][held], pointers[start : stop + 1] - held.start
                try:
                    piece = csr_array(parts, (stop - start, length))
                    piece.check_format()
                except ValueError as error:
                    raise InputError(f"The sparse matrix is damaged: {error}.") from error
                return piece

            wanted = np.arange(self.shape[1])[columns]
            if self._by_column:
                return np.asarray(lines(wanted[0], wanted[-1] + 1)[wanted - wanted[0]].toarray().T)
            step = max(BLOCK_CELLS * self.shape[0] // max(int(pointers[-1]), 1), 1)
            starts = range(0, self.shape[0], step)
            return np.vstack([lines(start, min(start + step, self.shape[0]))[:, wanted].toarray() for start in starts])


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
