"""The report of `loess`."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from agesift.report._frame import Picture, Report, Section, methods_opening
from agesift.report._style import BLUE, house_style, label_age, panels, points, shortened
from agesift.smoothing._result import LoessResult

FEATURES_SHOWN = 6


def draw_feature(result: LoessResult, ax: Axes, feature: str | int = 0) -> None:
    samples, band = result.samples(feature), result.band(feature)
    points(ax, samples.index, samples)
    ax.fill_between(band.index, band["low"], band["high"], color=BLUE, alpha=0.2, lw=0, zorder=3)
    ax.plot(band["fit"], color=BLUE, lw=1.6, zorder=4)
    ax.set_title(shortened(result.fit.columns[result.position(feature)]))
    label_age(result, ax)


DRAWINGS = {"feature": draw_feature}


def build(result: LoessResult) -> Report:
    shown = np.flatnonzero(result.span.notna())[:FEATURES_SHOWN].tolist()
    with house_style():
        figure, axes = panels(len(shown))
        for position, ax in zip(shown, axes, strict=True):
            draw_feature(result, ax, position)
    caption = (
        "The first features, each with its curve and a 95% interval at each single age. The interval assumes equal "
        "variance at all ages. A bend that a straight line could pass through is no finding."
    )
    spans = pd.DataFrame({"feature": result.span.index, "span": result.span.to_numpy(), "df": result.df.to_numpy()})
    # Features go in rows, where their names are kept as text and any number of them fits a spreadsheet.
    tables = {
        name: table.T.rename_axis(index="feature", columns=None).reset_index()
        for name, table in (("fit", result.fit), ("se", result.se))
    }
    return Report(
        title="LOESS",
        headline="Smoothed trajectories",
        verdict=result.sentence,
        answers=[],
        cautions=[],
        sections=[Section("Curves", [Picture("features", figure, caption)])],
        methods=f"{methods_opening(result)} Each feature was smoothed over age with {result.smoothing}.",
        tables=tables | {"span": spans},
        summary={"sentence": result.sentence},
        settings=vars(result.smoothing),
        record=result.record,
        seed=result.seed,
    )
