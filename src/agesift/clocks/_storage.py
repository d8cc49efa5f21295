"""The JSON format of saved clocks."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from agesift._errors import InputError
from agesift._version import __version__
from agesift.clocks._rule import AgeLine, Formula, Rule, Scaling, Survival
from agesift.cohort._choices import SCALES, YEARS
from agesift.stats._arrays import Floats

FORMAT, FORMAT_VERSION = "agesift-clock", 1
# The attributes of a clock that are stored as they are.
DESCRIBED = ("method", "output", "transform", "age_unit", "group_column", "notes", "trained_on")


def to_json(described: Mapping[str, Any], formulas: Sequence[Formula], markers: Sequence[str]) -> bytes:
    content = {"format": FORMAT, "format_version": FORMAT_VERSION, "agesift_version": __version__, **described}
    content["formulas"] = [_formula_entry(formula, list(markers)) for formula in formulas]
    return (
        json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False, default=np.ndarray.tolist).encode() + b"\n"
    )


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


def from_json(path: Path) -> dict[str, Any]:
    """The attributes of a clock."""
    try:
        content = json.loads(path.read_bytes())
        if content["format"] != FORMAT:
            raise ValueError(f"its format is {content['format']!r}")
        if content["format_version"] > FORMAT_VERSION:
            raise InputError(f"The clock has format version {content['format_version']}. Upgrade agesift to open it.")
        markers = [[str(marker["name"]) for marker in entry["markers"]] for entry in content["formulas"]]
        if not markers[0] or any(names != markers[0] for names in markers):
            raise ValueError("its formulas have no markers, or different ones")
        _check_known("output", content["output"], ("biological_age", "score"))
        _check_known("transform", content["transform"], SCALES)
        _check_known("age_unit", content["age_unit"], (None, *YEARS))
        return {name: content[name] for name in DESCRIBED} | {
            "markers": markers[0],
            "formulas": [_formula(entry) for entry in content["formulas"]],
            "notes": [str(note) for note in content["notes"]],
        }
    except InputError:
        raise
    except (OSError, ValueError, TypeError, LookupError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"This is not a whole clock as agesift saves it: {cause}.") from error


def _check_known(name: str, value: object, known: Collection[object]) -> None:
    if value not in known:
        raise ValueError(f"its {name} is {value!r}")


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
        _check_known("link", link, ("none", "distance", "horvath"))
    rule = Rule(weights, _finite(entry["intercept"]), float(_finite(entry["age_weight"])), link)
    if rule(np.zeros((1, len(markers))), np.ones(1)).shape != (1,):
        raise ValueError("its weights do not suit its link")
    line = entry["age_line"] and AgeLine(**{name: float(value) for name, value in entry["age_line"].items()})
    return Formula(entry["group"] and str(entry["group"]), Scaling(means, sds, medians), rule, line)
