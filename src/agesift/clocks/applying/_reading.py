"""Reading only the columns that some clocks need."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from agesift._options import refuse_unused
from agesift.clocks.applying._definition import Definition
from agesift.clocks.applying._inputs import Choices
from agesift.clocks.applying._matching import Finder
from agesift.clocks.published import _files as files
from agesift.cohort._cohort import Cohort
from agesift.cohort._labels import folded
from agesift.cohort._roles import is_cell_share, is_sex, is_visit
from agesift.io._options import Chosen, ReadOptions
from agesift.io._reader import read_cohort
from agesift.parallel._settings import checked_jobs


def _picker(
    clocks: Sequence[Definition], choices: Choices, further: Sequence[str]
) -> Callable[[Sequence[str]], list[int]]:
    def pick(names: Sequence[str]) -> list[int]:
        finder, found = Finder(names), set[int]()
        found.update(*map(finder.of_marker, further))
        for clock in clocks:
            places = [*clock.places(finder, choices.columns), *map(finder.of_marker, clock.further_markers)]
            found |= {position for own in places for position in own}
        return sorted(found)

    return pick


def _for_rows(clocks: Sequence[Definition], given: dict[str, Any]) -> dict[str, Any]:
    """The options for scoring each row on its own, where one with a fault gets a note."""
    grouped = any(clock.group_column or clock.takes_sex for clock in clocks)
    unused = ("covariates", "categorical", "related", "weights", "strata", "psu", *(() if grouped else ("by",)))
    refuse_unused("on a clock that is already built", **{name: given.get(name) for name in unused})
    cancelled = dict.fromkeys(("by", "weights", "strata", "psu"), "")
    defaults: dict[str, Any] = {
        "age": "age" if all(clock.needs_age for clock in clocks) else None,
        "subject": "none",
        "covariates": [],
    }
    return cancelled | defaults | given | {"accept": ["codes", "ages", "copies", *given.get("accept", ())]}


def read_needed(
    clocks: Sequence[Definition],
    path: Any,
    choices: Choices,
    jobs: int | None,
    options: Mapping[str, Any],
    *,
    row_by_row: bool = False,
    describing: Sequence[str] = (),
) -> Cohort:
    """`describing` names further columns to keep as annotations."""
    given = ReadOptions(**options).given()
    refuse_unused("on a clock that is already built", features=given.get("features"))
    if clocks and all(clock.transform == given.get("transform") for clock in clocks):
        given.pop("transform", None)
    given = _for_rows(clocks, given) if row_by_row else given
    further: list[str] = []
    if files.folder() and any(clock.takes_betas for clock in clocks):
        # Horvath's CpGs show whether a sample is human methylation, however few a clock has itself.
        tables = ["Horvath1.csv", *(() if row_by_row else files.CELL_TABLES.values())]
        further = [probe for name in tables for probe in files.table(name).index]
    kept = {folded(name) for name in (*describing, *(clock.group_column for clock in clocks)) if name}
    chosen = Chosen(
        _picker(clocks, choices, further),
        [*choices.columns.values(), *(marker for clock in clocks for marker in clock.markers)],
        any(clock.transform == "logcpm" for clock in clocks),
        lambda name: folded(name) in kept or is_sex(name) or is_cell_share(name) or is_visit(name),
    )
    given.setdefault("transform", "none")
    return read_cohort(path, ReadOptions(**given), checked_jobs(jobs), chosen)
