"""The figure of the samples' principal components, coloured by age and by each design column."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from agesift._errors import InputError
from agesift._wording import counted, listing
from agesift.cohort._labels import is_categorical
from agesift.report._frame import Picture, Section
from agesift.report._style import GREY, MOST_VECTOR_POINTS, panels, shortened
from agesift.waves._result import WavesResult

MOST_PANELS, MOST_IN_LEGEND, MOST_POINTS = 12, 8, 3000


def _columns(result: WavesResult) -> dict[str, "pd.Series[Any]"]:
    """Without those that are constant, or that name each sample."""
    design = {str(name): column for name, column in result.components.design.items()}
    design["hidden group"] = result.samples["hidden_group"].astype("category")
    age = result.samples["age"]
    return {result.record.age_name: age} | {
        name: column
        for name, column in design.items()
        if column.nunique() > 1 and (column.nunique() < len(column) or not is_categorical(column))
    }


def draw_components(result: WavesResult, ax: Axes, colour_by: str | None = None) -> None:
    columns, name = _columns(result), colour_by or result.record.age_name
    if name not in columns:
        raise InputError(f"The samples can be coloured by {listing(map(repr, columns))}, not by '{name}'.")
    # In a random order, or the oldest would cover the youngest.
    rows = np.random.default_rng(0).permutation(len(result.samples))[:MOST_POINTS]
    column, (x, y) = columns[name].iloc[rows], result.components.scores[rows].T
    many, known = len(rows) > MOST_VECTOR_POINTS, column.notna().to_numpy()
    style: dict[str, Any] = {"s": 4 if many else 16, "linewidths": 0, "rasterized": many}
    ax.scatter(x[~known], y[~known], color=GREY, **style)
    if not is_categorical(column):
        norm = "log" if name == result.record.age_name and result.record.age_scale == "log" else None
        drawn = ax.scatter(x[known], y[known], c=column[known].to_numpy(float), cmap="viridis", norm=norm, **style)
        bar = ax.figure.colorbar(drawn, cax=ax.inset_axes((1.01, 0, 0.03, 1)), format="{x:g}")
        bar.minorticks_off()
        bar.ax.tick_params(labelsize=7, pad=1, length=2)
    elif column.nunique() > MOST_IN_LEGEND:
        ax.scatter(x[known], y[known], c=pd.factorize(column[known])[0] % 20, cmap="tab20", **style)
    else:
        labels = column.astype(str).to_numpy()
        for label in sorted(set(labels[known])):
            ax.scatter(x[labels == label], y[labels == label], label=" " + shortened(label, 12), **style)
        ax.legend(fontsize=7, handletextpad=0, labelspacing=0.1, borderpad=0.1, frameon=True, framealpha=0.7, loc=1)
    first, second = result.components.shares
    ax.set(title=shortened(name, 24), xticks=[], yticks=[], xlabel=f"PC1 ({first:.0%})", ylabel=f"PC2 ({second:.0%})")


def sections(result: WavesResult) -> list[Section]:
    if result.n_features < 2:
        return []
    names = list(_columns(result))
    figure, axes = panels(min(len(names), MOST_PANELS))
    figure.subplots_adjust(left=0.04, right=0.94, wspace=0.36)
    for name, ax in zip(names, axes, strict=False):
        draw_components(result, ax, name)
    caption = (
        f"The first two principal components of {counted(result.components.n_features, 'standardised feature')}, not "
        "adjusted for anything. A column whose colours separate as the ages do can pass for aging."
    )
    caption += " For this figure only, a gap counts as its feature's mean." * result.record.has_gaps
    caption += f" A random {MOST_POINTS:,} samples are drawn." * (result.n_samples > MOST_POINTS)
    caption += f" Not shown: {listing(names[MOST_PANELS:])}." * (len(names) > MOST_PANELS)
    return [Section("The samples", [Picture("components", figure, caption)])]
