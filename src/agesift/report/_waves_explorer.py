"""The table of features that a reader can search, sort and click, with its data packed into the page."""

import base64
import json
import math

import numpy as np
import pandas as pd

from agesift.report._frame import Explorer, Section
from agesift.report._style import shortened
from agesift.report._waves_figures import age_unit, has_few_ages
from agesift.stats._arrays import Floats, ratio
from agesift.waves._result import WavesResult

# With the gallery and the figures, this keeps the page under 5 MB.
MOST_ROW_BYTES, LONGEST_NAME = 1_500_000, 80
# A value is one byte: one of so many steps between its feature's lowest and highest, or the next number for a gap.
STEPS = 254


def _rounded(numbers: "pd.Series[float] | Floats", digits: int = 3) -> list[float | None]:
    return [float(f"{number:.{digits}g}") if math.isfinite(number) else None for number in numbers.tolist()]


def _rows(result: WavesResult, headings: dict[str, str]) -> list[list[object]]:
    """The leading features, as many as there is room for."""
    table = result.features.iloc[result.ranking[: MOST_ROW_BYTES // (6 * len(headings))]]
    names = [shortened(name, LONGEST_NAME) for name in result.record.about.labels(table["feature"])]
    columns = [names, table["shape"], *(_rounded(table[name]) for name in list(headings)[2:])]
    rows = [list(row) for row in zip(*columns, strict=True)]
    sizes = np.cumsum([len(json.dumps(row, separators=(",", ":"))) for row in rows])
    return rows[: np.searchsorted(sizes, MOST_ROW_BYTES)]


def explorer(result: WavesResult) -> Section:
    headings = {
        "feature": "Feature",
        "shape": "Shape",
        "slope": f"Slope per {age_unit(result)}",
        "variance_explained": "Share explained by age",
        "q_age": "q, change",
        "q_nonlinear": "q, nonlinear",
        "crest_age": "Crest",
        "q_variance": "q, variance",
    }
    headings = {name: heading for name, heading in headings.items() if result.features[name].notna().any()}
    rows, gallery = _rows(result, headings), result.gallery
    drawn = result.ranking[: min(len(gallery.positions), len(rows))]
    curves = result.curves.drop(columns=["feature", *result.record.about.table.columns], errors="ignore")
    values = np.hstack([gallery.values[:, np.searchsorted(gallery.positions, drawn)].T, curves.to_numpy(float)[drawn]])
    low, high = np.fmin.reduce(values, axis=1)[:, None], np.fmax.reduce(values, axis=1)[:, None]
    steps = np.where(np.isnan(values), STEPS + 1, np.round(STEPS * ratio(values - low, high - low))).astype(np.uint8)
    data = {
        "headings": list(headings.values()),
        "rows": rows,
        "ageName": shortened(result.record.age_name),
        "logAge": result.record.age_scale == "log",
        "fewAges": has_few_ages(result),
        "ages": _rounded(gallery.ages, 6),
        "curveAges": [float(age) for age in curves.columns],
        "lows": _rounded(low[:, 0], 6),
        "spans": _rounded((high - low)[:, 0]),
        "steps": STEPS,
        "values": base64.b64encode(steps.tobytes()).decode(),
    }
    note = (
        "Search, sort by a heading, or click a feature to see its values, at average covariates, and its fitted curve."
    )
    if len(gallery.ages) < result.method.n_units:
        note += f" A plot shows {len(gallery.ages):,} samples, spread evenly over the ages; its curve rests on all."
    if len(drawn) < result.n_features:
        listed = "All" if len(rows) == result.n_features else f"The leading {len(rows):,}"
        note += f" {listed} features are listed, and the leading {len(drawn):,} have a plot."
    return Section(
        "Explore the features",
        [Explorer(data, note), "All features are in features.csv, and their fitted curves in curves.csv."],
    )
