"""Where a text table's header is, and how it writes its separator and its decimal mark."""

import csv
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from agesift._errors import InputError
from agesift.cohort._labels import folded

SEPARATORS = (",", "\t", ";", "|")
MOST_TITLE_ROWS = 50
# No title has this many cells, and splitting more rows of a wide file is slow.
WIDE = 100
# The decimal mark is judged from this many cells.
SAMPLED_CELLS = 20_000


@dataclass(frozen=True)
class Dialect:
    separator: str
    decimal: str
    header_row: int
    names: list[str]

    @classmethod
    def of(cls, lines: Sequence[str], anchors: Collection[str]) -> "Dialect":
        """From a file's first lines."""
        separator, row, names = _header(lines[:MOST_TITLE_ROWS], set(map(folded, anchors)))
        body = [line for line in lines[row:] if line.strip(f"{separator} \n")][: max(SAMPLED_CELLS // len(names), 2)]
        sample = list(csv.reader(body, delimiter=separator, skipinitialspace=True))
        return cls(separator, _decimal_mark(sample, separator), row, _with_row_names(names, sample))


def _header(lines: Sequence[str], anchors: set[str]) -> tuple[str, int, list[str]]:
    """The widest row with an anchor. Without one, the first that is nearly the widest."""
    splits = []
    longest = max(lines, key=len, default="")
    for separator in SEPARATORS:
        if len(longest) > 100 * WIDE and longest.count(separator) < WIDE:
            continue
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            for cells in reader:
                splits.append((separator, reader.line_num, [" ".join(cell.split()) for cell in cells]))
                if sum(map(bool, cells)) > WIDE and 2 * len(cells) > longest.count(separator):
                    break
        except csv.Error:
            continue
    widths = [sum(map(bool, names)) for _, _, names in splits]
    if not any(widths):
        raise InputError("The file is empty.")
    # A title may mention an anchor too, but is much narrower than the table.
    anchored = [
        k
        for k, (*_, names) in enumerate(splits)
        if 2 * widths[k] >= max(widths) - 1 and not anchors.isdisjoint(map(folded, names))
    ]
    if anchored:
        return splits[max(anchored, key=widths.__getitem__)]
    widest = splits[widths.index(max(widths))][0]
    least = max(0.8 * max(widths) - 1, min(max(widths) - 1, 2), 1)
    return next(split for split, width in zip(splits, widths, strict=True) if split[0] == widest and width >= least)


def _with_row_names(names: list[str], rows: list[list[str]]) -> list[str]:
    """R writes no header for its row names, which leaves every row one cell longer than the header."""
    longer = bool(rows) and all(len(row) == len(names) + 1 for row in rows)
    return ["", *names] if longer and any(row[-1].strip() for row in rows) else names


def _decimal_mark(rows: list[list[str]], separator: str) -> str:
    cells = "\n".join("\n".join(row) for row in rows)
    commas = re.findall(r"^[-+]?\d+,\d+(?:[eE][-+]?\d+)? *$", cells, re.MULTILINE) if "," in cells else []
    if not commas:
        return "."
    points = re.findall(r"^[-+]?\d*\.\d+(?:[eE][-+]?\d+)? *$", cells, re.MULTILINE)
    if len(points) >= len(commas):
        return "."
    if separator != ";" and all(re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3} *", cell) for cell in commas):
        raise InputError(
            f"The comma in '{commas[0]}' could be a decimal mark or separate thousands. Save the numbers with "
            "a decimal point and no thousands separators."
        )
    return ","
