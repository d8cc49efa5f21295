"""What a pilot shows of single features' noise, and the test of each feature that suits it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agesift.stats._arrays import Flags, Floats, column_squares
from agesift.stats._subjects import Subjects
from agesift.waves import _tuning as tuning
from agesift.waves._designs import CURVE, FLAT, RICH, is_replicated
from agesift.waves._study import Study, indicators
from agesift.waves.kernels import _twin as twin
from agesift.waves.kernels._feature_tests import FeatureTest, in_small_groups, sandwich_share
from agesift.waves.kernels._moderation import Prior
from agesift.waves.kernels._nested import Nested, NestedFit
from agesift.waves.kernels._uneven import age_bands, age_groups, group_apart


@dataclass(frozen=True)
class FeatureNoise:
    """`pilot` is the fit of some features with these `means`, once their values are multiplied by `scales`."""

    study: Study
    scales: Floats
    pilot: NestedFit
    means: Floats
    effective_features: float
    is_skewed: bool

    @cached_property
    def _units(self) -> Subjects:
        """The samples themselves, if the few that are related could not matter even if they shared all their noise."""
        units, directions = self.study.units, np.abs(self.pilot.models.between(FLAT, CURVE))
        if units.repeated and column_squares(units.totals(directions)).max(initial=1) <= 1 + tuning.HARMLESS_KIN:
            return Subjects(np.arange(len(directions)))
        return units

    @property
    def _is_plain(self) -> bool:
        """Whether the weighted samples could be independent, with one variance."""
        return not self._units.repeated and self.study.weights is None

    @property
    def _has_twin(self) -> bool:
        return self._is_plain and len(self.scales) <= twin.MOST_SAMPLES

    @property
    def is_moderated(self) -> bool:
        """A large study's variances are not, so that no test depends on a feature's unit."""
        few = self.study.units.count < tuning.FEW_UNITS and self._is_plain
        return few and len(self.means) >= tuning.FEATURES_PER_DF

    def prior(self, models: Nested, model: int) -> Prior:
        """Of the variances that a model leaves."""
        if not self.is_moderated:
            return Prior()
        fit = self.pilot.under(models)
        return Prior.of(fit.rss(model), fit.df(model), self.means, self.effective_features)

    @cached_property
    def _twin_noise(self) -> twin.Noise:
        if not self._has_twin:
            return twin.Noise()
        few = self._age_groups
        groups = age_bands(self.study.age) if few is None else few
        return twin.matching_noise(
            self.pilot, RICH, self.effective_features, groups, self.means, of_few=few is not None
        )

    @cached_property
    def share(self) -> float:
        """That of the sandwich in each feature's variance (9)."""
        if not self._is_plain or len(self.scales) >= tuning.SANDWICH_ONLY_FROM:
            return 1.0
        even = twin.twin_fit(self.pilot, twin.Noise(self._twin_noise.shape))
        directions = [self.pilot.models.between(FLAT, CURVE)]
        if self.study.strata is not None:
            scales = self.scales[:, None]
            directions.append(Nested([scales, indicators(self.study.strata) * scales]).between(0, 1))
        return max(
            sandwich_share(self.pilot, even, RICH, own, self.effective_features) for own in directions if own.size
        )

    @cached_property
    def _twin_sds(self) -> Floats:
        n, spread = len(self.scales), self.prior(self.pilot.models, CURVE).spread
        small, has_gaps = self._small, self.pilot.mask is not None
        is_lopsided = small is not None and (n >= tuning.FEW_UNITS or (has_gaps and not small.all()))
        count = twin.draws_in(twin.TAIL_CELLS, n) * (tuning.LOPSIDED_DRAWS if is_lopsided else 1)
        return twin.feature_sds(self.pilot, CURVE, self._twin_noise, spread, count)

    @cached_property
    def _age_groups(self) -> Subjects | None:
        """Those that a change could rest on, if there is a twin to calibrate its tests."""
        if not self._has_twin:
            return None
        if is_replicated(self.study) or len(self.scales) < tuning.TINY_STUDY:
            return age_groups(self.study.age)
        return group_apart(self.study.age)

    @cached_property
    def _small(self) -> Flags | None:
        return in_small_groups(self._units, self._age_groups)

    def test(self, models: Nested, null: int, tested: int, model: int) -> FeatureTest:
        # In a tiny study, a curve that a line's test took for noise would leave it no power.
        is_tiny = self._small is not None
        model = model if is_tiny else tested
        prior = self.prior(models, model)
        test = FeatureTest(
            models, null, tested, model, self._units, self.share, prior, small=self._small, is_skewed=self.is_skewed
        )
        if not self._twin_noise.is_gaussian and (directions := models.between(null, tested)).size:
            # Gaps make a small group smaller still.
            mask = twin.gaps_like(self.pilot, len(self._twin_sds)) if is_tiny else None
            fit, probabilities = twin.tail_fit(models, directions, self._twin_noise, self._twin_sds, mask)
            if prior.df:
                rss, df = (part[: len(part) // twin.PARTS] for part in (fit.rss(model), fit.df(model)))
                own = Prior.of(rss, df, 0 * rss, self.effective_features)
                prior = replace(own, n_features=prior.n_features)
            test.calibrate(fit, probabilities, prior)
        return test
