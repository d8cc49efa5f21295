"""Text files, gzipped or not, as a stream of lines."""

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import charset_normalizer

from agesift._errors import InputError

# Its numbers are held in memory. `convert` has no limit.
MOST_BYTES = 2 * 2**30
PIECE = 2**20


def _bytes(path: Path) -> "IO[bytes] | gzip.GzipFile":
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def _encoding(path: Path, limited: bool) -> str:
    """Judged on the first lines that are not ASCII, wherever they are."""
    telling, size = b"", path.stat().st_size
    with _bytes(path) as file:
        while (not limited or size <= MOST_BYTES) and (piece := file.read(PIECE)):
            size = max(size, file.tell())
            if not telling and (not piece.isascii() or b"\0" in piece):
                telling = piece if b"\0" in piece else piece + file.readline(PIECE)
    if limited and size > MOST_BYTES:
        raise InputError(
            f"The file has more than the limit of {MOST_BYTES / 2**30:g} GiB of text. Turn it into .h5ad with agesift "
            "convert, which has no limit."
        )
    found = charset_normalizer.from_bytes(telling, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if found is None or "\0" in str(found):
        raise InputError(
            "The file is not text in UTF-8, UTF-16 or Windows-1252. Check that its name ends as it should."
        )
    return "utf_8_sig" if found.encoding == "utf_8" else found.encoding


@contextmanager
def opened(path: Path, *, limited: bool = True, newline: str | None = None) -> Iterator[IO[str]]:
    encoding = _encoding(path, limited)
    with io.TextIOWrapper(_bytes(path), encoding, newline=newline) as file:
        yield file


def starts_with(path: Path, start: bytes) -> bool:
    with _bytes(path) as file:
        return file.read(len(start) + 3).removeprefix(b"\xef\xbb\xbf").startswith(start)
