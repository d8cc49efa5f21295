"""A folder with a file of counts for each sample: HTSeq, STAR, featureCounts, Salmon, kallisto or RSEM."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from agesift._errors import InputError, about_file
from agesift._wording import listing
from agesift.cohort._roles import NAMED_LIKE_AGE
from agesift.io._table import Request, Table
from agesift.io.formats import _text as text
from agesift.io.formats._choice import check_memory, visible_files
from agesift.parallel._chunks import in_threads

# The tools' own names for their files, genes before transcripts.
ENDINGS = ("quant.genes.sf", "genes.results", "readspergene.out.tab", "quant.sf", "abundance.tsv", "isoforms.results")
OTHER_ENDING = re.compile(r"\.(?:txt|tsv|tab|csv|counts?|htseq)$")
COUNT_HEADINGS = (
    "numreads",
    "expected_count",
    "est_counts",
    "unstranded",
    "count",
    "counts",
    "reads",
    "read_count",
    "raw_count",
)
FEATURE_COUNTS = ["geneid", "chr", "start", "end", "strand", "length"]
# STAR counts each strand too. One that has this share of their reads shows the library to be stranded.
STRANDED = 0.8


def _chosen(files: list[Path]) -> list[Path]:
    """Those of the first known kind, or else of the commonest ending."""
    names = {file: file.name.lower().removesuffix(".gz") for file in files}
    for ending in ENDINGS:
        if len(found := [file for file in files if names[file].endswith(ending)]) > 1:
            return found
    groups = defaultdict(list)
    for file in (file for file in files if OTHER_ENDING.search(names[file])):
        groups[Path(names[file]).suffix].append(file)
    return max(groups.values(), key=len, default=[])


def _counts(folder: Path, file: Path) -> pd.DataFrame | None:
    """By feature: one column, or STAR's three. None for a table of anything else, such as the sample sheet."""
    with about_file(file.relative_to(folder)), text.opened(file) as stream:
        separator = "," if file.name.lower().removesuffix(".gz").endswith(".csv") else "\t"
        skipped = 0
        while (line := stream.readline()).startswith("#"):
            skipped += 1
        head = [cell.strip('"').casefold() for cell in line.strip().split(separator)]
        has_header = not re.fullmatch(r"[\d.]+", head[-1])
        known = [head.index(name) for name in COUNT_HEADINGS if name in head]
        is_counts = not has_header or known or head[:-1] == FEATURE_COUNTS or len(head) == 2
        if not is_counts or len(head) < 2 or any(map(NAMED_LIKE_AGE.search, head[1:2] * has_header)):
            return None
        columns = (
            known[:1] if has_header and known else [1, 2, 3] if len(head) == 4 and not has_header else [len(head) - 1]
        )
        stream.seek(0)
        table = pd.read_csv(
            stream,
            sep=separator,
            header=None,
            skiprows=skipped + has_header,
            usecols=[0, *columns],
            index_col=0,
            dtype={0: str},
            keep_default_na=False,
        )
        if any(dtype.kind not in "fiu" for dtype in table.dtypes):
            raise InputError("Its counts are not all numbers. Correct it, or move it out of the folder.")
        return table


def _strand(tables: list[pd.DataFrame]) -> tuple[int, str]:
    totals = sum(table[~table.index.str.startswith("N_")].to_numpy().sum(axis=0) for table in tables)
    forward = float(np.asarray(totals)[1] / max(np.asarray(totals)[1:].sum(), 1))
    if forward > STRANDED:
        return 1, "first-strand"
    if forward < 1 - STRANDED:
        return 2, "second-strand"
    return 0, "unstranded"


def read_folder(folder: Path, request: Request) -> Table:
    """With the features in rows, and each column named by its file."""
    files = visible_files(folder)
    chosen = _chosen(files)
    read = zip(chosen, in_threads(partial(_counts, folder), chosen, request.jobs), strict=True)
    tables = {file.relative_to(folder).as_posix(): table for file, table in read if table is not None}
    if len(tables) < 2:
        raise InputError(
            "The folder holds neither Parquet files nor a file of counts for each sample. Name the data's own file."
        )
    first_name, first = next(iter(tables.items()))
    check_memory((len(first), len(tables)))
    for name, table in tables.items():
        if not table.index.equals(first.index):
            if differing := sorted(set(table.index) ^ set(first.index)) or list(table.index[table.index.duplicated()]):
                raise InputError(
                    f"{name} and {first_name} do not list the same features once each: {listing(differing, 3)}. Count "
                    "all samples against one annotation."
                )
            tables[name] = table.loc[first.index]
    is_star = all(table.shape[1] == 3 for table in tables.values())
    column, strand = _strand(list(tables.values())) if is_star else (0, "")
    values = np.column_stack([table.iloc[:, column] for table in tables.values()])
    result = Table.of(pd.DataFrame(values, first.index.rename(None), list(tables)), request)
    if is_star:
        result = result.noting(f"Took STAR's {strand} counts")
    suffixes = {file.suffix for file in chosen}
    others = (
        file.relative_to(folder).as_posix() for file in files if file.parent == folder and file.suffix in suffixes
    )
    return result.leaving_out("file", "not counts of the same kind", (name for name in others if name not in tables))
