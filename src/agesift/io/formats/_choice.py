"""Which reader opens which file, and the limits that they share."""

import errno
import math
import os
from importlib import import_module
from pathlib import Path

from agesift._errors import InputError, option
from agesift.io._table import Request, Table
from agesift.io.formats import _text as text

MOST_ROWS_OR_COLUMNS = 20_000_000
# These formats are unpacked whole.
MOST_PACKED_BYTES = 2**30

# By the end of the file's name: what it is, its reader, and the option that picks a part of it.
_READERS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"), ("a workbook", "formats._excel.read_excel", "sheet")),
    **dict.fromkeys((".rds", ".rda", ".rdata"), ("an R data file", "formats._r_objects.read_r", "object")),
    **dict.fromkeys((".parquet", ".pq"), ("a Parquet file", "formats._parquet.read_parquet", None)),
    ".h5ad": ("an AnnData file", "formats._annotated.read_h5ad", "layer"),
    ".adat": ("an ADAT file", "assays._somascan.read_adat", None),
}
_ARCHIVES = (".zip", ".tar", ".tgz", ".bz2", ".xz", ".7z")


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


def _reader(path: Path) -> tuple[str, str, str | None]:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _ARCHIVES or (path.suffix.lower() == ".gz" and suffix in _READERS and suffix != ".adat"):
        raise InputError("The file is packed. Unpack it first; only text files may stay gzipped.")
    if suffix in _READERS:
        return _READERS[suffix]
    if text.starts_with(path, b"!Series_"):
        return "a GEO series matrix", "formats._geo.read_series_matrix", None
    return "a text table", "formats._delimited.read_delimited", None


def read_table(path: Path, request: Request, part_option: str | None = None) -> Table:
    """`part_option` is the option that named the request's part."""
    kind = "a table"
    try:
        size = path.stat().st_size
        kind, reader, own_option = _reader(path)
        if part_option and part_option != own_option:
            raise InputError(f"{option(part_option)} does not apply to {kind}.")
        if own_option in ("sheet", "object") and size > MOST_PACKED_BYTES:
            raise InputError(
                f"The file is over the limit of {MOST_PACKED_BYTES / 2**30:g} GiB. Save it as Parquet or .h5ad."
            )
        module, function = reader.rsplit(".", 1)
        read = getattr(import_module(f"agesift.io.{module}"), function)
        table: Table = read(path, request)
    except (InputError, MemoryError, ImportError):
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
