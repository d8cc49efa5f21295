"""A file's values once they are decoded, so that further passes need not decode them again."""

import os
import shutil
import tempfile
import weakref

import numpy as np

from agesift.stats._arrays import Floats, Indices

# Of the temporary folder's free space.
MOST_SHARE = 0.25


class Scratch:
    """Blocks of columns in a temporary file that has no name, and so goes with the process. Not for several threads."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._room = MOST_SHARE * shutil.disk_usage(tempfile.gettempdir()).free
        self._places: dict[int, tuple[int, int, np.dtype]] = {}
        # A forked process would share the position in the file, and so must leave it alone.
        self._end, self._owner = 0, os.getpid()

    def __contains__(self, number: int) -> bool:
        return number in self._places and os.getpid() == self._owner

    def keep(self, number: int, block: Floats) -> bool:
        """Whether there was room."""
        if self._end + block.nbytes > self._room or os.getpid() != self._owner:
            return False
        try:
            self._file.seek(self._end)
            self._file.write(np.ascontiguousarray(block.T).data)
            self._file.flush()
        except OSError:
            self._room = 0
            return False
        self._places[number] = self._end, len(block), block.dtype
        self._end += block.nbytes
        return True

    def read(self, number: int, columns: Indices) -> Floats:
        """Ascending columns of a block."""
        start, height, dtype = self._places[number]
        values = np.empty((len(columns), height), dtype)
        breaks = np.flatnonzero(np.diff(columns) > 1) + 1
        for run, into in zip(np.split(columns, breaks), np.split(values, breaks), strict=True):
            self._file.seek(start + int(run[0]) * height * dtype.itemsize)
            self._file.readinto(into.data)
        return values.T
