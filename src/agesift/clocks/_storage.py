"""Clocks in files: agesift's own JSON, tables of weights, and life tables."""

import json
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agesift import _options as options
from agesift._errors import InputError, about_file
from agesift._version import __version__
from agesift._wording import listing
from agesift.clocks import _published as published
from agesift.clocks._model import AgeLine, Clock, Formula
from agesift.clocks._rule import Rule, Scaling, Survival
from agesift.cohort._record import SCALES
from agesift.cohort._units import YEARS
from agesift.io._table import Request, Table, folded
from agesift.io._writing import check_writable, csv_bytes, write_file
from agesift.io.formats._choice import read_table
from agesift.stats._arrays import Floats

FORMAT, FORMAT_VERSION = "agesift-clock", 1
BUILT_IN = {"phenoage": published.phenoage, "metabohealth": published.metabohealth}
FEATURE_HEADINGS = ("feature", "marker", "cpg", "cpgmarker", "probe", "term", "name")
WEIGHT_HEADINGS = ("weight", "coefficient", "coef", "coefficienttraining", "beta", "estimate")
# How the files that agesift may replace begin.
CLOCK_START = b'{\n "format": "' + FORMAT.encode()
PREDICTION_STARTS = (b"sample,biological_age,note", b"sample,score,note")


def load_clock(model: str | PathLike[str], *, age_transform: str | None = None) -> Clock:
    """Opens "phenoage", "metabohealth", a saved clock (.json), or a CSV with the columns feature and weight.

    In a CSV, a feature called intercept is the intercept, and one called age is chronological age.
    `age_transform="horvath"` undoes the transform of age on which such a clock was trained.
    """
    options.check_choice("age_transform", age_transform, (None, "horvath"))
    path, built_in = Path(model), BUILT_IN.get(str(model).lower())
    if not built_in and not path.exists():
        raise InputError(f"'{model}' is neither a file nor a built-in clock ({', '.join(BUILT_IN)}).")
    with about_file(model):
        if not built_in and path.suffix.lower() != ".json":
            return _from_weights(path, age_transform is not None)
        if age_transform:
            raise InputError("--age-transform applies only to a table of weights.")
        return built_in() if built_in else _from_json(path)


def _columns(path: Path, *headings: tuple[str, ...]) -> tuple[Table, list[int]]:
    """A small table, and the one column under each set of headings."""
    anchors = [heading for choices in headings for heading in choices]
    table = read_table(path, Request(anchors, lambda _, name: folded(name) in FEATURE_HEADINGS))
    found = [[k for k, name in enumerate(table.names) if folded(name) in choices] for choices in headings]
    if any(len(columns) != 1 for columns in found):
        wanted = " and one called ".join(choices[0] for choices in headings)
        raise InputError(f"The table needs one column called {wanted}. Its columns are {listing(table.names, 8)}.")
    return table, [columns[0] for columns in found]


def _from_weights(path: Path, horvath: bool) -> Clock:
    table, (feature, weight) = _columns(path, FEATURE_HEADINGS, WEIGHT_HEADINGS)
    names, weights = table.text(feature), table.numbers(weight)
    for row in names.index[names.isna() | weights.isna()][:1]:
        raise InputError(f"Row {row} lacks a feature or a weight.")
    special = names.map(lambda name: folded(name).strip("()"))
    is_marker = ~special.isin(["intercept", "age"])
    for name in names[names.where(is_marker, special).duplicated()][:1]:
        raise InputError(f"'{name}' has more than one weight. Keep one.")
    markers = is_marker & (weights != 0)
    if not markers.any():
        raise InputError("No marker has a weight.")
    intercept, age_weight = (float(weights[special == name].sum()) for name in ("intercept", "age"))
    return Clock(
        method=path.name,
        output="biological_age" if horvath or (special == "intercept").any() else "score",
        markers=list(names[markers]),
        formulas=[published.unscaled(list(weights[markers]), intercept, age_weight, horvath)],
    )


def read_life_table(path: Path) -> pd.DataFrame:
    with about_file(path):
        table, (age, expectancy) = _columns(path, ("age", "x"), ("expectancy", "life expectancy", "ex"))
        return pd.DataFrame({"age": table.numbers(age), "expectancy": table.numbers(expectancy)})


