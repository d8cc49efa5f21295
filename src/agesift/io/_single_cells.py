"""Single cells: summed by donor, and never taken for samples."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._wording import listing
from agesift.cohort._labels import as_labels, folded
from agesift.cohort._matrix import InMemory
from agesift.cohort._roles import role_of
from agesift.io._options import ReadOptions
from agesift.io._table import Request, Table, matrix_table
from agesift.stats._arrays import Indices

BARCODE = r"[ACGT]{12,}"
OF_CELLS = re.compile(
    r"cell.?(?:type|ontology|class|state|id).*|.*(?:leiden|louvain|seurat).*|n_?(?:genes|counts?|feature|umis?).*|"
    r"orig\.ident|(?:pct_counts_|percent.?)mi?t.*|doublet.*"
)
# Cells come in at least this many for each age, and have zeros in this share of the genes.
CELLS_PER_AGE, LEAST_ZEROS = 20, 0.3
LOOKED_AT, MANY_CELLS = 200, 1000
# A sum of fewer cells is too noisy to stand for a donor.
FEWEST_CELLS = 10
LARGEST_LOGARITHM = 30


def _donor_columns(table: Table, ages: "pd.Series[float]") -> list[str]:
    """Those whose labels each have many rows, all of one age; the likeliest first."""
    found = {}
    for column in sorted(table.own)[:LOOKED_AT]:
        cells = table.cells(column)
        count = cells.nunique()
        if (
            ages.nunique() <= count <= len(ages) / CELLS_PER_AGE
            and (ages.groupby(cells, observed=True).nunique() <= 1).all()
        ):
            found[table.names[column]] = (role_of(table.names[column]) not in ("subject", "sample"), -count)
    return sorted(found, key=found.__getitem__)


def _has_many_zeros(table: Table) -> bool:
    return bool((table.matrix.read(table.places[table.places >= 0][-LOOKED_AT:]) == 0).mean() > LEAST_ZEROS)


def check_not_cells(table: Table, ages: "pd.Series[float]") -> None:
    if len(ages) < CELLS_PER_AGE * max(ages.nunique(), 2) or len(table.names) < LOOKED_AT // 4:
        return
    barcodes = 0 in table.own and table.cells(0)[:LOOKED_AT].astype(str).str.contains(BARCODE).mean() > 1 / 2
    named = any(OF_CELLS.fullmatch(folded(name)) for name in table.names[: max(len(table.described), LOOKED_AT)])
    sparse = table.settings.get("sparse")
    if not (barcodes or named or sparse):
        return
    donors = _donor_columns(table, ages)
    if (
        barcodes
        or (named and donors and len(ages) >= MANY_CELLS)
        or ((named or donors) if sparse else _has_many_zeros(table))
    ):
        raise InputError(
            "The rows look like single cells. One donor's cells are not independent, so any difference between donors "
            f"would pass for aging. Sum them, as in {option('pseudobulk', next(iter(donors), 'DONOR'))}, "
            f"within cell types if you add {option('by')}. If the rows are samples, pass "
            f"{option('accept', 'cells')}."
        )


def _check_counts(table: Table, places: Indices) -> None:
    """Sums of logarithms or of scaled values mean nothing."""
    some = table.matrix.first_rows(LOOKED_AT)[:, places]
    if not (some >= 0).all() or ((some % 1).any() and some.max() < LARGEST_LOGARITHM):
        layers = table.settings.get("layers")
        way_on = (
            f"Name the layer that has them with {option('layer')}: the file has {listing(layers, 12)}."
            if layers
            else ""
        )
        raise InputError(f"{option('pseudobulk')} sums raw counts, and these values look transformed. {way_on}".strip())


def _descriptions(table: Table, codes: Indices, needed: set[str]) -> tuple[pd.DataFrame, list[str]]:
    """The columns that are the same in all cells of a sum, and the names of the others."""
    same, varying = {}, []
    for column in sorted({*table.own, *table.described}):
        name, by_sum = table.names[column], table.settled(column)[codes >= 0].groupby(codes[codes >= 0])
        if (by_sum.nunique() <= 1).all():
            same[column] = by_sum.first()
        elif folded(name) in needed:
            raise InputError(
                f"'{name}' differs between the cells of one sum. Set {option('pseudobulk')} to the column of samples, "
                f"and name their donors with {option('subject')}."
            )
        elif name:
            varying.append(name)
    return pd.DataFrame(same).rename(columns=lambda k: table.names[k]), varying


def _sums(donors: "pd.Series[Any]", kinds: "pd.Series[Any] | None") -> tuple[Indices, pd.DataFrame]:
    """Each cell's sum, or -1; and each sum's `donor`, `kind`, `name` and number of `cells`."""
    keys = pd.DataFrame({"donor": donors, "kind": "" if kinds is None else kinds})
    groups = keys.groupby(["donor", "kind"], observed=True)
    sums = groups.size().rename("cells").reset_index().astype({"donor": str, "kind": str})
    sums["name"] = sums["donor"] if sums["donor"].is_unique else sums["donor"] + " | " + sums["kind"]
    return groups.ngroup().fillna(-1).to_numpy(dtype=np.intp), sums


def pseudobulk(table: Table, options: ReadOptions, request: Request) -> Table:
    """A row for each donor, or for each donor and type of cell."""
    assert options.pseudobulk is not None
    donor = table.finder.find(options.pseudobulk, "pseudobulk")
    kind = table.finder.find(options.by, "by") if options.by and options.by in table.finder else None
    codes, sums = _sums(as_labels(table.cells(donor))[0], None if kind is None else as_labels(table.cells(kind))[0])
    enough = (sums["cells"] >= FEWEST_CELLS).to_numpy()
    if not enough.any():
        raise InputError(
            f"No '{table.names[donor]}' has {FEWEST_CELLS} cells. Set {option('pseudobulk')} to the donors."
        )
    unlabelled = int((codes < 0).sum())
    codes = np.where((codes >= 0) & enough[codes], np.cumsum(enough)[codes] - 1, -1)

    named = (
        options.age or "age",
        options.subject,
        options.related,
        *(options.covariates or ()),
        *(options.categorical or ()),
    )
    needed = {folded(name) for name in named if name}
    table = _with_described(table, needed | {folded(table.names[donor])})
    genes = [k for k in range(len(table.described), len(table.names)) if k not in table.own]
    _check_counts(table, table.places[genes])
    values = table.matrix.row_sums(codes)[:, table.places[genes]]
    descriptions, varying = _descriptions(table, codes, needed)

    names, by_type = list(sums["name"][enough]), not sums["donor"].is_unique
    summed = matrix_table(names, [table.names[k] for k in genes], InMemory(values), table.missing)
    settings: dict[str, Any] = {"transform": "logcpm", "id": "pseudobulk"}
    if by_type:
        counts = sums.pivot_table("cells", "donor", "kind", "sum", fill_value=0).to_dict()
        cells = {"donors": dict(zip(names, sums["donor"][enough], strict=True)), "counts": counts}
        settings |= {"subject": table.names[donor], "cells": cells}
    summed = replace(
        summed, names=["pseudobulk", *summed.names[1:]], settings=settings, about=table.about, notes=table.notes
    )
    summed = summed.described_by(Table.of(descriptions.reset_index(drop=True), request))
    summed = summed.leaving_out("sample", f"under {FEWEST_CELLS} cells", sums["name"][~enough])
    summed = summed.leaving_out("column", "differs between cells", varying)
    lacking = f"; {unlabelled:,} cells lack a label" if unlabelled else ""
    return summed.noting(f"Summed {np.count_nonzero(codes >= 0):,} cells by {table.names[donor]}{lacking}")


def _with_described(table: Table, needed: set[str]) -> Table:
    """In a plain table, the numeric columns that describe the cells lie among the genes."""
    numbers = (k for k in range(len(table.described), len(table.names)) if k not in table.own)
    describing = [k for k in numbers if folded(table.names[k]) in needed or role_of(table.names[k]) == "design"]
    return replace(table, own={**table.own, **{k: table.cells(k) for k in describing}})
