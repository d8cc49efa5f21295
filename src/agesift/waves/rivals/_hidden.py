"""Groups of samples that share their noise, though no column says so."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from agesift._level import LEVEL
from agesift._wording import counted, joined
from agesift.cohort._choices import MOST_FIXED_AGES
from agesift.cohort._cohort import Cohort
from agesift.cohort._confounding import associated_with_age
from agesift.cohort._design import regressors
from agesift.cohort._labels import is_categorical
from agesift.cohort._requirements import has_age_classes
from agesift.cohort._roles import nuisance_of
from agesift.stats._arrays import Floats, Indices, column_squares, ratio
from agesift.stats._linear import orthonormal
from agesift.stats._subjects import Subjects, numbered
from agesift.waves import _tuning as tuning
from agesift.waves._assessment import Assessment
from agesift.waves._designs import RICH
from agesift.waves._model import Model
from agesift.waves._study import Study, indicators
from agesift.waves.kernels._blocks import Blocks, Similarity, close_pairs, reassigned
from agesift.waves.rivals._challenge import Challenge, goes_with_age, share_of_age

# Blocks are sought among this many samples, and the others then join them.
MOST_SEARCHED = 500


def _known(cohort: Cohort, study: Study) -> Floats:
    """What makes samples alike and is not hidden: a category's own line, or an unused column such as menopause."""
    age = (study.age - study.age.mean())[:, None]
    columns: list[Floats] = [age[:, :0]]
    columns += [indicators(codes) * age for codes in study.levels.values() if codes.max() < MOST_FIXED_AGES]
    for name in associated_with_age(cohort):
        column = cohort.annotations[name]
        if nuisance_of(name) is None and not (is_categorical(column) and column.nunique() > MOST_FIXED_AGES):
            columns.append(regressors(column if is_categorical(column) else column.fillna(column.median())))
    return np.hstack(columns)


