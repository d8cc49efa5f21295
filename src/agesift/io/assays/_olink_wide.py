"""Olink's wide export: rows that describe the assays, then a row for each sample, then rows such as the LOD."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, takewhile

from agesift._errors import InputError

HEAD_ROWS = 10
HEADINGS = ("SampleID", "Assay", "OlinkID", "UniProt", "Panel", "NPX", "PlateID", "QC_Warning")
FOOTERS = re.compile(r"(?:max |plate )?lod|missing data freq\.?|normali[sz]ation|[lu]loq|assay warning", re.IGNORECASE)


def separator(lines: Sequence[str]) -> str | None:
    """That of the file, if it is such an export."""
    marks = (re.match(r'"?Olink ?ID"?([,;\t])"?OID\d', line) for line in lines[:HEAD_ROWS])
    return next((mark[1] for mark in marks if mark), None)


def lengthened(lines: Iterable[str], mark: str) -> Iterator[str]:
    """The lines of the long table with the same content."""
    rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=mark)]
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    places = {row[0].casefold().replace(" ", ""): k for k, row in enumerate(rows[:HEAD_ROWS])}
    if "assay" not in places:
        raise InputError("The file has Olink's row of IDs, but not its row 'Assay'.")
    assays, ids, proteins, panels = (
        rows[places[name]] if name in places else [""] * width for name in ("assay", "olinkid", "uniprotid", "panel")
    )
    extras = {(name.casefold(), panel): k for k, (name, panel) in enumerate(zip(assays, panels, strict=True))}
    below = dropwhile(lambda row: not row[0] or row[0].casefold() == "unit", rows[places["olinkid"] + 1 :])
    content = io.StringIO()
    writer = csv.writer(content, delimiter=mark, lineterminator="\n")
    writer.writerow(HEADINGS)
    for row in (row for row in takewhile(lambda row: not FOOTERS.fullmatch(row[0]), below) if any(row)):
        for k in (k for k in range(1, width) if ids[k].startswith("OID")):
            found = (extras.get((name, panels[k])) for name in ("plate id", "qc warning"))
            value = "" if row[k].casefold() == "no data" else row[k]
            writer.writerow(
                [row[0], assays[k], ids[k], proteins[k], panels[k], value, *(row[j] if j else "" for j in found)]
            )
    content.seek(0)
    return content
