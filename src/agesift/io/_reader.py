"""`read`: from a file and its options to a cohort."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from agesift._errors import about_file
from agesift.cohort._cohort import Cohort
from agesift.cohort._record import Source
from agesift.io._assignment import Assignment
from agesift.io._loading import checksum, load, path_of
from agesift.io._options import Chosen, Names, Options, names


def read(
    path: Any,
    *,
    age: str | None = None,
    id: str | None = None,
    subject: str | None = None,
    covariates: Names = (),
    categorical: Names = (),
    features: Names | Chosen | None = None,
    exclude: Names = (),
    age_range: str | tuple[float, float] | None = None,
    missing: Names = (),
    sample_sheet: Any = None,
    transform: str | None = None,
    long: Names = (),
    sheet: str | None = None,
    layer: str | None = None,
    object: str | None = None,
    by: str | None = None,
    time: str | None = None,
    time_unit: str | None = None,
    event: str | None = None,
    event_value: str | float | None = None,
    age_unit: str | None = None,
    score: Names = (),
) -> Cohort:
    """Reads a cohort from a file, a DataFrame or an AnnData. docs/files.md describes the formats.

    Columns are named in any letter case, in a list or in one string with commas between them. Whatever is not used is
    listed in the cohort's `left_out`. A large Parquet or .h5ad file stays on disk, and must not change meanwhile.

    Parameters
    ----------
    age : The column of ages; by default the one called age.
    id : The column of sample IDs; by default one called sample or id.
    subject : The column that says whose sample a row is, or "none" to declare the rows independent.
    covariates : Columns to adjust for.
    categorical : Covariates whose numbers are codes for categories.
    features : The features; by default the numeric columns with more than two values and no design name.
    exclude : Columns that are not features.
    age_range : The lowest and highest age to keep, as a pair or as "LOW:HIGH".
    missing : Further cell texts that mean a missing value, such as "<LOD".
    sample_sheet : A file or DataFrame that describes the samples. The data may then have them in rows or columns.
    transform : "none", "log", "log1p", "logcpm" or "rank-normal". Raw counts are refused without one.
    long : A long table's columns of feature names and of values, if they have unusual names.
    sheet, layer, object : The part of a workbook, an AnnData or an .rda file.
    by : A column of groups, such as sex, for analyses that treat them apart.
    time, time_unit : The column of follow-up from the subject's first row, in "days", "weeks", "months" or "years".
    event, event_value : The column that says how follow-up ended, and the value for death unless that is plain.
    age_unit : Needed with follow-up, unless the ages are plainly those of adults in years.
    score : Columns of clocks computed elsewhere, for `audit_clocks`.
    """
    given = dict(locals())
    with about_file(path_of(path)):
        sums = checksum(path), checksum(sample_sheet)
        assignment = assign(given)
        file, options = path_of(path), asdict(assignment.options)
        if sample_sheet is not None:
            options["sample_sheet_sha256"] = sums[1].result()
        return assignment.cohort(
            lambda left_out: Source(file.name if file else None, sums[0].result(), options, left_out)
        )


def assign(given: dict[str, Any], spool: Path | None = None) -> Assignment:
    """From all of `read`'s arguments."""
    source, sheet, features, age_range = given.pop("path"), given["sample_sheet"], given["features"], given["age_range"]
    chosen = features if isinstance(features, Chosen) else None
    given |= {name: names(given[name]) for name in ("covariates", "categorical", "exclude", "missing", "long", "score")}
    given |= {
        "covariates": list(dict.fromkeys(given["covariates"] + given["categorical"])),
        "features": None if features is None or chosen else names(features),
        "age_range": age_range if age_range is None or isinstance(age_range, str) else ":".join(map(str, age_range)),
        "event_value": None if given["event_value"] is None else str(given["event_value"]),
        "sample_sheet": (file := path_of(sheet)) and file.name,
    }
    options = Options(**given)
    return Assignment(load(source, sheet, options, chosen, spool), options, chosen)