class _Search:
    """In the pilot's features, on the rows of a study's model."""

    def __init__(self, cohort: Cohort, last: Assessment) -> None:
        model = last.model
        self._model, self._study, self._scales = model, model.study, model.scales[:, None]
        self._has_open_class = has_age_classes(cohort)
        known = model.by_row(_known(cohort, last.study)) * self._scales
        affordable = 0 < known.shape[1] <= len(known) // tuning.UNITS_PER_DF
        further = orthonormal(known, against=model.models.basis) if affordable else known[:, :0]
        self._basis = np.hstack([model.models.basis, further])
        self._residuals = model.noise()
        if further.size:
            self._residuals -= further @ (further.T @ self._residuals)

    def _without_factors(self, count: int, rows: Indices | slice = slice(None)) -> tuple[Floats, Floats]:
        """Some rows of the residuals, and of the basis that they are then orthogonal to."""
        if not count:
            return self._residuals[rows], self._basis[rows]
        scores = orthonormal(self._residuals @ self._model.loadings[0][:, :count])
        shared = scores[rows] @ (scores.T @ self._residuals)
        return np.subtract(self._residuals[rows], shared, out=shared), np.hstack([self._basis[rows], scores[rows]])

    @property
    def _has_room(self) -> bool:
        """In few residuals, any noise that the features share looks like groups."""
        return bool(self._study.units.count - self._model.models.widths[RICH] >= tuning.TINY_STUDY)

    def relatives(self) -> Indices:
        """Twins and repeated runs matter only at similar ages."""
        age = self._study.age
        if not self._has_room:
            return np.arange(len(age))
        near = np.searchsorted(age, age + self._model.kernel.bandwidth, "right")
        labels = close_pairs(*self._without_factors(len(self._model.loadings[1])), near)
        return np.where(np.bincount(labels)[labels] <= tuning.MOST_RELATIVES, labels, -1)

    def blocks(self) -> tuple[Indices, int] | None:
        """Labels, -1 for rows that were not searched, and how many noise factors hid them."""
        firsts, reliabilities = np.sort(self._study.units.first_samples), self._model.loadings[1]
        if self._has_open_class:
            # Its people's true ages differ, which they share over all features that age.
            firsts = firsts[self._study.age[firsts] < self._study.age[-1]]
        rows = firsts[np.unique(np.linspace(0, len(firsts) - 1, MOST_SEARCHED).round().astype(np.intp))]
        age = self._study.age[rows]
        # Batches may themselves be factors: the weaker ones, after the widest gap.
        widest = int(np.argmax(np.diff(np.log(1 - reliabilities)))) + 1 if len(reliabilities) > 1 else 0
        candidates: list[tuple[Blocks, int]] = []
        for count in sorted({0, widest, len(reliabilities)}):
            similarity = Similarity(*self._without_factors(count, rows))
            if self._has_room:
                candidates.append((similarity.blocks(), count))
            # Two cages of two at each age are the least that can be seen.
            if len(np.unique(age)) <= min(MOST_FIXED_AGES, len(age) // 4):
                candidates.append((similarity.blocks(age[:, None] == age), count))
        searched = self._study.only(np.isin(np.arange(len(self._scales)), rows))
        # Many samples in few dimensions fall into blocks by chance.
        least = tuning.LEAST_CLARITY * (1 + len(rows) / self._residuals.shape[1]) ** tuning.CROWDING
        for found, count in sorted(candidates, key=lambda item: -item[0].clarity):
            # A strong noise factor, cut in two or three, fits about half as well as real blocks do.
            large = np.count_nonzero(np.bincount(found.labels) > tuning.MOST_RELATIVES)
            could_be_cut = count < len(reliabilities) and 0 < large <= tuning.FEW_BLOCKS
            clear = found.clarity >= least and found.fit >= tuning.LEAST_BLOCK_FIT ** (0.5 if could_be_cut else 1)
            if clear and goes_with_age(searched, indicators(found.labels)):
                labels = np.full(len(self._scales), -1)
                labels[rows] = found.labels
                return labels, count
        return None

    def batches(self, labels: Indices, n_factors: int) -> Indices | None:
        """Large blocks, with every row in one. None if they are two that differ in a minority of the features.

        People who pass from one state to another at about one age are what a wave is.
        """
        pilot, loadings = self._model.pilot, self._model.loadings[0][:, :n_factors]
        values = pilot.models.basis @ pilot.coefficients(RICH) * pilot.inverse_sd(RICH) + self._residuals
        values = (values - (values @ loadings) @ loadings.T) / self._scales
        labels = reassigned(values, self._basis / self._scales, labels)
        if labels.max() == 1:
            contrast = orthonormal(indicators(labels) * self._scales, against=self._basis)
            squares = column_squares(contrast.T @ self._residuals)
            if np.median(squares) - ndtri(0.75) ** 2 < tuning.LEAST_SHARE * (squares.mean() - 1):
                return None
        return labels

    def ties_share_noise(self) -> bool:
        """Whether samples of one age are alike, as twins are, even if the features are too few to pair them."""
        study, ages = self._study, Subjects(np.unique(self._study.age, return_inverse=True)[1])
        if study.units.repeated or not ages.repeated or ages.count < 2 * self._model.models.widths[RICH]:
            return False
        squares, leverage = np.square(self._residuals).sum(axis=1), np.square(self._basis).sum(axis=1)
        induced = np.square(ages.totals(self._basis)).sum(axis=1) - ages.totals(leverage)
        excess = np.square(ages.totals(self._residuals)).sum(axis=1) - ages.totals(squares)
        excess += induced * ratio(ages.totals(squares), ages.totals(1 - leverage))
        return bool(excess.sum() > -ndtri(LEVEL**2) * np.sqrt(excess @ excess))


def hidden_groups(cohort: Cohort, last: Assessment) -> Challenge:
    model, study, search = last.model, last.study, _Search(cohort, last)
    hidden, done = np.full(len(study.age), -1), []
    if len(model.pilot_features) >= tuning.MANY_FEATURES and model.study.units.count >= MOST_FIXED_AGES:
        units = [search.relatives()]
        if found := search.blocks():
            labels, n_factors = found
            sizes = np.append(np.bincount(labels[labels >= 0]), 0)
            large = sizes[labels] > tuning.MOST_RELATIVES // 2
            if 2 * large.sum() <= sizes.sum() or (
                len(np.unique(model.study.age)) <= MOST_FIXED_AGES and _nested(model, labels)
            ):
                units.append(labels)
            elif (batches := search.batches(np.where(large, labels, -1), n_factors)) is not None:
                hidden = batches[model.rows]
                if share_of_age(study, indicators(hidden)) < tuning.NEARLY_AGE:
                    study = study.with_levels("hidden batch", hidden)
                    done.append(f"adjusted for {hidden.max() + 1} batches")
                else:
                    units.append(batches)
        for labels in units:
            study = study.related(labels[model.rows])
    if not done and study.units.count == last.study.units.count and search.ties_share_noise():
        study = study.related(numbered(np.searchsorted(study.age, study.age)))
    if study.units.count < last.study.units.count:
        grown = study.units.sizes[study.units.codes] > last.study.units.sizes[last.study.units.codes]
        groups = pd.factorize(study.units.codes[grown])[0]
        hidden[grown & (hidden < 0)] = (hidden.max() + 1 + groups)[hidden[grown] < 0]
        done.append(f"took {counted(int(grown.sum()), 'sample')} for {counted(int(groups.max()) + 1, 'unit')}")
    if not done:
        return Challenge("No groups of samples were found to share their noise.")
    return Challenge(f"Found such groups in the data, and {joined(done)}.", replace(study, hidden=hidden))


def _nested(model: Model, labels: Indices) -> bool:
    """Whether each group has one age."""
    return bool((pd.Series(model.study.age[labels >= 0]).groupby(labels[labels >= 0]).nunique() == 1).all())
