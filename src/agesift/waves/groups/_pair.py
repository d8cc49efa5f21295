"""One group against the reference: in level, in slope, and in the share of aging that it lacks."""

from dataclasses import replace

import numpy as np
import pandas as pd

from agesift._level import LEVEL
from agesift.cohort._matrix import Columns
from agesift.stats._arrays import Flags, Floats, column_squares
from agesift.stats._linear import DEPENDENT, orthonormal, overlap_p
from agesift.waves._assessment import Assessment
from agesift.waves._curves import Curves
from agesift.waves._designs import RICH, TREND
from agesift.waves._effects import Effects, reach
from agesift.waves._question import q_values
from agesift.waves._squares import Squares, SquareSums
from agesift.waves.groups._ages import fixed_ages, nearest, nearness
from agesift.waves.groups._limits import STAGE, Answer, Comparison

KINDS = ("level", "slope")
EFFECTS = [name.format(kind) for kind in KINDS for name in ("{}_difference", "{}_low", "{}_high", "p_{}", "q_{}")]


class Pair:
    """The reference's spline, plus a line for the group, or a level if it has about one age.

    Of the `technical` columns, those that go with the group are adjusted for, and named in `adjusted_for`.
    """

    def __init__(self, frame: Assessment, own: Flags, reference: Flags, technical: dict[str, Floats]) -> None:
        age, rows = frame.study.age, reference | own
        study, member = frame.study.only(rows), 1.0 * own[rows, None]
        # The groups are among the frame's covariates.
        labels = orthonormal(np.hstack([np.ones_like(member), member]))
        beyond = column_squares(study.covariates - labels @ (labels.T @ study.covariates))
        others = study.covariates[:, beyond > DEPENDENT * column_squares(study.covariates)]
        ones = np.ones_like(member)
        self.adjusted_for = [name for name, cols in technical.items() if overlap_p(ones, cols[rows], member) <= LEVEL]
        others = np.hstack([others, *(technical[name][rows] for name in self.adjusted_for)])

        self._own_ages, self._reference_ages = age[own], age[reference]
        self._age = float(self._own_ages.mean())
        self._has_one_age = np.ptp(self._own_ages) <= nearness(self._reference_ages)
        since = np.where(self._has_one_age, 0.0, study.age[:, None] - self._age)
        study = replace(study, covariates=np.hstack([others, member, member * since]), strata=1 * own[rows])
        study = replace(study, knots=fixed_ages(self._reference_ages))
        pair = Assessment(study, frame.runner.jobs, frame.runner.progress, asked=())
        self._model, self._runner = pair.model, pair.runner
        self._lines = pair.model.study.covariates[:, -2:]
        self._shared = np.hstack([pair.model.study.covariates[:, :-2], *pair.model.blocks[TREND:]])
        # With fixed ages, the reference's others say nothing of the difference.
        deciding = np.ones(len(study.age), dtype=bool)
        if study.knots is not None:
            planned = nearest(study.age, study.knots)
            deciding = np.isin(planned, planned[own[rows]])
        self._comparison = Comparison(pair, self._shared, self._lines, deciding)

    @property
    def is_late(self) -> bool:
        """Whether the group was not seen young, as in a study of young, old and treated old animals."""
        ages = self._reference_ages
        return bool(self._own_ages[0] > (ages[0] + ages[-1]) / 2 or self._has_one_age)

    def answers(self, *, challenged: bool) -> dict[str, Answer]:
        """For each kind of difference."""
        designs = [(np.hstack([self._shared, self._lines[:, [1 - k]]]), self._lines[:, [k]]) for k in range(2)]
        return dict(zip(KINDS, self._comparison.answers(designs, challenged=challenged), strict=True))

    def differences(self, answers: dict[str, Answer], n_comparisons: int) -> tuple[dict[str, float], pd.DataFrame]:
        """The p-values for all features at once, and each feature's differences."""
        model = self._model
        effects = Effects(model, self._lines, model.models, RICH, beside=self._shared)

        def work(features: Columns) -> Floats:
            return effects.of(model.chunk(features))

        estimates, errors, df = np.concatenate(list(self._runner.map(STAGE, work)), axis=-1)
        overall, columns = {}, []
        for kind, estimate, half in zip(KINDS, estimates, reach(errors, df), strict=True):
            overall[f"p_{kind}"] = p_all = float(np.minimum(n_comparisons * answers[kind].p_all, 1.0))
            p = answers[kind].p_features
            columns += [estimate, estimate - half, estimate + half, p, q_values(p, p_all)]
        return overall, pd.DataFrame(np.transpose(columns), columns=EFFECTS)

    def _change_and_lack(self) -> Floats:
        """Two operators: the reference's change with age, and what the group lacks of it."""
        curves, own = Curves(self._model, RICH), self._own_ages
        level, slope = curves.to_design[self._model.study.flat.shape[1] - 2 :][:2]
        if self.is_late:
            young = self._reference_ages[
                self._reference_ages <= self._reference_ages[0] + nearness(self._reference_ages)
            ]
            readers = curves.readers(own).mean(axis=0) - curves.readers(young).mean(axis=0), -level
        else:
            readers = (own - self._age) @ curves.readers(own) / np.sum((own - self._age) ** 2), -slope
        operators: Floats = np.array(readers) @ self._model.models.basis.T
        return operators

    def reversal(self) -> tuple[float, float, float, float]:
        """(19): the estimate, its interval and its p-value. NaN unless the reference clearly changes.

        Both operators use the reference's old samples, so the noise that they share is taken from their product.
        """
        model, rows, unknown = self._model, self._change_and_lack(), (np.nan,) * 4
        lengths = np.linalg.norm(rows, axis=1)
        if lengths[0] <= DEPENDENT * lengths[1]:
            return unknown
        change, lack = rows / lengths[:, None]
        # A product is a quarter of the difference between two squares.
        quarter = lengths[1] / lengths[0] / 4
        squares = Squares(
            model, np.array([change + lack, change - lack, change]), np.array([[quarter, -quarter, 0], [0, 0, 1]])
        )

        def work(features: Columns) -> tuple[None, SquareSums]:
            chunk = model.chunk(features)
            return None, squares.of(chunk.fit, chunk.usable)[1]

        totals = squares.totals(self._runner.gather("Measuring reversal", work)[1])
        # A treatment's other effects line up with aging by chance, in some features one way and in some the other.
        totals = totals and totals.with_scatter(0, 1)
        if totals is None or not np.isfinite(interval := totals.interval(0, 1)).all():
            return unknown
        return float(totals.estimates[0] / totals.estimates[1]), *interval, totals.p_value(0)
