"""Sums of single cells as one row for each donor: the types side by side, and their shares."""

from dataclasses import replace

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift.cohort._choices import ACCEPTABLE
from agesift.cohort._cohort import LIBRARY_SIZE, Cohort
from agesift.cohort._labels import label_key
from agesift.cohort._record import LeftOut
from agesift.cohort._requirements import FEWEST_SAMPLES
from agesift.stats._arrays import Floats

TYPE = "group"


class Donors:
    """Of a cohort whose samples are each one donor's cells of one type."""

    def __init__(self, cohort: Cohort) -> None:
        assert cohort.source.cells is not None
        self._cohort, self._cells = cohort, cohort.source.cells
        self._codes, self._names = pd.factorize(np.array([self._cells.donors[name] for name in cohort.samples]))
        self._firsts = np.unique(self._codes, return_index=True)[1]

    def _design(self, table: pd.DataFrame) -> pd.DataFrame:
        """The columns that describe the donors."""
        same = table.loc[:, (table.groupby(self._codes).nunique() <= 1).all()]
        return same.drop(columns=LIBRARY_SIZE, errors="ignore").iloc[self._firsts].set_axis(self._names)

    def _with(
        self,
        values: pd.DataFrame,
        transform: str,
        about: pd.DataFrame | None = None,
        left_out: tuple[LeftOut, ...] = (),
    ) -> Cohort:
        cohort, firsts = self._cohort, self._firsts
        covariates = self._design(cohort.covariates)
        for name in cohort.covariates.columns.difference(covariates.columns):
            raise InputError(
                f"'{name}' differs between a donor's types of cells. Take it out of {option('covariates')}."
            )
        earlier = (entry for entry in cohort.left_out if entry.kind != "feature")
        return Cohort(
            values,
            pd.Series(cohort.age[firsts], self._names, name=cohort.age_name),
            covariates,
            cohort.subjects.codes[firsts],
            related=pd.Series(cohort.units.codes[firsts], self._names, name=cohort.related_name)
            if cohort.related_name
            else None,
            age_unit=cohort.age_unit,
            age_scale=cohort.age_scale,
            transform=transform,
            annotations=self._design(cohort.annotations),
            feature_annotations=about,
            accept=ACCEPTABLE,
            source=replace(cohort.source, left_out=(*earlier, *left_out), cells=None),
        )

    def shares(self) -> Cohort | None:
        """Centred log-ratios of the numbers of cells. None if all donors have the same, as after downsampling."""
        counts = pd.DataFrame(self._cells.counts).reindex(self._names).sort_index(axis=1)
        proportions = counts.div(counts.sum(axis=1), axis=0).to_numpy()
        return None if np.allclose(proportions, proportions[0]) else self._with(counts, "clr")

    def side_by_side(self) -> Cohort:
        """A feature for each type and gene, normalised within the type. A donor without the type has gaps."""
        cohort, blocks, abouts, few, low = self._cohort, [], [], [], []
        assert cohort.group is not None
        keys = np.array(list(map(label_key, cohort.group)))
        for kind in sorted(self._cells.counts):
            rows = keys == label_key(kind)
            if rows.sum() < FEWEST_SAMPLES or not np.ptp(cohort.age[rows]):
                few.append(kind)
                continue
            own = Cohort(
                cohort.as_given(rows),
                cohort.age[rows],
                transform=cohort.transform,
                min_reads=cohort.min_reads,
                accept=ACCEPTABLE,
            )
            block: Floats = np.full((len(self._names), own.n_features), np.nan)
            block[self._codes[rows][own.input_rows]] = own.chunk(slice(None))
            about = cohort.about.beside(pd.DataFrame({TYPE: kind, "gene_id": own.features}), "gene_id")
            blocks.append(block)
            abouts.append(about.set_axis(f"{kind}: " + own.features))
            low += [f"{kind}: {name}" for entry in own.left_out if entry.kind == "feature" for name in entry.names]
        if not blocks:
            raise InputError(f"No type of cell is found in {FEWEST_SAMPLES} donors of different ages.")
        about = pd.concat(abouts)
        entries = (
            LeftOut("cell type", "in too few donors", tuple(few)),
            LeftOut("feature", "too few reads in that type", tuple(low)),
        )
        values = pd.DataFrame(np.hstack(blocks), self._names, about.index, copy=False)
        return self._with(values, "none", about, tuple(entry for entry in entries if entry.names))
