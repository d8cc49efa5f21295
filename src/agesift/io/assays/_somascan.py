"""SomaScan's .adat files."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from somadata.io.adat.file import parse_file

from agesift._errors import InputError
from agesift.cohort._matrix import InMemory
from agesift.cohort._record import LeftOut
from agesift.io._table import Request, Table, matrix_table
from agesift.io.formats import _text as text


def read_adat(path: Path, request: Request) -> Table:
    """A feature is named by its gene and its SeqId, since several reagents can share a target."""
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
    ids = samples.pop("SampleId")
    table = matrix_table(list(ids), names, InMemory(np.array(values)), request.missing)
    controls = samples.reindex(columns=["SampleType"], fill_value="Sample")["SampleType"] != "Sample"
    left_out = (LeftOut("sample", "a calibrator, buffer or QC well", tuple(ids[controls])),) * bool(controls.any())
    described = replace(table, names=["SampleId", *names], left_out=left_out).described_by(Table.of(samples, request))
    return described.take(np.flatnonzero(~controls))
