"""A clock that is ready to apply: fitted here, saved earlier, published, or from a table of weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from agesift._errors import InputError, about_file
from agesift._wording import listing
from agesift.clocks._storage import DESCRIBED, to_json
from agesift.clocks.applying._application import Application, results_table
from agesift.clocks.applying._definition import Definition, check_choices
from agesift.clocks.applying._inputs import Choices, Inputs
from agesift.clocks.applying._reading import read_needed
from agesift.cohort._cohort import Cohort
from agesift.cohort._requirements import check_is_cohort, check_no_survey
from agesift.io._output import Output


@dataclass(frozen=True, kw_only=True, repr=False)
class Clock(Definition):
    """Gives each person a result that does not depend on who else is in the file.

    Attributes
    ----------
    method : str
        How it was built, or its published name.
    output : {'biological_age', 'score'}
        A score has no age scale.
    unit : str
        That of its results.
    markers : list of str
        The features that it needs.
    transform : str
        That of the training data. The clock applies it to values that have none.
    notes : list of str
        What a user of the clock must know.
    trained_on : dict or None
        The size, settings and checksum of the training data.
    left_out : list
        What training left out, by name. It is not saved, since clocks get shared.
    """

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the clock as readable JSON, which `agesift.load_clock` opens.

        Parameters
        ----------
        path : path
            A new file that ends in .json, or unchanged output of agesift.

        Returns
        -------
        Path
            The file.
        """
        if type(self) is not Clock:
            raise InputError(f"'{self.method}' is built in. Load it by its name.")
        content = to_json({name: getattr(self, name) for name in DESCRIBED}, self.formulas, self.markers)
        Output.file(path, ".json", self.inputs).write_file(content)
        return Path(path)

    def read(
        self, path: Any, *, columns: Mapping[str, str] | None = None, jobs: int | None = None, **options: Any
    ) -> Cohort:
        """Read the columns that this clock needs, and no others.

        Parameters
        ----------
        path : path, DataFrame or AnnData
            The people's data.
        columns : dict, optional
            The column that holds each marker, where the names differ.
        jobs : int, optional
            Threads; by default, or with -1, one per core.
        **options
            Those of `agesift.read`.

        Returns
        -------
        Cohort
            For `predict`.
        """
        return read_needed([self], path, Choices(columns=columns or {}), jobs, options, row_by_row=True)

    def predict(
        self,
        cohort: Cohort,
        *,
        columns: Mapping[str, str] | None = None,
        units: Mapping[str, str] | None = None,
        impute: str | None = None,
        female: str | None = None,
    ) -> pd.DataFrame:
        """Apply the clock.

        Parameters
        ----------
        cohort : Cohort
            The people.
        columns : dict, optional
            The feature that holds each marker, where the names differ.
        units : dict, optional
            The unit of each of PhenoAge's markers, where it is not the published one. CRP's is always needed.
        impute : {'median', 'mean'}, optional
            Fills gaps with the training samples' value, or for a clock without any with this cohort's. By default only
            a few CpGs are filled, from a reference.
        female : str, optional
            The code that means female, for a clock that needs the sex.

        Returns
        -------
        DataFrame
            One row for each row of the input, in its order, with a `note` wherever there is no result or a value
            was filled.
        """
        check_is_cohort(cohort)
        choices = Choices(columns=columns or {}, units=units or {}, impute=impute, female=female, by_group=True)
        with about_file(cohort.source.file):
            check_no_survey(cohort)
            check_choices([self], choices)
            inputs = Inputs(cohort)
            return results_table(self, inputs, Application(self, inputs, choices).run())

    def __repr__(self) -> str:
        return f"<Clock '{self.method}' on {listing(self.markers)}>"
