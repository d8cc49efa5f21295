"""Which reader opens which file, and the limits that they share."""

import errno
import math
import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from agesift._errors import InputError, option
from agesift.io._table import Request, Table
from agesift.io.formats import _text as text

MOST_ROWS_OR_COLUMNS = 20_000_000
MOST_PACKED_BYTES = 2**30


@dataclass(frozen=True)
class _Reader:
    """`options` pick a part of the file. One that `is_packed` is unpacked whole."""

    kind: str
    function: str
    options: tuple[str, ...] = ()
    is_packed: bool = False


_WORKBOOK = _Reader("a workbook", "formats._excel.read_excel", ("sheet",), is_packed=True)
_R = _Reader("an R data file", "formats._r_objects.read_r", ("object", "layer"), is_packed=True)
_STATISTICAL = _Reader("a Stata, SAS or SPSS file", "formats._statistical.read_statistical", is_packed=True)
# By the end of the file's name.
_READERS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"), _WORKBOOK),
    **dict.fromkeys((".rds", ".rda", ".rdata"), _R),
    **dict.fromkeys((".dta", ".sas7bdat", ".xpt", ".sav", ".zsav", ".por"), _STATISTICAL),
    **dict.fromkeys((".parquet", ".pq"), _Reader("a Parquet file", "formats._parquet.read_parquet")),
    ".h5ad": _Reader("an AnnData file", "formats._annotated.read_h5ad", ("layer",)),
    ".adat": _Reader("an ADAT file", "assays._somascan.read_adat"),
}
_ARCHIVES = (".zip", ".tar", ".tgz", ".bz2", ".xz", ".7z")


def visible_files(folder: Path) -> list[Path]:
    """At any depth, in a fixed order. Parquet's writers hide their own files behind an underscore."""
    files = (file for file in folder.rglob("*") if file.is_file())
    return sorted(file for file in files if not any(part[0] in "._" for part in file.relative_to(folder).parts))


def check_memory(shape: tuple[int, ...], *, on_disk: bool = False) -> None:
    if len(shape) != 2 or max(shape) > MOST_ROWS_OR_COLUMNS:
        raise InputError(
            f"The values have the shape {shape}, and the limit is {MOST_ROWS_OR_COLUMNS:,} rows or columns."
        )
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf
    if not on_disk and 8 * math.prod(shape) > memory / 2:
        raise InputError(
            f"{shape[0]:,} x {shape[1]:,} values do not fit in this machine's memory. Read them from .h5ad."
        )


def _reader(path: Path) -> _Reader:
    if path.is_dir():
        if any(file.suffix.lower() in (".parquet", ".pq") for file in visible_files(path)):
            return _Reader("a folder of Parquet files", "formats._parquet.read_partitioned")
        return _Reader("a folder with a file for each sample", "assays._per_sample.read_folder")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _ARCHIVES or (path.suffix.lower() == ".gz" and suffix in _READERS and suffix != ".adat"):
        raise InputError("The file is packed. Unpack it first; only text files may stay gzipped.")
    if suffix in _READERS:
        return _READERS[suffix]
    if text.starts_with(path, b"!Series_"):
        return _Reader("a GEO series matrix", "formats._geo.read_series_matrix")
    return _Reader("a text table", "formats._delimited.read_delimited")


def read_table(path: Path, request: Request) -> Table:
    kind = "a table"
    try:
        size, reader = path.stat().st_size, _reader(path)
        kind = reader.kind
        for keyword in sorted(set(request.parts) - set(reader.options)):
            raise InputError(f"{option(keyword)} does not apply to {kind}.")
        if reader.is_packed and size > MOST_PACKED_BYTES:
            raise InputError(
                f"The file is over the limit of {MOST_PACKED_BYTES / 2**30:g} GiB. Save it as Parquet or .h5ad."
            )
        module, function = reader.function.rsplit(".", 1)
        read = getattr(import_module(f"agesift.io.{module}"), function)
        table: Table = read(path, request)
    except InputError, MemoryError, ImportError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"The file cannot be read: {error.strerror or error}.") from error
    # Each library has errors of its own for damaged input, and some have only the built-in ones.
    except Exception as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(
            f"The file cannot be read as {kind}. It may be cut short or damaged ({error!s:.200})."
        ) from error
    if not len(table.rows):
        raise InputError("The file has no rows of data.")
    return table
