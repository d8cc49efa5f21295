"""The simulated features that calibrate a small study's tests."""

from dataclasses import replace

import numpy as np
import pytest
from calibrate_small import A_FEW_NOISY, Experiment
from cells import cell
from scipy import stats

from agesift.simulate._scenarios import NOISE
from agesift.stats._subjects import Subjects
from agesift.waves._designs import CURVE, FLAT
from agesift.waves._model import Model
from agesift.waves._study import Study
from agesift.waves.kernels import _twin as twin
from agesift.waves.kernels._moderation import Prior
from agesift.waves.kernels._nested import Nested
from agesift.waves.kernels._tail import Gaps, tail_draws, tail_fit
from agesift.waves.kernels._uneven import DRAWS, GroupVariances, stand_ins


@pytest.mark.parametrize("rank", [1, 4])
@pytest.mark.parametrize("tail", [0.1, 1e-3, 1e-6])
def test_weighted_draws_give_the_far_tail_of_chi_square(rank, tail):
    models = Nested([np.ones((12, 1)), np.random.default_rng(0).normal(size=(12, rank))])
    fit, probabilities = tail_fit(models, models.between(0, 1), twin.Noise(), np.ones(tail_draws(12)), None)
    beyond = np.square(fit.scores[1:]).sum(axis=0) > stats.chi2.isf(tail, rank)
    assert probabilities[beyond].sum() == pytest.approx(tail, rel=0.15)


@pytest.mark.parametrize("tail", [1e-3, 1e-6])
def test_weighted_draws_give_the_far_tail_of_rare_noisy_features_with_gaps(tail):
    is_young, is_noisy = np.arange(12)[:, None] < 6, np.arange(DRAWS) % 100 == 0
    models, thinned = Nested([np.ones((12, 1)), 1.0 * is_young]), np.arange(DRAWS) % 20 == 0
    noise = twin.Noise(0.0, twin.Patterns(Subjects(np.arange(12)), np.where(is_young & is_noisy, 3.0, 1.0)))
    gaps = Gaps(np.column_stack([np.ones(12), np.arange(12) >= 4]), thinned.astype(np.intp), thinned)
    fit, probabilities = tail_fit(models, models.between(0, 1), noise, np.ones(8 * tail_draws(12)), gaps)
    # The score of two noisy values against six others has the variance (9/2 + 1/6) / (1/2 + 1/6).
    limit = 7 * stats.chi2.isf(100 * tail, 1)
    expected = tail + 0.99 * stats.chi2.sf(limit, 1)
    assert probabilities[fit.scores[1] ** 2 > limit].sum() == pytest.approx(expected, rel=0.2)


@pytest.mark.parametrize("shape", twin.SHAPES[1:])
def test_skewed_noise_has_no_mean(shape):
    values = twin.skewed(stats.norm.ppf((np.arange(100_000) + 0.5) / 100_000), shape)
    assert abs(values.mean()) < 1e-3 * values.std()


@pytest.mark.parametrize("share", [0.0, 0.1, 0.3])
def test_the_share_of_features_that_are_noisy_in_one_group_is_recovered(share):
    rng, groups = np.random.default_rng(0), Subjects(np.repeat([0, 1], [4, 8]))
    values = rng.normal(size=(12, 3000))
    values[:4, : int(3000 * share)] *= 4
    fit, means = Nested([np.eye(2)[groups.codes]]).fit(values, None), np.zeros(3000)
    sds = GroupVariances.of(fit, 0, groups, Prior.of(fit.rss(0), fit.df(0), means, 3000), means).sds()
    assert np.mean(sds[0] > 2 * sds[-1]) == pytest.approx(share, abs=0.03)


def test_the_draws_with_gaps_are_the_noisy_ones_if_the_real_features_are():
    rng, groups = np.random.default_rng(0), Subjects(np.repeat([0, 1], 6))
    values, mask, means = rng.normal(size=(12, 3000)), np.ones((12, 3000)), np.zeros(3000)
    values[:6, :150] *= 4
    mask[:2, :150] = 0
    fit = Nested([np.eye(2)[groups.codes]]).fit(values * mask, mask)
    sds = GroupVariances.of(fit, 0, groups, Prior.of(fit.rss(0), fit.df(0), means, 3000), means).sds()
    is_noisy, has_gaps = sds[0] > 2 * sds[-1], stand_ins(fit) < 150
    assert is_noisy[has_gaps].mean() > 0.7
    assert is_noisy[~has_gaps].mean() < 0.02


def test_the_tail_holds_for_a_few_noisy_features_with_gaps():
    experiment, false = Experiment((5, 5), kind=A_FEW_NOISY, gaps=0.3), 0
    fresh = Study.of(replace(experiment, n_features=100_000).draw(np.random.default_rng(0))[0])
    for seed in range(1, 7):
        model = Model(Study.of(experiment.draw(np.random.default_rng(seed))[0]))
        loaded = fresh.load(slice(None))
        fit = model.models.fit(loaded.shifted * model.scales[:, None], loaded.mask)
        test = model.feature_noise.test(model.models, FLAT, CURVE, CURVE)
        false += np.count_nonzero(test.p_values(fit, 0 * fit.total) < 2e-5)
    assert false <= stats.poisson.ppf(0.999, 12)


@pytest.mark.slow
def test_the_tail_holds_for_skewed_features_that_lack_their_long_tail():
    noise, false = NOISE["lognormal"](np.random.default_rng(0), (100, 100_000)), 0
    for seed in range(6):
        model = Model(Study.of(cell(100, 500, variance="middle", noise="lognormal").draw(seed).cohort))
        test, fit = model.feature_noise.test(model.models, FLAT, CURVE, CURVE), model.models.fit(noise, None)
        false += np.count_nonzero(test.p_values(fit, 0 * fit.total) < 1e-5)
    assert false <= stats.poisson.ppf(0.999, 6)
