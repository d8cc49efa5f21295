"""How a text table writes its header, its separator and its decimal mark."""

import csv
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from agesift._errors import InputError
from agesift.io.formats._header import find_header

# The decimal mark is judged from this many cells.
SAMPLED_CELLS = 20_000
# One value such as 3.536 among whole numbers is a fill for a detection limit.
FEWEST_GROUPED = 3


@dataclass(frozen=True)
class Dialect:
    """`header_row` is the number of lines up to the end of the header."""

    separator: str
    decimal: str
    header_row: int
    names: list[str]

    @classmethod
    def of(cls, lines: Sequence[str], anchors: Collection[str]) -> "Dialect":
        """From a file's first lines."""
        separator, row, names = find_header(lines, anchors)
        body = [line for line in lines[row:] if line.strip(f"{separator} \n")][: max(SAMPLED_CELLS // len(names), 2)]
        sample = list(csv.reader(body, delimiter=separator, skipinitialspace=True))
        return cls(separator, _decimal_mark(sample, separator), row, _with_row_names(names, sample))


def _with_row_names(names: list[str], rows: list[list[str]]) -> list[str]:
    """R writes no header for its row names, which leaves every row one cell longer than the header."""
    longer = bool(rows) and all(len(row) == len(names) + 1 for row in rows)
    return ["", *names] if longer and any(row[-1].strip() for row in rows) else names


def _all_grouped(numbers: Sequence[str]) -> bool:
    return all(re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3} *", number) for number in numbers)


def _beside_hundreds(rows: list[list[str]], numbers: Sequence[str]) -> bool:
    """Whether a column has a number such as 988 beside these, which makes their mark one of thousands."""
    marked = set(numbers)
    columns = (column for column in zip_longest(*rows, fillvalue="") if not marked.isdisjoint(column))
    return any(re.fullmatch(r"-?[1-9]\d\d *", cell) for column in columns for cell in column)


def _decimal_mark(rows: list[list[str]], separator: str) -> str:
    cells = "\n".join("\n".join(row) for row in rows)
    commas = re.findall(r"^[-+]?\d+,\d+(?:[eE][-+]?\d+)? *$", cells, re.MULTILINE) if "," in cells else []
    points = re.findall(r"^[-+]?\d*\.\d+(?:[eE][-+]?\d+)? *$", cells, re.MULTILINE)
    if (
        len(set(points)) >= FEWEST_GROUPED
        and _all_grouped(points)
        and (not _all_grouped(commas) or _beside_hundreds(rows, points))
    ):
        return ","
    if len(points) >= len(commas) or (_all_grouped(commas) and _beside_hundreds(rows, commas)):
        return "."
    if separator != ";" and _all_grouped(commas):
        raise InputError(
            f"The comma in '{commas[0]}' could be a decimal mark or separate thousands. Save the numbers with "
            "a decimal point and no thousands separators."
        )
    return ","
