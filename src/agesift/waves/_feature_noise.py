"""What a pilot shows of single features' noise, and the test of each feature that suits it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agesift.stats._arrays import Floats, column_squares
from agesift.stats._subjects import Subjects
from agesift.waves import _tuning as tuning
from agesift.waves._designs import CURVE, FLAT, RICH, is_replicated
from agesift.waves._study import Study, indicators
from agesift.waves.kernels import _tail as tail
from agesift.waves.kernels import _twin as twin
from agesift.waves.kernels._feature_tests import FeatureTest, in_small_groups, sandwich_share
from agesift.waves.kernels._moderation import Prior
from agesift.waves.kernels._nested import Nested, NestedFit
from agesift.waves.kernels._uneven import age_bands, age_groups, group_apart, is_thinned, stand_ins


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
        is_lopsided = self.is_tiny and n >= tuning.FEW_UNITS
        count = tail.tail_draws(n) * (tuning.LOPSIDED_DRAWS if is_lopsided else 1)
        return twin.feature_sds(self.pilot, CURVE, self._twin_noise, spread, count)

    @cached_property
    def _age_groups(self) -> Subjects | None:
        """Those that a change could rest on, if there is a twin to calibrate its tests.

        They are split by any groups that are compared, since a difference rests on one group's samples of an age.
        """
        if not self._has_twin:
            return None
        study = self.study
        is_grouped = is_replicated(study) or len(self.scales) < tuning.TINY_STUDY
        groups = age_groups(study.age) if is_grouped else group_apart(study.age)
        if groups is None or study.strata is None:
            return groups
        return Subjects(np.unique([groups.codes, study.strata], axis=1, return_inverse=True)[1])

    @cached_property
    def is_tiny(self) -> bool:
        return in_small_groups(self._units, self._age_groups) is not None

    @cached_property
    def _twin_gaps(self) -> tail.Gaps | None:
        """They matter to a test only where a group has few values."""
        thinned = is_thinned(self.pilot, self._age_groups)
        if self.pilot.mask is None or not (self.is_tiny or thinned.any()):
            return None
        features = stand_ins(self.pilot)
        return tail.Gaps(self.pilot.mask, features, thinned[features])

    def _calibrate(self, test: FeatureTest, models: Nested, directions: Floats, model: int, prior: Prior) -> None:
        fit, probabilities = tail.tail_fit(models, directions, self._twin_noise, self._twin_sds, self._twin_gaps)
        if prior.df:
            # A prior of the twin's own would be weaker than the real one, and hide what that does to a noisy feature.
            plain = slice(len(probabilities) // tail.PARTS)
            prior = prior.at_level_of(fit.rss(model)[plain], fit.df(model)[plain])
        test.calibrate(fit, probabilities, prior)

    def test(self, models: Nested, null: int, tested: int, model: int) -> FeatureTest:
        # In a tiny study, a curve that a line's test took for noise would leave it no power.
        model = model if self.is_tiny else tested
        prior, groups = self.prior(models, model), self._age_groups
        test = FeatureTest(
            models, null, tested, model, self._units, self.share, prior, groups=groups, is_skewed=self.is_skewed
        )
        if not self._twin_noise.is_gaussian and (directions := models.between(null, tested)).size:
            self._calibrate(test, models, directions, model, prior)
        return test
