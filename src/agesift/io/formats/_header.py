"""Where a text table's header is, which mark separates its cells, and what it calls the columns."""

import csv
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import accumulate, zip_longest

from agesift._errors import InputError
from agesift.cohort._labels import MISSING, NUMBER_LIKE, folded
from agesift.cohort._roles import PROBE
from agesift.io.formats._units import is_unit

SEPARATORS = (",", "\t", ";", "|")
MOST_TITLE_ROWS = 50
# No title has this many cells, and splitting more rows of a wide file is slow.
WIDE = 100
# The rows whose tabs are counted, and the width from which a row tells its separator.
EVEN_ROWS, FEWEST_TELLING = 10, 5


def find_header(lines: Sequence[str], anchors: Collection[str]) -> tuple[str, int, list[str]]:
    """The separator, the number of lines up to the end of the header, and the names. A header may have two rows."""
    keys = set(map(folded, anchors))
    separator, row, names = _header(lines[:MOST_TITLE_ROWS], keys)
    if row > 1:
        names = _with_names_above(names, _split(lines[row - 2], separator))
    if row < len(lines) and (both := _with_row_below(names, lines[row], separator, keys)):
        return separator, row + 1, both
    return separator, row, names


def _split(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [" ".join(cell.split()) for cell in cells]


def _separators(lines: Sequence[str]) -> Sequence[str]:
    """Equally many tabs in every row settle it, however many other marks the cells hold."""
    filled = [line for line in lines if line.strip()]
    last = filled[max(len(filled) - EVEN_ROWS, len(filled) // 2) :]
    counts = {separator: {line.count(separator) for line in last} for separator in SEPARATORS}
    if len(last) > 1 and len(counts["\t"]) == 1 and min(counts["\t"]) > 1:
        return ["\t"]
    longest = max(lines, key=len, default="")
    return [mark for mark in SEPARATORS if len(longest) <= 100 * WIDE or longest.count(mark) >= WIDE]


def _is_row_of_values(cells: Sequence[str]) -> bool:
    """One name, and then numbers; or one probe, wherever it stands, with a number beside it."""
    filled = [cell for cell in cells if cell not in MISSING]
    if len(filled) > 3 and all(map(_is_value, filled[1:])):
        return True
    return sum(PROBE.fullmatch(cell) is not None for cell in filled) == 1 and any(map(_is_value, filled))


def _is_value(cell: str) -> bool:
    return cell[0].isdigit() or cell[0] in "-("


def _header(lines: Sequence[str], anchors: set[str]) -> tuple[str, int, list[str]]:
    """The widest row with an anchor. Without one, the first that is nearly the widest."""
    splits = []
    longest = max(lines, key=len, default="")
    for separator in _separators(lines):
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            for cells in reader:
                splits.append((separator, reader.line_num, [" ".join(cell.split()) for cell in cells]))
                is_wide = sum(map(bool, cells)) > WIDE and 2 * len(cells) > longest.count(separator)
                # A wide row of names may have the anchors in a row of units below it.
                if is_wide and (any(cells[:2]) or len(splits) > 1):
                    break
        except csv.Error:
            continue
    widths = [sum(map(bool, names)) for _, _, names in splits]
    if not any(widths):
        raise InputError("The file is empty.")
    # Decimal commas split the rows of values as finely as the separator does, but not the header above them.
    near = [
        k for k, width in enumerate(widths) if width == max(widths) or width >= max(max(widths) - 2, FEWEST_TELLING)
    ]
    widest = splits[min(near, key=lambda k: (splits[k][1], -widths[k]))][0]
    least = max(0.8 * max(widths) - 1, min(max(widths) - 1, 2), 1)
    first = next(k for k, split in enumerate(splits) if split[0] == widest and widths[k] >= least)
    # A title may mention an anchor too, but is much narrower than the table. A row of ages is no header.
    anchored = [
        k
        for k, (*_, names) in enumerate(splits)
        if 2 * widths[k] >= max(widths) - 1
        and not anchors.isdisjoint(map(folded, names))
        and not (k > first and _is_row_of_values(names))
    ]
    return splits[max(anchored, key=lambda k: (widths[k], len(set(splits[k][2]))), default=first)]


def _with_names_above(names: list[str], above: list[str]) -> list[str]:
    """For a header that has the features' units, under their names."""
    pairs = list(zip_longest(names, above[: len(names)], fillvalue=""))
    over_units = [name for cell, name in pairs if is_unit(cell)]
    if len(over_units) < 2 or not all(over_units):
        return _with_groups(names, above)
    return [name if name and (not cell or is_unit(cell)) else cell for cell, name in pairs]


def _with_row_below(names: list[str], line: str, separator: str, anchors: set[str]) -> list[str] | None:
    """The names, if the next row still belongs to the header: as its units, or as the names under a group's."""
    if len(names) > WIDE and _is_row_of_values(line.strip().rsplit(separator, WIDE)[1:]):
        return None
    below = _split(line, separator)
    pairs = list(zip_longest(names, below[: len(names)], fillvalue=""))
    # A ratio's unit is 1.
    own = [cell for name, cell in pairs if cell not in ("", "1", "-", name)]
    if (
        not own
        or any(NUMBER_LIKE.fullmatch(cell) and not is_unit(cell) for cell in own)
        or all(cell in MISSING for cell in own)
    ):
        return None
    units = list(map(is_unit, own))
    if 2 * sum(units) > len(units) and sum(units) > 1:
        return names
    leading = [cell for k, (name, cell) in enumerate(pairs) if (k == 0 or folded(name) in anchors) and cell != name]
    if any(leading) or len(set(own)) < 2 or not any(folded(name) in anchors for name in names):
        return None
    return _with_groups([cell if cell and not is_unit(cell) else name for name, cell in pairs], names)


def _or_last(last: str, cell: str) -> str:
    return cell or last


def _with_groups(names: list[str], above: list[str]) -> list[str]:
    """Names that repeat get the heading that they stand under, if that tells them apart."""
    groups, uses = list(accumulate([*above, *[""] * len(names)], _or_last)), Counter(names)
    full = [
        f"{group} {name}".strip() if name and uses[name] > 1 else name
        for name, group in zip(names, groups, strict=False)
    ]
    return full if len(set(full)) > len(uses) else names
