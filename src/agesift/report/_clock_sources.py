"""What the reports on clocks share: where each came from, and how much of it the file had."""

import math
from collections.abc import Sequence

import pandas as pd

from agesift._wording import joined
from agesift.report._frame import Listing, Section


def shown(number: float, form: str) -> str:
    return "" if math.isnan(number) else format(number, form)


def sources(clocks: pd.DataFrame) -> list[Section]:
    rows = [
        (
            row["clock"],
            row["paper"],
            row["tissue"],
            row["unit"],
            row["terms"],
            f"{row['coverage']:.1%}",
            shown(row["fill_error"] or math.nan, ".2g"),
        )
        for _, row in clocks.iterrows()
    ]
    header = ("Clock", "Paper", "Tissue", "Unit", "Terms of use", "Coverage", "Error of filling")
    caption = (
        "Coverage: the share of the clock's weight whose markers are in the file. Filling the others may move a "
        "result by about the last figure, in the clock's unit. The terms are second-hand: check them with the authors."
    )
    return [Section("The clocks", [Listing(header, rows, caption)])] if rows else []


def cited(clocks: pd.DataFrame, scores: Sequence[str]) -> str:
    names = [f"{name} ({paper})" if paper else name for name, paper in clocks[["clock", "paper"]].to_numpy()]
    parts = [f"We computed {joined(names)}."] * bool(names) + [f"{joined(scores)} came with the data."] * bool(scores)
    return " ".join(parts)