def save_predictions(predictions: pd.DataFrame, path: Path) -> None:
    write_file(path, csv_bytes(predictions), PREDICTION_STARTS)


def check_clock_path(path: Path) -> None:
    if path.suffix.lower() != ".json":
        raise InputError(f"A clock is saved as JSON, so {path} must end in .json.")
    check_writable(path, (CLOCK_START,))


def save_clock(clock: Clock, path: Path) -> Path:
    if type(clock) is not Clock:
        raise InputError(f"'{clock.method}' is built in. Load it by its name.")
    check_clock_path(path)
    described = ("method", "output", "transform", "age_unit", "group_column", "notes", "trained_on")
    content = {"format": FORMAT, "format_version": FORMAT_VERSION, "agesift_version": __version__}
    content |= {name: getattr(clock, name) for name in described}
    content["formulas"] = [_formula_entry(formula, list(clock.markers)) for formula in clock.formulas]
    text = json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False, default=np.ndarray.tolist)
    write_file(path, text.encode() + b"\n", (CLOCK_START,))
    return path


def _formula_entry(formula: Formula, markers: list[str]) -> dict[str, Any]:
    rule, scaling = formula.rule, formula.scaling
    medians = [None] * len(markers) if scaling.medians is None else scaling.medians
    columns = markers, scaling.means, scaling.sds, medians, rule.weights
    return {
        "group": formula.group,
        "intercept": rule.intercept,
        "age_weight": rule.age_weight,
        "age_line": asdict(formula.age_line) if formula.age_line else None,
        "markers": [
            dict(zip(("name", "mean", "sd", "median", "weight"), row, strict=True))
            for row in zip(*columns, strict=True)
        ],
        "link": asdict(rule.link) if isinstance(rule.link, Survival) else rule.link,
    }


def _from_json(path: Path) -> Clock:
    try:
        content = json.loads(path.read_bytes())
        if content["format"] != FORMAT:
            raise ValueError(f"its format is {content['format']!r}")
        if content["format_version"] > FORMAT_VERSION:
            raise InputError(f"The clock has format version {content['format_version']}. Upgrade agesift to open it.")
        markers = [[str(marker["name"]) for marker in entry["markers"]] for entry in content["formulas"]]
        if not markers[0] or any(names != markers[0] for names in markers):
            raise ValueError("its formulas have no markers, or different ones")
        options.check_choice("output", content["output"], ("biological_age", "score"))
        options.check_choice("transform", content["transform"], SCALES)
        options.check_choice("age_unit", content["age_unit"], (None, *YEARS))
        return Clock(
            markers=markers[0],
            formulas=[_formula(entry) for entry in content["formulas"]],
            notes=[str(note) for note in content["notes"]],
            **{
                name: content[name]
                for name in ("method", "output", "transform", "age_unit", "group_column", "trained_on")
            },
        )
    except InputError:
        raise
    except (OSError, ValueError, TypeError, LookupError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"This is not a whole clock as agesift saves it: {cause}.") from error


def _finite(numbers: object) -> Floats:
    array = np.array(numbers, dtype=float)
    if not np.isfinite(array).all():
        raise ValueError("a number is missing")
    return array


def _formula(entry: dict[str, Any]) -> Formula:
    markers, link = entry["markers"], entry["link"]
    means, sds, weights = (_finite([marker[name] for marker in markers]) for name in ("mean", "sd", "weight"))
    medians = None if markers[0]["median"] is None else _finite([marker["median"] for marker in markers])
    if isinstance(link, dict):
        table = _finite([link["table_ages"], link["table_expectancies"]])
        link = Survival(float(_finite(link["log_rate"])), float(_finite(link["shape"])), table[0], table[1])
    else:
        options.check_choice("link", link, ("none", "distance", "horvath"))
    rule = Rule(weights, _finite(entry["intercept"]), float(_finite(entry["age_weight"])), link)
    if rule(np.zeros((1, len(markers))), np.ones(1)).shape != (1,):
        raise ValueError("its weights do not suit its link")
    line = entry["age_line"] and AgeLine(**{name: float(value) for name, value in entry["age_line"].items()})
    return Formula(entry["group"] and str(entry["group"]), Scaling(means, sds, medians), rule, line)
