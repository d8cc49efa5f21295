"""Options that the commands share."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

TimeUnit = Literal["days", "weeks", "months", "years"]
# Ages may be negative, as years before diagnosis are, and so may a code for missing values.
MayStartWithMinus = Parameter(allow_leading_hyphen=True)


@Parameter(name="*", group="Cohort")
@dataclass(frozen=True, kw_only=True)
class CohortOptions:
    """How to read a cohort.

    Parameters
    ----------
    age
        The column of ages, in any unit; by default the one called age.
    id
        The column of sample IDs; by default one called sample or id.
    subject
        The column that says whose sample a row is, or 'none' if the rows are independent.
    covariates
        Columns to adjust for: A,B
    categorical
        Covariates whose numbers are codes for categories: A,B
    features
        The features: A,B. By default, numeric columns with over two values and no design name.
    exclude
        Columns that are not features: A,B
    age_range
        The ages to keep, both ends included: LOW:HIGH
    missing
        Further cell texts that mean a missing value: TEXT,TEXT
    sample_sheet
        A file that describes the samples. The data may then have them in rows or in columns.
    transform
        The scale to analyse on. Raw counts need logcpm.
    long
        A long table's columns, if their names are unusual: FEATURE,VALUE
    sheet
        The sheet of a workbook.
    layer
        The layer of an .h5ad file, in place of X.
    object
        The object in an .rda file.
    """

    age: str | None = None
    id: str | None = None
    subject: str | None = None
    covariates: str | None = None
    categorical: str | None = None
    features: str | None = None
    exclude: str | None = None
    age_range: Annotated[str | None, MayStartWithMinus] = None
    missing: Annotated[str | None, MayStartWithMinus] = None
    sample_sheet: Path | None = None
    transform: Literal["none", "log", "log1p", "logcpm", "rank-normal"] | None = None
    long: str | None = None
    sheet: str | None = None
    layer: str | None = None
    object: str | None = None


@Parameter(name="*", group="Run")
@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """How to run an analysis.

    Parameters
    ----------
    seed
        Fixes the resampling. Results depend on nothing else.
    jobs
        Threads to use; by default one per core.
    scheduler
        The address of a Dask scheduler, whose workers then do the passes over the features.
    quiet
        Print only errors.
    """

    seed: int = 0
    jobs: int | None = None
    scheduler: str | None = None
    quiet: bool = False


def given(options: Any) -> dict[str, Any]:
    """The options of a group that have a value, as keywords."""
    return {name: value for name, value in asdict(options).items() if value is not None}


COHORT_DEFAULTS, RUN_DEFAULTS = CohortOptions(), RunOptions()
