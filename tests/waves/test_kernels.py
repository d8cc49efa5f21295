"""Kernels against brute force and closed forms."""

from itertools import combinations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from agesift.stats._linear import TALL, Projector, orthonormal
from agesift.stats._subjects import Subjects
from agesift.waves._crests import longest_chain
from agesift.waves._drivers import any_age_p
from agesift.waves.kernels import _noise as noise
from agesift.waves.kernels import _sign_flips as sign_flips
from agesift.waves.kernels._blocks import deal
from agesift.waves.kernels._local_slopes import LocalSlopes
from agesift.waves.kernels._robustness import Robustness
from agesift.waves.kernels._score_test import ScoreTest
from agesift.waves.kernels._visit_noise import within_subject_covariance


def designs(rng, n):
    x = np.sort(rng.uniform(-1, 1, n))
    null = orthonormal(np.column_stack([np.ones(n), x]))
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
    test = ScoreTest(Projector(null), added, Subjects(codes), Robustness(1.0, 1.0))

    expected = []
    for y, seen in zip(values.T, mask.T > 0, strict=True):
        r, z, df = residual(null[seen], y[seen]), residual(null[seen], added[seen]), seen.sum() - 2
        terms = z * (r / np.sqrt(1 - (null[seen] ** 2).sum(axis=1)))[:, None]
        by_subject = np.array([terms[codes[seen] == code].sum(axis=0) for code in np.unique(codes[seen])])
        statistic = (z.T @ r) @ np.linalg.solve(by_subject.T @ by_subject, z.T @ r)
        units = min(df, len(by_subject))
        f_test = stats.f.sf((r @ r / np.sum(residual(z, r) ** 2) - 1) * (df - 2) / 2, 2, df - 2)
        expected.append(max(f_test, stats.beta.sf(statistic / units, 1, units / 2 - 1)))
    assert_allclose(test.test(values, mask if gaps else None)[1], expected, rtol=1e-8)


def brute_force_products(null, added, blocks, values, mask):
    """Products of two blocks' scores over the variance in the other folds, one feature at a time."""
    numbers = range(blocks.max() + 1)
    tested = np.zeros_like(added)
    for block in numbers:
        tested[blocks == block] = residual(null[blocks == block], added[blocks == block])
    tested = np.linalg.qr(tested)[0]
    products = np.zeros((len(numbers), len(numbers)))
    for y, seen in zip(values.T, mask.T > 0, strict=True):
        rows = [seen & (blocks == block) for block in numbers]
        residuals = [residual(null[own], y[own]) for own in rows]
        for g, h in combinations(numbers, 2):
            others = [k for k in numbers if k % 4 not in (g % 4, h % 4)]
            variance = sum(residuals[k] @ residuals[k] for k in others) / sum(len(residuals[k]) - 2 for k in others)
            products[g, h] += (residuals[g] @ tested[rows[g]]) @ (residuals[h] @ tested[rows[h]]) / variance
    return products


@pytest.mark.parametrize("gaps", [0.0, 0.1])
def test_flip_statistics(gaps):
    rng = np.random.default_rng(2)
    x, null, added = designs(rng, 75)
    mask = 1.0 * (rng.random((75, 5)) >= gaps)
    values, strata = rng.normal(size=(75, 5)) * mask, np.zeros(75, int)
    arguments = values, mask if gaps else None, np.ones(5)

    blocks = deal(x, strata, 9, rng)
    products = sign_flips.BlockFlips(null, added, blocks, 9, Subjects(np.arange(75))).products(*arguments)
    assert_allclose(np.triu(products + products.T), brute_force_products(null, added, blocks, values, mask), atol=1e-12)

    deals = [deal(x, strata, 4, rng) for _ in range(3)]
    expected = sum(brute_force_products(null, added, blocks, values, mask).sum() for blocks in deals)
    assert_allclose(sign_flips.SampleFlips(null, added, deals).products(*arguments).sum(), expected)


def test_flip_p_value_matches_enumeration():
    rng = np.random.default_rng(3)
    x, null, added = designs(rng, 64)
    test = sign_flips.BlockFlips(null, added, deal(x, np.zeros(64, int), 8, rng), 8, Subjects(np.arange(64)))
    products = test.products(rng.normal(size=(64, 20)) + x[:, None] ** 2 / 2, None, np.ones(20))
    exact = np.mean([np.array(f) @ products @ f >= products.sum() - 1e-9 for f in product([-1, 1], repeat=8)])
    assert test.p_value(products, 1.0, 0.0, 200_000, rng) == pytest.approx(exact, abs=0.004)


