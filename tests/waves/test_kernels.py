"""Kernels against brute force and closed forms."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from agesift.stats._linear import WORTH_A_VISIT, Projector, orthonormal
from agesift.stats._splines import natural_spline, spline_knots
from agesift.stats._subjects import Subjects, numbered
from agesift.waves._crests import longest_chain
from agesift.waves._drivers import any_age_p, path_length
from agesift.waves._question import simes
from agesift.waves._tuning import MOST_VARIANCE_RATIO
from agesift.waves.kernels._blocks import Similarity, close_pairs, reassigned
from agesift.waves.kernels._covariance import Pattern
from agesift.waves.kernels._feature_tests import FeatureTest
from agesift.waves.kernels._gap_bias import GapBias
from agesift.waves.kernels._local_slopes import Kernel, adjusted
from agesift.waves.kernels._moderation import Prior
from agesift.waves.kernels._nested import Nested
from agesift.waves.kernels._pooled import Layout, _Hollow
from agesift.waves.kernels._skew import short_side_weights
from agesift.waves.kernels._straighten import Straightener
from agesift.waves.kernels._weights import redundancy


def designs(rng, n):
    x = np.sort(rng.uniform(-1, 1, n))
    null = np.linalg.qr(np.column_stack([np.ones(n), x]))[0]
    return x, null, orthonormal(np.column_stack([x**2, x**3]), against=null)


def residual(design, values):
    return values - design @ np.linalg.lstsq(design, values)[0]


@pytest.mark.parametrize("gaps", [0.0, 0.2])
@pytest.mark.parametrize("visits", [1, 3])
def test_sandwich_score_test(gaps, visits):
    rng = np.random.default_rng(1)
    x, null, added = designs(rng, 60)
    codes = rng.permutation(60) // visits
    mask = 1.0 * (rng.random((60, 12)) >= gaps)
    values = (rng.exponential(size=(60, 12)) * (1.2 + x[:, None]) + x[:, None] ** 2) * mask
    models = Nested([null[:, :1], null, added])
    test, fit = (
        FeatureTest(models, 1, 2, 2, Subjects(codes), 1.0, Prior()),
        models.fit(values, mask if gaps else None),
    )

    expected = []
    for y, seen in zip(values.T, mask.T > 0, strict=True):
        r, z, df = residual(null[seen], y[seen]), residual(null[seen], added[seen]), seen.sum() - 2
        full = np.hstack([null, added])[seen]
        left_out = residual(z, r) / (1 - np.diag(full @ np.linalg.pinv(full)))
        cap = np.sqrt(left_out**2 + MOST_VARIANCE_RATIO * np.sum(residual(z, r) ** 2) / (df - 2))
        sizes = np.minimum(np.abs(r), cap) if visits == 1 else r
        terms = z * (sizes / np.sqrt(1 - (null[seen] ** 2).sum(axis=1)))[:, None]
        by_subject = np.array([terms[codes[seen] == code].sum(axis=0) for code in np.unique(codes[seen])])
        statistic = (z.T @ r) @ np.linalg.solve(by_subject.T @ by_subject, z.T @ r)
        units = min(df, len(by_subject))
        f_test = stats.f.sf((r @ r / np.sum(residual(z, r) ** 2) - 1) * (df - 2) / 2, 2, df - 2)
        expected.append(max(f_test, stats.beta.sf(statistic / units, 1, units / 2 - 1)))
    assert_allclose(test.p_values(fit, np.zeros(12)), expected, rtol=1e-8)


def test_skewed_noise_that_lacks_its_tail_where_it_is_largest_is_no_curve():
    rng = np.random.default_rng(5)
    x, null, added = designs(rng, 300)
    models = Nested([null[:, :1], null, added])
    noise = (rng.lognormal(size=(300, 20_000)) - np.exp(0.5)) * (1 + 7 * x[:, None] ** 6)
    fit, units = models.fit(noise, None), Subjects(np.arange(300))
    plain, guarded = (
        np.mean(FeatureTest(models, 1, 2, 2, units, 1.0, Prior(), is_skewed=is_skewed).p_values(fit, noise[0]) <= 1e-3)
        for is_skewed in (False, True)
    )
    assert guarded < plain / 2


def test_the_short_side_keeps_the_sum_of_squares_and_leaves_symmetric_noise_alone():
    skewed = np.random.default_rng(6).exponential(size=(50, 6)) - 1
    residuals = np.hstack([skewed, -skewed])
    assert_allclose((short_side_weights(residuals) * residuals**2).sum(axis=0), (residuals**2).sum(axis=0))
    assert_allclose(short_side_weights(np.vstack([skewed, -skewed])), 1)


def test_the_bias_from_gaps_is_the_mean_of_the_pooled_form():
    rng = np.random.default_rng(7)
    x, null, added = designs(rng, 200)
    form, models = hollow(np.random.default_rng(7), 200, 1)[0], Nested([null, added[:, :1], added[:, 1:]])
    seen, sds = (x < 0.3) | (np.arange(200) % 3 == 0), np.where(x > 0.6, 3.0, 1.0)
    maker = residual(null * seen[:, None], np.diag(seen * 1.0))
    mask = np.outer(seen, np.ones(5000))
    fit = models.fit(rng.normal(size=mask.shape) * sds[:, None] * mask, mask)
    found = GapBias(models, 0, np.ones(2), form.diagonal).of(fit, fit.residuals(0)) / mask.shape[1]
    assert found == pytest.approx(np.diag(maker @ form.form @ maker) @ sds**2, rel=0.1)


def hollow(rng, n, visits):
    x, null, added = designs(rng, n)
    units = Subjects(rng.permutation(n) // visits)
    return _Hollow(null, added, Layout(Pattern(x, units, np.ones(n)), units, units.codes, is_dense=True)), units


@pytest.mark.parametrize("visits", [1, 3])
def test_the_pooled_form_has_mean_zero_for_any_noise_of_single_units(visits):
    rng = np.random.default_rng(2)
    form, units = hollow(rng, 45, visits)
    assert np.abs(form.form[units.codes[:, None] == units.codes]).max() < 1e-5 * np.abs(form.form).max()
    assert_allclose(form.form @ form.basis, 0, atol=1e-12)
    z = form.residualised(rng.normal(size=(45, 7)))
    assert form.statistic(form.dense_sums(z @ z.T)) == pytest.approx(np.trace(z.T @ form.form @ z))


def test_the_pooled_p_value_is_close_to_that_of_flipping_signs():
    rng = np.random.default_rng(3)
    form, _ = hollow(rng, 200, 1)
    for size in (0.0, 1.0, 1.3):
        z = form.residualised(rng.normal(size=(200, 20)) + size * form.tested[:, :1])
        pairs, signs = form.form * (z @ z.T), rng.choice([-1.0, 1.0], (20_000, 200))
        flipped = np.mean(np.vecdot(signs @ pairs, signs) >= pairs.sum())
        assert form.p_value(form.dense_sums(z @ z.T), 0.0, 0.0) == pytest.approx(flipped, rel=0.3, abs=0.002)


def test_simes_is_the_least_q_value():
    p = np.random.default_rng(0).random(50) ** 2
    assert simes([*p, np.nan]) == pytest.approx(stats.false_discovery_control(p).min())


@pytest.mark.parametrize("gaps", [0.0, 0.2])
def test_straightening_recovers_the_latent_values_from_any_monotone_scale(gaps):
    rng = np.random.default_rng(4)
    x = np.concatenate([rng.normal(-1, 0.3, 1500), rng.normal(1, 0.3, 500)])
    latent = np.outer(x, [0.0, 0.5, 2.0]) + rng.normal(size=(2000, 3))
    latent[rng.random(latent.shape) < gaps] = np.nan
    straighten = Straightener(np.column_stack([np.ones(2000), x]), np.ones(2000))
    first, second = (pd.DataFrame(straighten(values)) for values in (np.exp(latent), np.arctan(latent)))
    assert (first.corrwith(pd.DataFrame(latent)) > 0.998).all()
    assert_allclose(first.corrwith(second), 1)
    assert (first.isna().to_numpy() == np.isnan(latent)).all()


@pytest.mark.parametrize("as_gaps", [False, True])
def test_straightening_finds_the_slope_behind_a_limit(as_gaps):
    rng = np.random.default_rng(5)
    x = np.sort(rng.uniform(-2, 2, 3000))
    latent = x[:, None] + rng.normal(size=(3000, 20))
    values = np.where(latent < -0.5, np.nan if as_gaps else -0.5, latent)
    straight = Straightener(np.column_stack([np.ones(3000), x]), np.ones(3000), 0.0, 0.01 if as_gaps else None)(values)
    young, old = (np.polyfit(x[half], straight[half], 1)[0].mean() for half in (x < 0, x > 0))
    assert young == pytest.approx(old, rel=0.05)


def test_groups_are_recovered_from_their_shared_noise():
    rng = np.random.default_rng(6)
    x, null, _ = designs(rng, 120)
    truth = numbered(np.argsort(np.argsort(x + rng.normal(0, 0.4, 120))) // 20)
    values = rng.normal(size=(120, 1000)) + 0.4 * rng.normal(size=(6, 1000))[truth]
    found = Similarity(residual(null, values), null).blocks()
    assert found.clarity > 10 > 2.6 > Similarity(residual(null, rng.normal(size=(120, 1000))), null).blocks().clarity
    spoilt = np.where(rng.random(120) < 0.2, rng.integers(-1, 6, 120), truth)
    assert (reassigned(values, null, spoilt) == truth).all()
    assert (reassigned(values, null, found.labels) == truth).all()


def test_close_pairs_are_found_across_the_edges_of_their_blocks():
    rng = np.random.default_rng(7)
    _, null, _ = designs(rng, 1200)
    values, twins = rng.normal(size=(1200, 300)), np.array([[3, 4], [499, 502], [1100, 1199]])
    values[twins[:, 1]] += 1.5 * values[twins[:, 0]]
    labels = close_pairs(residual(null, values), null, np.full(1200, 1200))
    assert np.flatnonzero(np.bincount(labels)[labels] > 1).tolist() == twins.ravel().tolist()


@pytest.mark.parametrize("seed", range(5))
def test_local_slope_of_a_parabola_is_its_derivative_at_the_stated_position(seed):
    rng = np.random.default_rng(seed)
    x, scale = np.sort(rng.gamma(4, 10, 150)), rng.uniform(0.5, 2, 150)
    positions, operator = Kernel(x, np.linspace(15, 80, 20), 6.0).slopes(scale)
    assert_allclose(operator @ (scale * (3 + 2 * x - x**2)), 2 - 2 * positions)
    line, covariate = np.column_stack([scale, scale * x]), (scale * (x / 10 + rng.normal(size=150)))[:, None]
    free = adjusted(operator, line, covariate, (scale * x**2)[:, None])
    assert_allclose(free @ (scale * (3 + 2 * x - x**2) + 50 * covariate[:, 0]), 2 - 2 * positions)


@pytest.mark.parametrize("correlation", [0.0, 0.3, 0.8])
def test_redundancy_is_the_mean_squared_correlation(correlation):
    rng = np.random.default_rng(5)
    factor = rng.choice([-1.0, 1.0], (120, 1))
    values = np.sqrt(correlation) * factor + np.sqrt(1 - correlation) * rng.normal(size=(120, 200))
    model = Nested([np.ones((120, 1))])
    residuals = model.fit(values, None).standardised(0)
    expected = (1 + 199 * correlation**2) / 200
    assert redundancy(residuals @ residuals.T, model.basis, 200) == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize("visits", [1, 3])
def test_the_noise_covariance_is_recovered_from_residuals(visits):
    rng = np.random.default_rng(6)
    x, null, _ = designs(rng, 60)
    units = Subjects(rng.permutation(60) // visits)
    truth = np.diag(rng.lognormal(size=60)) + 0.7 * (units.codes[:, None] == units.codes)
    pattern = Pattern(x, units, np.ones(60))
    omega = pattern.unmixed(pattern.read(residual(null, np.linalg.cholesky(truth))), null)
    assert_allclose(pattern.times(omega, np.eye(60)), truth, atol=1e-4)


@pytest.mark.parametrize("seed", range(30))
def test_longest_chain(seed):
    heights = np.random.default_rng(seed).normal(size=9)
    above = np.maximum(heights[:, None] - heights - 0.8, 0.0)

    def alternates(chain):
        return all(above[chain[k], chain[k + side]] > 0 for k in range(1, len(chain), 2) for side in (-1, 1))

    longest = max(size for size in (1, 3, 5, 7, 9) if any(map(alternates, combinations(range(9), size))))
    chain = longest_chain(above)
    assert len(chain) == longest
    assert alternates(chain)
    assert (np.diff(chain) > 0).all()


def test_search_over_ages_is_bounded_tightly():
    rng = np.random.default_rng(7)
    x = np.sort(rng.uniform(0, 10, 60))
    operator = Kernel(x, np.linspace(0, 10, 41), 1.0).slopes(np.ones(60))[1]
    z = (operator / np.linalg.norm(operator, axis=1, keepdims=True)) @ rng.normal(size=(60, 100_000))
    p = any_age_p(2 * stats.norm.sf(np.abs(z).max(axis=0)), path_length(operator))
    assert 0.008 < np.mean(p <= 0.01) < 0.011


def test_tall_fits_with_gaps_agree_with_least_squares_on_each_feature():
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.normal(size=(WORTH_A_VISIT // 100, 10)))[0]
    mask = (rng.random((len(basis), 40)) < np.tile([1.0, 0.95, 0.5, 0.01], 10)).astype(float)
    values = rng.normal(size=mask.shape) * mask
    fit = Projector(basis).fit(values, mask)
    for k, seen in enumerate(mask.T > 0):
        np.testing.assert_allclose(fit.coefficients[:, k], np.linalg.lstsq(basis[seen], values[seen, k])[0], rtol=1e-9)


def test_a_feature_with_fewer_values_than_columns_has_no_negative_df():
    rng = np.random.default_rng(0)
    design = np.vander(np.linspace(-1, 1, 150), 12)
    mask = 1.0 * (rng.random((150, 3000)).argsort(axis=0) < 10)
    assert Nested([design]).fit(rng.normal(size=mask.shape) * mask, mask).df(0).min() == 0


def test_freedom_on_each_features_own_samples():
    rng = np.random.default_rng(0)
    design = np.column_stack([np.ones(20), np.arange(20) < 3, rng.normal(size=(20, 2))])
    mask = 1.0 * (rng.random((20, 200)) < 0.5)
    found = Nested([design[:, :3], design[:, 3:]]).fit(rng.normal(size=mask.shape) * mask, mask).freedom(0)
    owns = (design[:, :3] * seen[:, None] for seen in mask.T)
    expected = np.transpose([1 - np.diag(own @ np.linalg.pinv(own)) for own in owns]) * mask
    assert_allclose(found, expected, atol=1e-7)


@pytest.mark.parametrize("seed", range(4))
def test_a_wide_null_is_fitted_exactly_to_features_that_one_site_lacks(seed):
    rng = np.random.default_rng(seed)
    age, in_site = np.sort(rng.uniform(20, 80, 90)), rng.random(90) < 0.5
    null = np.column_stack([in_site, *(natural_spline(age, spline_knots(age, df)) for df in (15, 3))])
    models = Nested([np.ones((90, 1)), null, rng.normal(size=(90, 2))])
    mask = 1.0 * ((rng.random((90, 100)) > 0.1) & in_site[:, None])
    values, exact = rng.normal(size=mask.shape) * mask, []
    for own, seen in zip(values.T, mask.T, strict=True):
        design = models.basis * seen[:, None]
        # A direction that the gaps all but empty may count or not.
        exact.append([np.sum((own - design @ np.linalg.lstsq(design, own, cut)[0]) ** 2) for cut in (1e-9, 1e-3)])
    found, (least, most) = models.fit(values, mask).rss(2), np.transpose(exact)
    assert ((0.99 * least <= found) & (found <= 1.01 * most)).all()
