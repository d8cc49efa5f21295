"""The controls and the quality flags of Olink's long tables."""

import re
from typing import Any

import numpy as np
import pandas as pd

from agesift._errors import InputError
from agesift._wording import counted, listing
from agesift.io._table import Table

# Older files have no columns of types, and know their controls by name.
CONTROL_ASSAY = re.compile(
    r"(?:incubation|extension|amplification|detection) control.*|(?:inc|ext|amp|det)[ _]ctrl.*", re.IGNORECASE
)
CONTROL_SAMPLE = re.compile(r"(?:control_sample|(?:sample|plate|neg(?:ative)?)_c(?:on)?tro?l).*", re.IGNORECASE)
SAMPLE_FLAGS, ASSAY_FLAGS = ("SampleQC", "QC_Warning"), ("AssayQC", "Assay_Warning")
TYPES = ("SampleType", "Sample_Type", "AssayType")


def _entries(table: Table, *names: str) -> "pd.Series[Any]":
    """Of the first of these columns that the table has, in lower case; otherwise blanks."""
    for name in (name for name in names if name in table.finder):
        return table.text(table.finder.find(name, "long")).fillna("").str.lower()
    return pd.Series("", table.rows)


def _named(cells: "pd.Series[Any]", pattern: re.Pattern[str]) -> "pd.Series[bool]":
    return cells.isin([name for name in cells.dropna().unique() if pattern.fullmatch(name)])


def cleaned(table: Table, sample: int, assay: int) -> Table:
    """Without controls and failed values, and with a note of each warning."""
    if "NPX" not in table.finder and "OlinkID" not in table.finder:
        return table
    samples, assays = table.text(sample), table.text(assay)
    control_samples = ~_entries(table, *TYPES[:2]).isin(["", "sample"]) | _named(samples, CONTROL_SAMPLE)
    control_assays = ~_entries(table, "AssayType").isin(["", "assay"]) | _named(assays, CONTROL_ASSAY)
    real, flags, assay_flags = (
        ~control_samples & ~control_assays,
        _entries(table, *SAMPLE_FLAGS),
        _entries(table, *ASSAY_FLAGS),
    )
    failed = real & (flags.isin(["fail", "excluded"]) | assay_flags.isin(["fail", "excluded"]))
    kept = real & ~failed
    if not kept.any():
        raise InputError("Every row is a control, or failed the vendor's quality control.")
    lost_samples, lost_assays = (failed & ~names.isin(names[kept]) for names in (samples, assays))

    table = table.leaving_out("sample", "a control", samples[control_samples].unique())
    table = table.leaving_out("feature", "a control assay", assays[control_assays].unique())
    table = table.leaving_out("sample", "failed quality control", samples[lost_samples].unique())
    table = table.leaving_out("feature", "failed quality control", assays[lost_assays].unique())
    if (partly := failed & ~lost_samples & ~lost_assays).any():
        table = table.noting(
            f"Took {counted(int(partly.sum()), 'value')} that failed quality control for gaps, "
            f"in {listing(samples[partly].unique())}"
        )
    for kind, names, marks in (("sample", samples, flags), ("assay", assays, assay_flags)):
        if len(warned := names[kept & marks.str.contains("warn")].unique()):
            table = table.noting(f"Kept {counted(len(warned), kind)} with the vendor's warning: {listing(warned)}")
    return table.take(np.flatnonzero(kept))


def is_flag(name: str) -> bool:
    return name.casefold() in map(str.casefold, (*SAMPLE_FLAGS, *ASSAY_FLAGS, *TYPES))