@pytest.mark.parametrize("seed", range(5))
def test_blocks_are_even_and_span_the_range(seed):
    rng = np.random.default_rng(seed)
    x, strata = rng.random(200), rng.integers(0, 2, 200)
    blocks = deal(x, strata, 8, rng)
    assert np.ptp(np.bincount(blocks)) <= 1
    assert all(np.ptp(x[blocks == block]) > 0.8 for block in range(8))


@pytest.mark.parametrize("seed", range(5))
def test_local_slope_of_a_parabola_is_its_derivative_at_the_stated_position(seed):
    rng = np.random.default_rng(seed)
    x, scale = np.sort(rng.gamma(4, 10, 150)), rng.uniform(0.5, 2, 150)
    local = LocalSlopes(x, scale[:, None], scale, np.linspace(15, 80, 20), 6.0)
    slopes = local.slopes((scale * (3 + 2 * x - x**2))[:, None], None)
    assert_allclose(slopes[:, 0], 2 - 2 * local.positions)


def test_gap_inflation_is_the_variance_ratio():
    rng = np.random.default_rng(4)
    x, seen = np.sort(rng.uniform(0, 10, 80)), rng.random(80) > 0.3
    local = LocalSlopes(x, np.ones((80, 1)), np.ones(80), np.array([3.0, 7.0]), 1.0)
    gaps = local.with_gaps(np.tile(1.0 * seen[:, None], 80))
    weights = local.slopes(np.diag(1.0 * seen), gaps)
    assert_allclose(gaps.inflation[:, 0], (weights**2).sum(axis=1) / (local.operator**2).sum(axis=1))


@pytest.mark.parametrize("correlation", [0.0, 0.3, 0.8])
def test_redundancy_is_the_mean_squared_correlation(correlation):
    rng = np.random.default_rng(5)
    factor = rng.choice([-1.0, 1.0], (120, 1))
    values = np.sqrt(correlation) * factor + np.sqrt(1 - correlation) * rng.normal(size=(120, 200))
    model = Projector(np.full((120, 1), 120**-0.5))
    residuals = noise.standardised(model.fit(values))
    expected = (1 + 199 * correlation**2) / 200
    assert noise.redundancy(residuals @ residuals.T, model.basis, 200) == pytest.approx(expected, rel=0.15)


def test_unmixing_recovers_unequal_variances():
    rng = np.random.default_rng(6)
    _, null, added = designs(rng, 30)
    model, truth = Projector(np.hstack([null, added])), rng.lognormal(size=30)
    squares = (np.eye(30) - model.basis @ model.basis.T) ** 2 @ truth
    assert_allclose(noise.Unmixing(model).unbiased(squares / (1 - model.leverage)), truth, atol=1e-3)


def test_visit_covariance_is_recovered_from_residuals():
    rng = np.random.default_rng(6)
    _, null, _ = designs(rng, 60)
    subjects, model = Subjects(rng.permutation(60) // 3), Projector(null)
    truth = 0.3 * np.eye(60) + 0.7 * (subjects.codes[:, None] == subjects.codes)
    maker = np.eye(60) - null @ null.T
    seen = maker @ truth @ maker
    products = np.concatenate([seen[first, second] for first, second in subjects.pairs])
    found = within_subject_covariance(products, np.ones(60), np.diag(seen) / (1 - model.leverage), model, subjects)
    assert_allclose(np.diag(found.variances) + found.times(np.eye(60)), truth, atol=0.002)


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
    operator = LocalSlopes(x, np.ones((60, 1)), np.ones(60), np.linspace(0, 10, 41), 1.0).operator
    z = (operator / np.linalg.norm(operator, axis=1, keepdims=True)) @ rng.normal(size=(60, 100_000))
    p = any_age_p(2 * stats.norm.sf(np.abs(z).max(axis=0)), operator)
    assert 0.008 < np.mean(p <= 0.01) < 0.011


def test_tall_fits_with_gaps_agree_with_least_squares_on_each_feature():
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.normal(size=(TALL, 4)))[0]
    mask = (rng.random((TALL, 4)) < [1.0, 0.95, 0.5, 0.01]).astype(float)
    values = rng.normal(size=mask.shape) * mask
    fit = Projector(basis).fit(values, mask)
    for k, seen in enumerate(mask.T > 0):
        np.testing.assert_allclose(fit.coefficients[:, k], np.linalg.lstsq(basis[seen], values[seen, k])[0], rtol=1e-9)
