"""Tables as CSV, and single files that appear whole and replace only agesift's own."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from agesift.errors import InputError

_FORMULA = r"^(?=[=+@\t\r]|-(?![\d.]+$))"


def csv_bytes(table: pd.DataFrame, float_format: str | None = None) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def quoted(text: "pd.Series[str]") -> "pd.Series[str]":
        # Long tables repeat their names, and nearly none needs it.
        return text.str.replace(_FORMULA, "'", regex=True) if text.drop_duplicates().str.match(_FORMULA).any() else text

    columns = [quoted(column) if pd.api.types.is_string_dtype(column) else column for _, column in table.items()]
    header = list(quoted(pd.Series([str(name) for name in table], dtype=object)))
    return (
        pd.concat(columns, axis=1)
        .to_csv(index=False, header=header, float_format=float_format, lineterminator="\n")
        .encode()
    )


def check_writable(path: Path, own_starts: tuple[bytes, ...]) -> None:
    """The file must be new, or begin as agesift's output of this kind does."""
    try:
        with path.open("rb") as existing:
            start = existing.read(max(map(len, own_starts), default=1))
    except FileNotFoundError:
        return
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another --out.") from error
    if start and not start.startswith(own_starts):
        raise InputError(f"{path} exists, and is not earlier output of this command. Choose another --out.")


def write_file(path: Path, content: bytes | Callable[[Path], object], own_starts: tuple[bytes, ...]) -> None:
    """Writes beside the file, then swaps the two. `content` may be a function that writes to a path."""
    check_writable(path, own_starts)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".agesift-", dir=path.parent) as workspace:
            new = Path(workspace) / path.name
            new.write_bytes(content) if isinstance(content, bytes) else content(new)
            new.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another --out.") from error
