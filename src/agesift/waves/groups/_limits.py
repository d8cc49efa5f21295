"""Differences between groups, challenged by the rival `spread`: a limit lifts the mean of the noisier group."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agesift._level import LEVEL
from agesift.cohort._matrix import Columns
from agesift.stats._arrays import Flags, Floats, ratio
from agesift.stats._fdr import benjamini_hochberg
from agesift.stats._linear import orthonormal
from agesift.waves import _tuning as tuning
from agesift.waves._assessment import Assessment
from agesift.waves._model import Model
from agesift.waves._question import ask
from agesift.waves.kernels._uneven import age_bands
from agesift.waves.rivals._questioned import where_questioned
from agesift.waves.rivals._spread import unlifted
from agesift.waves.rivals._suspect import Suspect

STAGE = "Comparing groups"


def _age_strata(ages: Floats) -> Flags:
    """Clipping about one median would flatten a shared slope more in the noisier group, which a large study shows."""
    bands = age_bands(ages, int(np.clip(len(ages) // tuning.TINY_STUDY, 1, tuning.SPLINE_DF)))
    strata: Flags = bands.codes == np.arange(bands.count)[:, None]
    return strata


@dataclass(frozen=True)
class Answer:
    """The p-values of all features at once and of each, and both as they were before the rival."""

    p_all: float
    p_features: Floats
    p_as_given: float
    p_features_as_given: Floats

    def explained(self, n_comparisons: int) -> bool:
        """Whether the rival took the claim away."""
        return self.p_as_given <= LEVEL / n_comparisons < self.p_all

    def explained_features(self, n_comparisons: int) -> Flags:
        """The discoveries that the rival took from a claim that stands."""
        before, after = (benjamini_hochberg(p) <= LEVEL for p in (self.p_features_as_given, self.p_features))
        found: Flags = before & ~after & (self.p_all <= LEVEL / n_comparisons)
        return found


@dataclass(frozen=True)
class Comparison:
    """The columns of the frame's model that the groups have `shared`, and those for their `differences`.

    The samples in `rows` decide it. Others would put a feature's median at another age.
    """

    frame: Assessment
    shared: Floats
    differences: Floats
    rows: Flags

    def _misfits(self) -> Floats:
        model = self.frame.model
        models = model.weighted([model.blocks[0], self.shared, self.differences])

        def work(features: Columns) -> Floats:
            fit = model.fit(model.study.load(features), models)
            return ratio(fit.rss(2), fit.rss(1))

        return np.concatenate(list(self.frame.runner.map(STAGE, work)))

    def _suspect(self, p_features: Floats) -> Suspect:
        frame, places = self.frame, self.frame.model.rows[self.rows]
        null = orthonormal(np.hstack([frame.model.blocks[0], self.shared])[places])
        curves = orthonormal(self.differences[places], against=null)
        strata = _age_strata(frame.study.age[self.rows])
        return Suspect(frame, self.rows, strata, null, curves, p_features, self._misfits)

    def answers(self, designs: Sequence[tuple[Floats, Floats]], *, challenged: bool) -> list[Answer]:
        """To the questions of `ask`."""
        given = ask(self.frame.model, designs, self.frame.runner, STAGE)
        at_stake = challenged and any(p_all <= LEVEL for p_all, _ in given)
        found = unlifted(self._suspect(np.fmin.reduce([p for _, p in given]))) if at_stake else None
        if found is None or not found.notes:
            return [Answer(p_all, p, p_all, p) for p_all, p in given]
        balanced, answers = ask(Model(found.study), designs, self.frame.runner, STAGE), []
        for (p_all, p), (own_all, own) in zip(given, balanced, strict=True):
            p_features = np.maximum(p, where_questioned(found.questioned, own))
            answers.append(Answer(float(np.maximum(p_all, np.nan_to_num(own_all, nan=1.0))), p_features, p_all, p))
        return answers
