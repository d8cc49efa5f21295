"""Whether a heading is a unit of measurement, and so names nothing."""

import re

_ATOM = (
    r"[munpfkd\u00b5\u03bc]?(?:g|l|mol|m|iu|u|eq|osm|kat|s)|(?:x ?)?10\^?[e*]?\d+|1000|cells|copies|"
    r"counts|beats|min|h|hr|1\.73 ?m\^?2|[cm]?m\^?[23\u00b2\u00b3]|cm|mmhg|%|percent|years?|yrs?|months?|weeks?|days?|"
    r"a\.?u\.?|npx|rfu|mfi|bpm|ratio|score|index|\u00b0c"
)
_UNIT = re.compile(rf"[\[(]?/?(?:{_ATOM})(?:[ /*]+(?:{_ATOM}))*[\])]?", re.IGNORECASE)


def is_unit(cell: str) -> bool:
    return _UNIT.fullmatch(cell) is not None
