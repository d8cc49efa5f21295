"""A cohort as one null hypothesis sees it: its values, what they are adjusted for, and which samples are related."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import pandas as pd

from agesift.cohort._cohort import Cohort
from agesift.cohort._design import Values, covariate_design, split
from agesift.cohort._labels import is_categorical
from agesift.cohort._matrix import Columns
from agesift.stats._arrays import Flags, Floats, Indices
from agesift.stats._linear import orthonormal
from agesift.stats._subjects import Subjects
from agesift.waves import _tuning as tuning

# The noise is learnt from a pilot set of features with about this many values, and no fewer features than the next.
PILOT_CELLS, FEWEST_IN_PILOT = 1_000_000, 200


def indicators(codes: Indices) -> Floats:
    """One column for each code but the lowest."""
    columns: Floats = 1.0 * (codes[:, None] == np.unique(codes)[1:])
    return columns


def _some_rows(values: Callable[[Columns], Floats], rows: Flags, features: Columns) -> Floats:
    return values(features)[rows]


def _some_features(values: Callable[[Columns], Floats], kept: Indices, features: Columns) -> Floats:
    return values(kept[features])


@dataclass(frozen=True)
class Study:
    """`values` gives a fresh array with NaN for gaps. `covariates` and `own_lines` are columns of the null.

    `samples` holds each row's place in the cohort.
    """

    age: Floats
    covariates: Floats
    own_lines: Floats
    units: Subjects
    samples: Indices
    values: Callable[[Columns], Floats]
    n_features: int
    has_gaps: bool
    pilot: Indices
    # The categories among the covariates, as codes.
    levels: Mapping[str, Indices]
    # Groups that were found in the data, as codes; -1 for a sample in none.
    hidden: Indices | None = None
    is_straightened: bool = False
    # Whether all that is left of age lies within subjects.
    is_within: bool = False
    # How many times narrower than usual the kernel is, and richer the spline that gives the noise.
    zoom: int = 1
    # Groups that are compared, as codes. Their variances may differ.
    strata: Indices | None = None
    # The knots of both splines, if they are not to follow the ages.
    knots: Floats | None = None
    # A survey's.
    weights: Floats | None = None
    # The features that count only through their own tests.
    unpooled: Flags | None = None
    # What each feature's own p-values cannot be under. One that was set aside has 1, and still counts as a test.
    least_p: Floats | None = None

    @classmethod
    def of(cls, cohort: Cohort, features: Indices | None = None) -> Self:
        """With all of the cohort's features, or with these."""
        n, order = cohort.n_samples, cohort.some_features(cohort.n_features)
        if features is not None:
            order = np.argsort(np.argsort(order)[features])
        return cls(
            age=cohort.axis,
            covariates=covariate_design(cohort)[:, 1:],
            own_lines=np.empty((n, 0)),
            units=cohort.units,
            samples=np.arange(n),
            values=cohort.chunk if features is None else partial(_some_features, cohort.chunk, features),
            n_features=len(order),
            has_gaps=cohort.has_gaps,
            pilot=order[: max(PILOT_CELLS // n, FEWEST_IN_PILOT)],
            levels={str(name): pd.factorize(own)[0] for name, own in cohort.covariates.items() if is_categorical(own)},
            weights=cohort.sampling.weights if cohort.sampling and np.ptp(cohort.sampling.weights) else None,
        )

    @property
    def roots(self) -> Floats:
        """Those of the survey's weights, scaled to a mean of 1; ones without any."""
        return np.ones(len(self.age)) if self.weights is None else np.sqrt(self.weights / self.weights.mean())

    def load(self, features: Columns) -> Values:
        return split(self.values(features), may_have_gaps=self.has_gaps)

    @property
    def flat(self) -> Floats:
        """The design without age."""
        return np.column_stack([np.ones(len(self.age)), self.covariates])

    @property
    def null(self) -> Floats:
        """The design of straight lines."""
        return np.column_stack([self.flat, self.age - self.age.mean(), self.own_lines])

    def adjusted_for(self, columns: Floats) -> Self:
        return replace(self, covariates=np.hstack([self.covariates, columns]))

    def with_levels(self, name: str, codes: Indices) -> Self:
        return replace(self.adjusted_for(indicators(codes)), levels={**self.levels, name: codes})

    def related(self, codes: Indices) -> Self:
        """With the samples that share a code in one unit."""
        return replace(self, units=self.units.joined(codes))

    def only(self, rows: Flags) -> Self:
        return replace(
            self,
            age=self.age[rows],
            covariates=self.covariates[rows],
            own_lines=self.own_lines[rows],
            units=Subjects(pd.factorize(self.units.codes[rows])[0]),
            samples=self.samples[rows],
            values=partial(_some_rows, self.values, rows),
            levels={name: codes[rows] for name, codes in self.levels.items()},
            strata=None if self.strata is None else self.strata[rows],
            weights=None if self.weights is None else self.weights[rows],
        )

    @cached_property
    def is_averaged(self) -> bool:
        """Whether each unit's mean can stand for it: it has one age and group, and covariates leave enough units.

        That lets a small study have moderated variances.
        """
        units = self.units
        labels = np.column_stack([self.age] if self.strata is None else [self.age, self.strata])
        if (
            not units.repeated
            or self.weights is not None
            or units.count >= tuning.FEW_UNITS
            or (labels != labels[units.first_samples][units.codes]).any()
        ):
            return False
        design = np.hstack([self.flat, self.own_lines])
        return bool(2 * orthonormal(self._means(design)).shape[1] <= units.count)

    def _means(self, values: Floats) -> Floats:
        return self.units.totals(values) / self.units.sizes[:, None]

    def by_unit(self) -> Self:
        """With one row for each unit, where that is possible."""
        if not self.is_averaged:
            return self
        firsts, covariates = self.units.first_samples, self._means(self.covariates)
        alike = np.allclose(covariates[self.units.codes], self.covariates)
        return replace(
            self,
            age=self.age[firsts],
            covariates=covariates,
            own_lines=self._means(self.own_lines),
            units=Subjects(np.arange(len(firsts))),
            samples=self.samples[firsts],
            values=partial(self._unit_values, alike=alike),
            levels={},
            strata=None if self.strata is None else self.strata[firsts],
        )

    def _unit_values(self, features: Columns, *, alike: bool) -> Floats:
        """Unless a unit's samples are `alike` in their covariates, one gap shifts its mean, and so is a gap in it."""
        values = self.values(features)
        if not (self.has_gaps and alike):
            return self._means(values)
        counts = self.units.totals(1.0 - np.isnan(values))
        return self.units.totals(np.nan_to_num(values, copy=False)) / np.where(counts > 0, counts, np.nan)
