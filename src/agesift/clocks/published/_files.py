"""The tables of the installed biolearn. They are read as files: importing it would load PyTorch."""

import hashlib
import io
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from agesift._errors import InputError

INSTALL = 'pip install "agesift[clocks]"'
# The families of six blood cells, the newer reference first.
CELL_TABLES = {"epic-cells": "EPIC_salas_18_reference.csv", "blood-cells": "450K_reinius_12_reference.csv"}


def folder() -> Path | None:
    spec = find_spec("biolearn")
    return Path(spec.origin).parent / "data" if spec and spec.origin else None


def _checksums() -> dict[str, str]:
    lines = files("agesift.clocks.published").joinpath("checksums.txt").read_text("utf-8").splitlines()
    return {name: digest for digest, name in map(str.split, lines)}


def table(name: str) -> pd.DataFrame:
    """Indexed by its first column. It is shared, so do not write to it."""
    if (place := folder()) is None:
        raise InputError(f"This clock's weights come with biolearn, which is not installed. Run: {INSTALL}")
    return _verified(place, name)


@cache
def _verified(place: Path, name: str) -> pd.DataFrame:
    content = (place / name).read_bytes() if (place / name).is_file() else b""
    if hashlib.sha256(content).hexdigest() != _checksums()[name]:
        raise InputError(
            f"The checksum of biolearn's {name} is not that of the table that agesift was checked against. Uninstall "
            f"biolearn, and run: {INSTALL}"
        )
    return pd.read_csv(io.BytesIO(content), index_col=0)


def blood_betas(probes: "pd.Index[str]") -> "pd.Series[float]":
    """Each probe's median beta in the 450K reference of SeSAMe, or NaN."""
    return table("sesame_450k_median.csv")["median"].reindex(probes)
