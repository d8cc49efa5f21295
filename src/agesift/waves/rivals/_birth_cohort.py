"""The rival that a pattern lies between people, and is not how any of them ages."""

from dataclasses import replace

import numpy as np

from agesift._level import LEVEL
from agesift.cohort._cohort import Cohort
from agesift.stats._arrays import Floats, ratio
from agesift.stats._linear import orthonormal
from agesift.stats._splines import natural_spline
from agesift.stats._subjects import Subjects
from agesift.waves import _tuning as tuning
from agesift.waves._assessment import Assessment
from agesift.waves._model import Model
from agesift.waves._question import ask
from agesift.waves.rivals._challenge import Challenge


class _RandomIntercepts:
    """Designs as a fit with a random level for each subject weighs them."""

    def __init__(self, model: Model, subjects: Subjects) -> None:
        noise, sizes = model.noise(), subjects.sizes[:, None]
        totals, squares = subjects.totals(noise), np.vdot(noise, noise)
        within = (squares - np.vdot(totals, totals / sizes)) / (len(noise) - subjects.count)
        between = max(squares / len(noise) - within, 0.0)
        self._subjects, self._pull = subjects, (1 - np.sqrt(ratio(within, within + sizes * between)))[subjects.codes]

    def means(self, columns: Floats) -> Floats:
        return (self._subjects.totals(columns) / self._subjects.sizes[:, None])[self._subjects.codes]

    def _whitened(self, columns: Floats) -> Floats:
        whitened: Floats = columns - self._pull * self.means(columns)
        return whitened

    def _added(self, null: Floats, added: Floats) -> Floats:
        return orthonormal(self._whitened(added), against=orthonormal(self._whitened(null)))

    def efficient(self, null: Floats, added: Floats) -> Floats:
        """Columns whose plain test is that fit's test of the added ones."""
        return self._whitened(self._added(null, added))

    def share_within(self, null: Floats, added: Floats) -> float:
        """Of what is known of the added columns' effects."""
        basis = self._added(null, added)
        return float(ratio(np.square(basis - self.means(basis)).sum(), basis.shape[1]))


def birth_cohort(cohort: Cohort, last: Assessment) -> Challenge:
    """Each subject's mean of a term of age is added beside it (Mundlak), so that only change within people is left."""
    study, model, subjects = last.study, last.model, cohort.subjects
    if (study.age == study.age[subjects.first_samples][subjects.codes]).all():
        return Challenge("Nobody was seen at more than one age.")
    intercepts, null = _RandomIntercepts(model, subjects), np.hstack(model.blocks)
    spline = natural_spline(study.age, model.knots)
    trend, bends = intercepts.means(spline[:, :1]), spline[:, 1:]
    terms = {"trend": (null, trend)}
    if bends.size:
        line = orthonormal(np.hstack([model.blocks[0], trend]))
        terms["curve"] = np.hstack([null, trend]), orthonormal(intercepts.means(bends), against=line)
    designs = [(kept[:, 1:], intercepts.efficient(kept, added)) for kept, added in terms.values()]
    answers = ask(model, designs, last.runner, "Comparing birth cohorts")
    taken = [name for name, (p, _) in zip(terms, answers, strict=True) if p <= LEVEL]
    # Once cohorts are known to differ, a curve must show within people, if the follow-up is long enough for that.
    if taken == ["trend"] and bends.size and intercepts.share_within(study.null, bends) >= tuning.LEAST_SHARE:
        taken.append("curve")
    if not taken:
        return Challenge("No evidence that change within people differs from the differences between them.")
    note = f"Change within people is not as between them, so the {' and the '.join(taken)} came from within alone."
    adjusted = study.adjusted_for(np.hstack([terms[name][1] for name in taken]))
    return Challenge(note, replace(adjusted, is_within=len(taken) == len(terms)))
