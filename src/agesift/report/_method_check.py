"""The report of `check_method`."""

import numpy as np
from matplotlib.axes import Axes

from agesift.planning._method_check import MethodCheck
from agesift.report._frame import Picture, Report, Section
from agesift.report._style import BLUE, INK, ORANGE, house_style, sheet, shortened


def draw_rates(result: MethodCheck, ax: Axes) -> None:
    rates = result.rates
    colours = list(np.where(rates["inflated"], ORANGE, BLUE))
    ax.hlines(rates.index, rates["low"], rates["high"], colors=colours)
    ax.scatter(rates["rate"], rates.index, c=colours, s=20)
    ax.axvline(result.level, color=INK, lw=0.8, ls="--")
    ax.set_yticks(rates.index, [shortened(name, 40) for name in rates["scenario"]])
    ax.set(ylim=(len(rates) - 0.5, -0.5), xlim=(0, None), xlabel="Share of null cohorts rejected")


DRAWINGS = {"rates": draw_rates}


def build(result: MethodCheck) -> Report:
    with house_style():
        figure = sheet(1 + 0.28 * len(result.rates), left=2.7)
        draw_rates(result, figure.add_subplot())
    caption = "With exact 95% intervals. Orange is above the dashed level beyond chance."
    return Report(
        title="A method on null data",
        headline="It finds too much" if result.rates["inflated"].any() else "No evidence of too many false positives",
        verdict=result.sentence,
        answers=[],
        cautions=[],
        sections=[Section("False positives", [Picture("rates", figure, caption)])],
        methods="",
        tables={"rates": result.rates},
        summary={"sentence": result.sentence, "rates": result.rates.to_dict("records")},
        settings={"null": result.null, "level": result.level},
        record=result.record,
        seed=result.seed,
    )
