"""The tables of `deswan`, from arrays of windows x features."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from agesift.stats._arrays import Floats
from agesift.stats._fdr import benjamini_hochberg
from agesift.windows._scan import Term

Found = Mapping[str, Floats]


def q_values(p: Floats) -> Floats:
    """Within each window."""
    return np.apply_along_axis(benjamini_hochberg, -1, p)


def counts(found: Found, measure: str, threshold: float) -> dict[str, Floats]:
    """A window in which nothing could be tested has no count."""
    significant, untested = found[measure] < threshold, np.isnan(found["p"]).all(axis=1)
    total, up = significant.sum(axis=1), (significant & (found["direction"] > 0)).sum(axis=1)
    return {
        name: np.where(untested, np.nan, count)
        for name, count in (("n_significant", total), ("n_up", up), ("n_down", total - up))
    }


def _long(features: "pd.Index[str]", centers: Floats, columns: Found, suffix: str) -> pd.DataFrame:
    """A row for each window and feature. `suffix` marks what rests on independent observations."""
    keys = {
        "feature": features.take(np.tile(np.arange(len(features)), len(centers))),
        "center": np.repeat(centers, len(features)),
    }
    nominal = ("low", "high", "p", "q")
    named = {name + suffix * (name in nominal): values.ravel() for name, values in columns.items()}
    return pd.DataFrame(keys | named, copy=False)


def tests(features: "pd.Index[str]", centers: Floats, found: Found, suffix: str) -> pd.DataFrame:
    names = ("effect", "p", "q", "low", "high", "auc")
    return _long(features, centers, {name: found[name] for name in names if name in found}, suffix)


def covariate_tests(
    features: "pd.Index[str]", centers: Floats, found: Found, terms: list[Term], suffix: str
) -> pd.DataFrame:
    pieces = []
    for number, term in enumerate(terms):
        tested = {"p": found["covariate_p"][number], "q": q_values(found["covariate_p"][number])}
        for level, column in zip(term.levels, term.columns, strict=True):
            piece = _long(features, centers, {"effect": found["covariate_effect"][column - 1]} | tested, suffix)
            piece.insert(2, "covariate", term.name)
            piece.insert(3, "level", level)
            pieces.append(piece)
    empty = pd.DataFrame(columns=["feature", "center", "covariate", "level", "effect", f"p{suffix}", f"q{suffix}"])
    return pd.concat(pieces, ignore_index=True) if pieces else empty


def sensitivity(
    centers: Floats, by_half_width: Mapping[float, Found], thresholds: tuple[float, ...], suffix: str
) -> pd.DataFrame:
    settings = [(width, measure, level) for width in by_half_width for measure in "qp" for level in thresholds]
    curves = [counts(by_half_width[width], measure, level) for width, measure, level in settings]
    widths, measures, levels = (np.repeat(setting, len(centers)) for setting in zip(*settings, strict=True))
    return pd.DataFrame(
        {"half_width": widths, "measure": np.char.add(measures, suffix), "threshold": levels}
        | {"center": np.tile(centers, len(settings))}
        | {name: np.concatenate([curve[name] for curve in curves]) for name in curves[0]}
    )
