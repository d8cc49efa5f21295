"""`load_clock`: a published clock by its name, a saved one, or a table of weights."""

from difflib import get_close_matches
from os import PathLike
from pathlib import Path

from agesift._errors import InputError, about_file
from agesift._options import check_choice, refuse_unused
from agesift._wording import listing
from agesift.clocks._model import Clock
from agesift.clocks._storage import from_json
from agesift.clocks._tables import read_weights
from agesift.clocks.published._catalogue import CATALOGUE, members, normalised, published


def load_clock(model: str | PathLike[str], *, age_transform: str | None = None) -> Clock:
    """Open a published clock, a saved one, or a table of weights.

    Parameters
    ----------
    model : str or path
        A name from `list_clocks`, a saved clock (.json), or a CSV with the columns feature and weight. In a CSV, a
        feature called intercept is the intercept, and one called age is chronological age.
    age_transform : {'horvath'}, optional
        Undoes the transform of age on which a table of weights was trained.

    Returns
    -------
    Clock
        Ready to `predict`.

    Examples
    --------
    >>> import agesift
    >>> agesift.load_clock("phenoage").markers[:3]
    ['albumin', 'creatinine', 'glucose']
    """
    check_choice("age_transform", age_transform, (None, "horvath"))
    if not isinstance(model, str | PathLike):
        raise InputError(f"load_clock takes a name or a path, not {type(model).__name__}.")
    path, name = Path(model).expanduser(), normalised(model)
    if members(name):
        raise InputError(
            f"'{model}' is a family of clocks: {listing(members(name), 3)}. Load one, or use apply_clocks."
        )
    if name not in CATALOGUE and not path.exists():
        similar = [own for own in CATALOGUE if name in own] or get_close_matches(name, list(CATALOGUE), 3)
        hint = f"Similar names: {listing(similar, 4)}." if similar else f"They are {listing(CATALOGUE)}."
        raise InputError(f"'{model}' is neither a file nor a published clock. {hint}")
    with about_file(model):
        if name in CATALOGUE or path.suffix.lower() == ".json":
            refuse_unused("on anything but a table of weights", age_transform=age_transform)
            return (
                published(name)
                if name in CATALOGUE
                else Clock(**from_json(path), name=path.stem, inputs=(path.resolve(),))
            )
        markers, formula, doubt = read_weights(path, age_transform is not None)
    return Clock(
        method=path.name,
        name=path.stem,
        output="score" if doubt else "biological_age",
        markers=markers,
        formulas=[formula],
        notes=[f"{path.name} gives a score, and no age: {doubt}."] if doubt else [],
        inputs=(path.resolve(),),
    )
