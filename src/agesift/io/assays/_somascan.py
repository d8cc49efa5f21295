"""SomaScan's .adat files."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from somadata.io.adat.file import parse_file

from agesift._errors import InputError
from agesift._wording import counted, listing
from agesift.cohort._matrix import InMemory
from agesift.io._feature_names import named
from agesift.io._table import Request, Table, matrix_table
from agesift.io.formats import _text as text

ANNOTATION = ["EntrezGeneSymbol", "SeqId", "Target", "UniProt", "EntrezGeneID"]


def read_adat(path: Path, request: Request) -> Table:
    """A feature is named by its gene and its SeqId, since several reagents can share a target.

    As in the vendor's SomaDataIO, only human proteins and the study's samples that pass its check are kept.
    """
    with text.opened(path) as file, warnings.catch_warnings(action="ignore", category=UserWarning):
        values, about_rows, about_columns, _ = parse_file(file, compatibility_mode=True)
    reagents, samples = pd.DataFrame(about_columns), pd.DataFrame(about_rows)
    if not values or any(len(row) != len(reagents) for row in values):
        raise InputError("The file is cut short or damaged: not every sample has a value for every reagent.")
    targets = reagents.reindex(columns=["EntrezGeneSymbol", "Target"]).replace("", np.nan).to_numpy(dtype=object)
    names = [
        f"{next((name for name in pair if isinstance(name, str)), 'SeqId')} ({code})"
        for pair, code in zip(targets, reagents["SeqId"], strict=True)
    ]
    about = reagents.filter(ANNOTATION).replace("", np.nan).set_axis(pd.Index(names, dtype=object))
    if request.feature_names:
        names, about = named(about.reset_index(names="name"), request.feature_names)
    ids, labels = samples.pop("SampleId"), pd.Series(names)
    table = matrix_table(list(ids), names, InMemory(np.array(values)), request.missing)
    table = replace(table, names=["SampleId", *names], about=about)

    is_human_protein = _is(reagents, "Type", "Protein") & _is(reagents, "Organism", "Human")
    is_sample, passes = _is(samples, "SampleType", "Sample"), _is(samples, "RowCheck", "PASS", "")
    table = table.only([0, *(1 + np.flatnonzero(is_human_protein))])
    table = table.leaving_out("feature", "not a human protein", labels[~is_human_protein])
    table = table.leaving_out("sample", "a calibrator, buffer or QC well", ids[~is_sample])
    table = table.leaving_out("sample", "flagged in RowCheck", ids[is_sample & ~passes])
    if len(flagged := labels[is_human_protein & ~_is(reagents, "ColCheck", "PASS", "")]):
        table = table.noting(f"Kept {counted(len(flagged), 'reagent')} flagged in ColCheck: {listing(flagged)}")
    return table.described_by(Table.of(samples, request)).take(np.flatnonzero(is_sample & passes))


def _is(table: pd.DataFrame, column: str, *entries: str) -> "pd.Series[bool]":
    """True throughout if the file lacks the column."""
    return table.reindex(columns=[column], fill_value=entries[0])[column].isin(entries)
