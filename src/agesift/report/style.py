"""The look that all figures share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl

from agesift.errors import printable

INK, BLUE, ORANGE, GREY = "#1c2733", "#1f66a8", "#c4510f", "#97a3af"
# Past this many, points are drawn as an image, which keeps the report small.
MOST_VECTOR_POINTS = 400


@contextmanager
def house_style() -> Iterator[None]:
    settings: dict[Any, object] = {
        "font.size": 9,
        "axes.titlesize": 9.5,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "savefig.dpi": 200,
        # Users' names stay text: $x_1$ is no formula, and any script is drawn by the viewer's fonts.
        "text.parse_math": False,
        "text.usetex": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "agesift",
    }
    with mpl.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def shortened(name: str, most: int = 32) -> str:
    """A label that fits."""
    name = printable(name)
    return name if len(name) <= most else name[: most - 1] + "…"
