"""The designs, sample weights and noise factors that every pass over a study shares."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from agesift.cohort._design import Values
from agesift.cohort._matrix import Columns
from agesift.parallel._chunks import CHUNK_CELLS, Progress, Runner
from agesift.stats._arrays import Flags, Floats, Indices, Mask, column_squares, ratio
from agesift.stats._splines import natural_spline, spline_knots
from agesift.stats._subjects import Subjects
from agesift.waves import _tuning as tuning
from agesift.waves._designs import FEWEST_RESIDUALS, FLAT, GRID_POINTS, LINES, RICH, TREND, age_kernel, spline_dfs
from agesift.waves._feature_noise import FeatureNoise
from agesift.waves._study import Study
from agesift.waves.kernels import _weights as weights
from agesift.waves.kernels._covariance import Pattern
from agesift.waves.kernels._factor_scores import factor_scores, spanning_alike
from agesift.waves.kernels._nested import Nested, NestedFit
from agesift.waves.kernels._pooled import Layout, PooledTest
from agesift.waves.kernels._skew import typical_skewness

# At the last, the bandwidth is one step of the grid.
ZOOMS = (2, 4)
# Units are dealt into this many cells, and this many stand for all as probes, so that no matrix is units x units.
CELLS = 128
# Why a feature was not tested. A feature's note is an index into this, 0 if it was.
NOTES = ("", "empty", "constant", "too few values", "determined by the covariates", "a straight line of age")
ARRAYS_HELD, WIDE_ENOUGH = 3, 64


def _row_blocks(values: Floats) -> list[slice]:
    step = max(CHUNK_CELLS // max(values.shape[1], 1), 1)
    return [slice(start, start + step) for start in range(0, len(values), step)]


@dataclass(frozen=True)
class Chunk:
    """Some features as they were loaded, their weighted fit and means, and why any cannot be tested."""

    values: Values
    fit: NestedFit
    notes: Indices
    means: Floats
    is_unpooled: Flags | bool = False
    least_p: Floats | float = 0.0

    @property
    def usable(self) -> Flags:
        usable: Flags = self.notes == 0
        return usable


class Model:
    """Noise is learnt from a pilot set of features, so that the study itself is read only once.

    `scales` are the roots of the samples' weights. `rows` gives each of the study's samples its row here.
    """

    def __init__(self, study: Study) -> None:
        self.rows = study.units.codes if study.is_averaged else np.arange(len(study.age))
        self.study = study = study.by_unit()
        self._set_design()
        self.scales: Floats = np.ones(len(study.age))
        self.models = Nested(self.blocks)
        values, mask = self._load_pilot()
        self._deal(values)
        # Weights for precision follow the residuals, which an informative survey has selected on.
        if study.weights is not None:
            scales, self._overfit = study.roots, 0.0
        else:
            scales, overfit = weights.sample_scales(
                values, mask, self.models.basis, self.kernel, study.units, self.probes
            )
            self._overfit = overfit * np.sqrt(len(study.pilot) / study.n_features)
            if study.strata is not None:
                scales = weights.even_between(study.strata, scales, values, mask, self.models.basis)
        values *= scales[:, None]
        self._weigh(scales, values, mask)

    def _set_design(self) -> None:
        study, age = self.study, self.study.age
        tested_df, rich_df = spline_dfs(study)
        self.knots, self.rich_knots = spline_knots(age, tested_df), spline_knots(age, rich_df)
        if study.knots is not None:
            self.knots = self.rich_knots = study.knots
        spline, rich = natural_spline(age, self.knots), natural_spline(age, self.rich_knots)
        line = (age - age.mean())[:, None]
        self.blocks = [np.ones_like(line), study.covariates, line, study.own_lines, spline[:, 1:], rich[:, 1:]]
        self.kernel = age_kernel(age, study.zoom)

    def _load_pilot(self) -> tuple[Floats, Mask]:
        """The values and the mask of those of its features that can be tested."""
        features = np.sort(self.study.pilot)
        loaded = self.study.load(features)
        first = self._judged(loaded, self.models.fit(loaded.shifted, loaded.mask))
        usable, values, mask = first.usable, loaded.shifted, loaded.mask
        self.pilot_features, self._pilot_means = features[usable], first.means[usable]
        if usable.all():
            return values, mask
        # Indexing the columns would turn the memory's order, which slows all that follows.
        return values.compress(usable, axis=1), None if mask is None else mask.compress(usable, axis=1)

    def _weigh(self, scales: Floats, pilot: Floats, mask: Mask) -> None:
        """The pilot's values are multiplied by the scales already."""
        for name in vars(self).keys() & vars(Model).keys():
            # What was cached rests on the design and the weights.
            delattr(self, name)
        self.scales = scales
        self.models = self.weighted(self.blocks)
        self.pattern = Pattern(self.study.age, self.study.units, scales, self.study.zoom)
        self.pilot = self.models.fit(pilot, mask)

    def share_gaps(self, other: "Model") -> None:
        """Most rivals leave the pilot's gaps as they were, and in a biobank each copy of them is large."""
        mine, theirs = self.pilot.mask, other.pilot.mask
        if mine is not None and theirs is not None and np.array_equal(mine, theirs):
            self.pilot = replace(self.pilot, mask=theirs)

    def zoomed(self, zoom: int) -> Self:
        """With the same weights and pilot, and a kernel that is this many times narrower."""
        other = copy(self)
        other.study = replace(self.study, zoom=zoom)
        other._set_design()
        other._weigh(self.scales, self.pilot.values, self.pilot.mask)
        return other

    def _deal(self, values: Floats) -> None:
        """The cells and the probes, which depend on neither the order of the rows nor that of the columns."""
        units = self.study.units
        means, blocks = values.mean(axis=0), [values[rows] for rows in _row_blocks(values)]
        precisions = ratio(1.0, sum(column_squares(block - means) for block in blocks))
        sizes = np.concatenate([np.square(block - means) @ precisions for block in blocks])
        ranked = np.lexsort((units.totals(sizes), self.study.age[units.first_samples]))
        dealt = np.empty(units.count, dtype=np.intp)
        dealt[ranked] = np.random.default_rng(0).permutation(units.count)
        self.cells: Indices = (dealt if len(values) <= 2 * CELLS else dealt % CELLS)[units.codes]
        self.probes: Indices = units.first_samples[ranked[dealt[ranked] < CELLS]]

    def by_row(self, columns: Floats) -> Floats:
        """Columns with an entry for each of the study's samples, averaged like the values."""
        rows = Subjects(self.rows)
        return rows.totals(columns) / rows.sizes[:, None]

    def unweighted(self) -> Self:
        """With no weights but a survey's, and a rich spline that may bend up to its ends, where ages are few."""
        other = copy(self)
        if len(self.rich_knots) > len(self.knots):
            line = self.blocks[TREND] / np.ptp(self.study.age)
            other.blocks = [*self.blocks[:RICH], np.hstack([self.blocks[RICH], line**2, line**3])]
        roots = self.study.roots
        other._weigh(roots, self.pilot.values * (roots / self.scales)[:, None], self.pilot.mask)
        return other

    def unit_df(self, operator: Floats) -> Floats:
        """How many units each row of an operator rests on, less one (Satterthwaite)."""
        parts = self.study.units.totals(operator.T**2)
        return np.maximum(ratio(parts.sum(axis=0) ** 2, np.square(parts).sum(axis=0)) - 1, 1.0)

    def weighted(self, blocks: list[Floats]) -> Nested:
        return Nested([block * self.scales[:, None] for block in blocks])

    def can_test(self, null: int, richer: int) -> bool:
        widths = self.models.widths
        return widths[null] < widths[richer] <= len(self.scales) - FEWEST_RESIDUALS and bool(self.pilot_features.size)

    def runner(self, jobs: int, progress: Progress | None = None) -> Runner:
        width = self.models.basis.shape[1]
        # A pass holds several arrays of a chunk's size, but a narrow chunk would spend its time on reading the designs.
        held = min(ARRAYS_HELD * len(self.rows), CHUNK_CELLS // WIDE_ENOUGH)
        cells = max(len(self.rows), held, width * max(width, GRID_POINTS) * self.study.has_gaps)
        return Runner(self.study.n_features, cells, jobs, progress)

    def chunk(self, features: Columns) -> Chunk:
        values = self.study.load(features)
        chunk, study = self._judged(values, self.fit(values, self.models)), self.study
        if study.least_p is not None:
            chunk = replace(chunk, least_p=study.least_p[features])
        return chunk if study.unpooled is None else replace(chunk, is_unpooled=study.unpooled[features])

    def fit(self, values: Values, models: Nested) -> NestedFit:
        """The `models` have the weights already."""
        return models.fit(values.shifted * self.scales[:, None], values.mask)

    def means(self, values: Values) -> Floats:
        """The weighted ones."""
        squares = self.scales**2
        totals = squares.sum() if values.mask is None else squares @ values.mask
        return values.origin + ratio(squares @ values.shifted, totals)

    def _judged(self, values: Values, fit: NestedFit) -> Chunk:
        n = len(self.scales)
        fewest = min(tuning.UNITS_PER_DF, (n - self.models.widths[LINES] + 1) // 2)
        faults = [
            fit.counts == 0,
            (fit.total == 0) & (fit.counts > 1),
            (fit.df(LINES) < fewest) | ((fit.df(TREND) == fit.df(FLAT)) & (fit.counts < n)),
            fit.rss(FLAT) == 0,
            fit.rss(LINES) == 0,
        ]
        return Chunk(values, fit, np.select(faults, range(1, len(NOTES)), 0), self.means(values))

    def noise(self, rows: Indices | slice = slice(None)) -> Floats:
        """The pilot's residuals, in SDs. They are not kept, since a biobank has a model for each rival and kernel."""
        return self.pilot.standardised(RICH, rows)

    def kurtosis(self) -> float:
        """Of the pilot's noise."""
        squares = (np.square(self.noise(rows)) for rows in _row_blocks(self.pilot.values))
        second, fourth = np.sum([(block.sum(), np.vdot(block, block)) for block in squares], axis=0)
        return float(fourth * self.pilot.values.size / second**2)

    def _loadings_in(self, fit: NestedFit) -> tuple[Floats, Floats]:
        return weights.factor_loadings(fit.standardised(RICH), self.models.widths[RICH], self.study.units, self.probes)

    @cached_property
    def loadings(self) -> tuple[Floats, Floats]:
        """Those of the noise factors on the pilot's features, and the factors' reliabilities."""
        return self._loadings_in(self.pilot)

    @cached_property
    def factors(self) -> Floats:
        """The scores of the noise factors, without the weights."""
        fit = spanning_alike(self.pilot, FLAT, TREND)
        loadings = self.loadings if fit is self.pilot else self._loadings_in(fit)
        return factor_scores(fit, FLAT, LINES, RICH, *loadings) / self.scales[:, None]

    @cached_property
    def effective_features(self) -> float:
        return weights.effective_features(self.noise(self.probes), self.models.basis[self.probes])

    @cached_property
    def feature_noise(self) -> FeatureNoise:
        is_skewed = typical_skewness(self.noise(self.probes)) > tuning.CLEAR_SKEWNESS
        return FeatureNoise(self.study, self.scales, self.pilot, self._pilot_means, self.effective_features, is_skewed)

    def pooled_test(self, models: Nested, null: int, column_weights: Floats) -> PooledTest:
        leading = weights.leading_components(self.pilot.under(models), null, self.study.units, self.probes)
        layout = Layout(self.pattern, self.study.units, self.cells, len(self.scales) <= 2 * CELLS)
        # A sample that happens to lie near the fitted curves weighs more, which favours the directions in that fit.
        fitted = column_squares(self.models.basis.T @ models.basis[:, models.widths[null] :][:, : len(column_weights)])
        shift = np.sqrt(8) * self._overfit * ratio(column_weights @ fitted, np.linalg.norm(column_weights))
        return PooledTest(models, null, column_weights, layout, leading, float(shift))


def zooms(model: Model) -> list[int]:
    """1, and the further factors by which the samples and the gaps between their ages let the kernel narrow."""
    age, found = model.study.age, [1]
    for zoom in ZOOMS:
        halves = age_kernel(age, zoom).bandwidth * np.sqrt(2) < age_kernel(age, found[-1]).bandwidth
        if 2 * len(age) >= zoom * tuning.SANDWICH_ONLY_FROM and halves:
            found.append(zoom)
    return found
