"""The options of `read`. One that is added here appears in `read`, in `convert` and on every command that reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from agesift._declaration import FLAG, NAMES, NUMBER, TABLE, TEXT, Declared, Kind, declared, one_of
from agesift.cohort._choices import AGE_SCALES, SCALES, YEARS, age_bounds


def _range(_keyword: str, given: object) -> str:
    return ":".join(map(str, age_bounds(given)))


RANGE = Kind("tuple of float, or str", str, _range)
UNIT = one_of(*YEARS)


@dataclass(frozen=True, kw_only=True)
class ReadOptions(Declared):
    age: str | None = declared(TEXT, "The column of ages, in any unit; by default the one called age.", "Cohort")
    id: str | None = declared(TEXT, "The column of sample IDs; by default one called sample or id.", "Cohort")
    subject: str | None = declared(
        TEXT, "The column that says whose sample a row is, or 'none' if the rows are independent.", "Cohort"
    )
    related: str | None = declared(TEXT, "A column, such as cage or family, whose samples count as one unit.", "Cohort")
    covariates: Sequence[str] | None = declared(NAMES, "Columns to adjust for: A,B", "Cohort")
    categorical: Sequence[str] | None = declared(NAMES, "Covariates whose numbers are codes for categories.", "Cohort")
    features: Sequence[str] | None = declared(
        NAMES, "The features: A,B. By default, numeric columns with over two values and no design name.", "Cohort"
    )
    exclude: Sequence[str] | None = declared(NAMES, "Columns that are not features: A,B", "Cohort")
    age_range: str | None = declared(RANGE, "The ages to keep, both ends included: LOW:HIGH", "Cohort")
    age_scale: str | None = declared(one_of(*AGE_SCALES), "log fits on the logarithm of age.", "Cohort")
    missing: Sequence[str] | None = declared(NAMES, "Further cells that mean a gap, such as <LOD or -999.", "Cohort")
    sample_sheet: Any = declared(
        TABLE, "A table that describes the samples. The data may then have them in rows or in columns.", "Cohort"
    )
    transform: str | None = declared(one_of(*SCALES), "The scale to analyse on. Raw counts need logcpm.", "Cohort")
    min_reads: float | None = declared(NUMBER, "With logcpm, the reads that keep a gene; by default 10.", "Cohort")
    accept: Sequence[str] | None = declared(
        NAMES, "What is real, though it looks like a fault: codes, ages, copies, cells or scales.", "Cohort"
    )
    age_bins: bool | None = declared(FLAG, "Take each bin of ages, such as 60-69, at its middle.", "Cohort")
    pseudobulk: str | None = declared(TEXT, "For single cells: the column of donors to sum the cells by.", "Cohort")
    feature_names: str | None = declared(TEXT, "The column of annotation that names the features.", "Cohort")
    long: Sequence[str] | None = declared(NAMES, "A long table's columns, if oddly named: FEATURE,VALUE", "Cohort")
    sheet: str | None = declared(TEXT, "The sheet of a workbook.", "Cohort")
    layer: str | None = declared(TEXT, "The layer of an AnnData, or raw; or the assay of an R object.", "Cohort")
    object: str | None = declared(TEXT, "The object in an .rda file.", "Cohort")
    weights: str | None = declared(TEXT, "The column of a survey's weights.", "Cohort")
    strata: str | None = declared(TEXT, "The column of a survey's strata.", "Cohort")
    psu: str | None = declared(TEXT, "The column of a survey's primary sampling units.", "Cohort")
    by: str | None = declared(TEXT, "A column of groups, such as sex, to treat apart.", "Groups")
    time: str | None = declared(TEXT, "The column of follow-up, from the subject's first row.", "Outcome")
    time_unit: str | None = declared(UNIT, "The unit of the follow-up.", "Outcome")
    entry: str | None = declared(TEXT, "In place of the follow-up: the column of dates on which it began.", "Outcome")
    exit: str | None = declared(TEXT, "The column of dates on which it ended.", "Outcome")
    event: str | None = declared(TEXT, "The column that says how follow-up ended.", "Outcome")
    event_value: str | None = declared(TEXT, "The value that means death, unless that is plain.", "Outcome")
    age_unit: str | None = declared(UNIT, "The unit of the ages, unless they are plainly adults' years.", "Units")
    score: Sequence[str] | None = declared(NAMES, "Columns that hold clocks computed elsewhere: A,B", "Scores")


@dataclass(frozen=True)
class Chosen:
    """Features that a function picks by the columns' names. `likely` names help to find the header.

    With `and_all_others`, every column that could be a feature is one too. Columns whose names are `describing` are
    kept as annotations.
    """

    pick: Callable[[Sequence[str]], list[int]]
    likely: Sequence[str]
    and_all_others: bool = False
    describing: Callable[[str], bool] = lambda _: False
