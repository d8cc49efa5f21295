"""Gene sets in GMT files: on each line a name, a description and identifiers, separated by tabs."""

from os import PathLike
from pathlib import Path

from agesift._errors import InputError, about_file
from agesift.io.formats import _text as text


def read_gmt(path: str | PathLike[str]) -> dict[str, list[str]]:
    r"""Read gene sets from a GMT file.

    Parameters
    ----------
    path : path
        On each line a name, a description and identifiers, separated by tabs.

    Returns
    -------
    dict
        Each set's identifiers, by its name.

    Examples
    --------
    >>> import agesift, pathlib
    >>> _ = pathlib.Path("sets.gmt").write_text("senescence\tmy list\tCDKN2A\tIL6\n")
    >>> agesift.read_gmt("sets.gmt")
    {'senescence': ['CDKN2A', 'IL6']}
    """
    sets: dict[str, list[str]] = {}
    with about_file(path):
        try:
            with text.opened(Path(path).expanduser()) as file:
                lines = [[cell.strip().strip('"') for cell in line.split("\t")] for line in file]
        except (OSError, EOFError, UnicodeError) as error:
            raise InputError(f"The file cannot be read: {getattr(error, 'strerror', None) or error}.") from error
        for number, cells in ((number, cells) for number, cells in enumerate(lines, start=1) if any(cells)):
            if len(cells) < 2 or not cells[0] or cells[0] in sets:
                raise InputError(
                    f"Line {number} must have a new name, a description and identifiers, with tabs between them."
                )
            sets[cells[0]] = [cell for cell in cells[2:] if cell]
        if not sets:
            raise InputError("The file is empty.")
    return sets
