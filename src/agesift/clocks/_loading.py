"""`load_clock`: a published clock by its name, a saved one, or a table of weights."""

from os import PathLike
from pathlib import Path

from agesift._errors import InputError, about_file
from agesift._options import check_choice, refuse_unused
from agesift.clocks._model import Clock
from agesift.clocks._published import metabohealth, phenoage
from agesift.clocks._storage import from_json
from agesift.clocks._tables import read_weights

BUILT_IN = {"phenoage": phenoage, "metabohealth": metabohealth}


def load_clock(model: str | PathLike[str], *, age_transform: str | None = None) -> Clock:
    """Open a published clock, a saved one, or a table of weights.

    Parameters
    ----------
    model : str or path
        "phenoage", "metabohealth", a saved clock (.json), or a CSV with the columns feature and weight. In a CSV, a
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
    path, built_in = Path(model).expanduser(), BUILT_IN.get(str(model).lower())
    if not built_in and not path.exists():
        raise InputError(f"'{model}' is neither a file nor a built-in clock ({', '.join(BUILT_IN)}).")
    with about_file(model):
        if built_in or path.suffix.lower() == ".json":
            refuse_unused("on anything but a table of weights", age_transform=age_transform)
            return built_in() if built_in else Clock(**from_json(path), inputs=(path.resolve(),))
        markers, formula, gives_age = read_weights(path, age_transform is not None)
    output = "biological_age" if gives_age else "score"
    return Clock(method=path.name, output=output, markers=markers, formulas=[formula], inputs=(path.resolve(),))
