"""LOESS for chunks of features: the operators are built once, and gaps get their own."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from agesift import _grids as grids
from agesift import _options as options
from agesift._errors import InputError, option
from agesift.cohort._cohort import Cohort
from agesift.cohort._design import covariate_design
from agesift.cohort._requirements import check_covariates
from agesift.smoothing import _operator as loess
from agesift.stats._adjustment import Adjustment
from agesift.stats._arrays import Floats, Indices, Mask

# The spans among which Shen et al. (2024) chose.
CV_SPANS = (0.3, 0.4, 0.5, 0.6)
WIDER_SPANS = (0.3, 0.4, 0.5, 0.6, 0.75, 0.9, 1.0, 1.5, 2.0)
SURFACES = ("interpolate", "direct")
# Choosing a span and the direct surface both take matrices of samples x samples.
MOST_SAMPLES_FOR_SQUARES = 3000
MOST_SPANS = 20
GRID_STEPS = 100
TOO_FEW_VALUES = "too few values or distinct ages for the span"


class SpanError(InputError):
    """The span takes in too few samples or distinct ages to fix a polynomial."""


@dataclass(frozen=True)
class Smoothing:
    """Of several spans, each feature takes the one with the least leave-one-out error."""

    spans: tuple[float, ...]
    degree: int = 2
    surface: str = "interpolate"

    @classmethod
    def checked(cls, cohort: Cohort, span: Any, degree: int, surface: str) -> "Smoothing":
        choose = isinstance(span, str) and span.lower() == "cv"
        spans = CV_SPANS if choose else tuple(np.unique(grids.numbers("span", span)).tolist())
        if spans[0] <= 0 or len(spans) > MOST_SPANS:
            raise InputError(
                f"{option('span')} must be above 0, 'cv', or up to {MOST_SPANS} spans to choose from, not {span!r}."
            )
        options.check_choice("degree", degree, (1, 2))
        options.check_choice("surface", surface, SURFACES)
        if (len(spans) > 1 or surface == "direct") and cohort.n_samples > MOST_SAMPLES_FOR_SQUARES:
            raise InputError(
                f"Choosing spans and the direct surface take at most {MOST_SAMPLES_FOR_SQUARES:,} samples, and there "
                f"are {cohort.n_samples:,}. Give one span, on the interpolated surface."
            )
        if len(cohort.covariates.columns):
            check_covariates(cohort)
        return cls(spans, int(degree), surface)

    @property
    def direct(self) -> bool:
        return self.surface == "direct"

    def operator(self, age: Floats, points: Floats, span: float) -> tuple[Floats, Floats, bool]:
        return loess.operator(age, points, span, self.degree, self.direct)

    def __str__(self) -> str:
        spans = ", ".join(f"{span:g}" for span in self.spans)
        chosen = (
            f"span {spans}" if len(self.spans) == 1 else f"each feature's span chosen from {spans} by leave-one-out"
        )
        return f"LOESS (degree {self.degree}, {chosen}, {'direct' if self.direct else 'interpolated'} surface)"


def age_grid(given: Any, age: Floats, step: float | None = None) -> Floats:
    """The given ages, or round ones across the range."""
    if given is None:
        grid = grids.multiples("grid", age[0], age[-1], step or grids.round_number(float(np.ptp(age)) / GRID_STEPS))
    else:
        grid = grids.numbers("grid", given)
    if len(grid) > grids.MOST_STEPS:
        raise InputError(f"{option('grid')} has {len(grid):,} points, and the limit is {grids.MOST_STEPS:,}.")
    if not ((age[0] <= grid) & (grid <= age[-1])).any():
        raise InputError(f"No point of the grid lies among the ages, which run from {age[0]:g} to {age[-1]:g}.")
    return grid


class Smoother:
    """Curves at sorted `points`, NaN beyond each feature's own ages. `rows` picks a sorted resample of the cohort."""

    def __init__(
        self, cohort: Cohort, points: Floats, smoothing: Smoothing, rows: Indices | slice = slice(None)
    ) -> None:
        self.smoothing, self.points = smoothing, np.array(points)
        self._age, self._subjects = np.array(cohort.age[rows]), np.array(cohort.units.codes[rows])
        regressors = covariate_design(cohort)[rows, 1:]
        self.adjustment = Adjustment(self._age, regressors) if regressors.size else None
        self._outside = (points < self._age[0]) | (points > self._age[-1])
        # For each span that is wide enough for these ages: the matrices whose product smooths, and the quadratic
        # form of its leave-one-out loss.
        self._factors: dict[float, list[Floats]] = {}
        losses = []
        for span in smoothing.spans:
            blend, local, usable = smoothing.operator(self._age, self.points, span)
            if usable and len(smoothing.spans) > 1:
                errors, usable = loess.held_out_errors(
                    self._age, self._subjects, span, smoothing.degree, smoothing.direct
                )
                losses += [errors.T @ errors] * usable
            if usable:
                in_one = len(points) * len(self._age) < blend.size + local.size
                self._factors[span] = [blend @ local] if in_one else [blend, local]
        if not self._factors:
            raise SpanError(self._too_narrow())
        self.spans = np.array(list(self._factors))
        self._excess_losses = [loss - losses[0] for loss in losses[1:]]

    def _too_narrow(self) -> str:
        widest, distinct = self.smoothing.spans[-1], np.unique(self._age)
        points = np.union1d(self.points, distinct)
        remedies = (
            f"Use {option('span', span)}" + ("." if degree == self.smoothing.degree else f" and {option('degree', 1)}.")
            for degree in range(self.smoothing.degree, 0, -1)
            for span in WIDER_SPANS
            if span > widest and replace(self.smoothing, degree=degree).operator(self._age, points, span)[2]
        )
        return (
            f"A span of {widest:g} is too narrow for {len(self._age):,} samples at {len(distinct):,} distinct ages: "
            f"each local fit needs {loess.FEWEST_NEIGHBOURS} samples, and {self.smoothing.degree + 1} distinct ages "
            f"inside its neighbourhood. {next(remedies, 'LOESS does not suit this design.')}"
        )

    def adjusted(self, values: Floats, mask: Mask) -> Floats:
        return self.adjustment.apply(values, mask) if self.adjustment else values

    def smooth(self, adjusted: Floats, mask: Mask) -> tuple[Floats, Floats]:
        """Points x features, and each feature's span: NaN if it has no curve."""
        curves, spans = self._smooth_complete(adjusted)
        if mask is not None:
            gappy = np.flatnonzero(~mask.all(axis=0))
            own, spans[gappy] = loess.curves_with_gaps(
                self._age,
                self._subjects,
                np.ascontiguousarray(adjusted.T[gappy]),
                np.ascontiguousarray(mask.T[gappy] > 0),
                self.points,
                self.spans,
                self.smoothing.degree,
                self.smoothing.direct,
            )
            curves[:, gappy] = own.T
        return curves, spans

    def _smooth_complete(self, values: Floats) -> tuple[Floats, Floats]:
        best = np.zeros(values.shape[1], dtype=np.intp)
        if self._excess_losses:
            excess = [np.einsum("ij,ij->j", values, loss @ values) for loss in self._excess_losses]
            best = np.argmin([best, *excess], axis=0)
            parts = [self._at_span(span, values.compress(best == k, axis=1)) for k, span in enumerate(self.spans)]
            curves = np.hstack(parts).take(np.argsort(np.argsort(best, kind="stable")), axis=1)
        else:
            curves = self._at_span(self.spans[0], values)
        curves[self._outside] = np.nan
        return curves, self.spans[best]

    def _at_span(self, span: float, values: Floats) -> Floats:
        for factor in reversed(self._factors[span]):
            values = factor @ values
        return values
