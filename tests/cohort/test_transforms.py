import numpy as np
import pandas as pd
import pytest
from scipy import stats

from agesift import Cohort, InputError, find_waves, fit_clock, load_clock, read


def counts(seed, n=60, p=1500, slope=0.0):
    """Negative binomial reads, in libraries that grow fourfold with age."""
    rng = np.random.default_rng(seed)
    age = np.sort(rng.uniform(20, 80, n))
    means = np.outer(age / 50, rng.lognormal(3, 2, p)) * np.exp(np.outer(age - 50, rng.normal(0, slope, p)))
    reads = pd.DataFrame(rng.poisson(means * rng.gamma(10, 0.1, (n, p)))).add_prefix("gene ")
    return pd.concat([pd.DataFrame({"age": age}), reads], axis=1)


def test_raw_counts_are_refused_and_logcpm_takes_depth_out(tmp_path):
    with pytest.raises(InputError, match=r"raw sequencing counts.*transform='logcpm'"):
        read(counts(0))
    assert find_waves(read(counts(0), transform="log1p")).p_age < 0.001
    results = [find_waves(read(counts(seed), transform="logcpm"), seed=seed) for seed in range(12)]
    assert sum(result.p_age <= 0.05 for result in results) <= 3
    assert "log library size" in read(counts(0), transform="logcpm", min_reads=2).annotations
    assert "counts per million" in results[0].save(tmp_path / "out").read_text("utf-8")
    assert read(counts(0).clip(upper=pd.Series(2, counts(0).columns[1:]), axis=1)).n_features


def test_transforms_follow_their_formulas():
    table = counts(1, p=200)
    reads, cohort = table.iloc[:, 1:], read(table, transform="logcpm")
    depths = reads.sum(axis=1)
    kept = reads.ge(10 * depths / depths.median(), axis=0).mean() >= 0.1
    assert set(cohort.left_out[-1].names) == set(reads.columns[~kept])
    depths = reads.loc[:, kept].sum(axis=1) * cohort.composition_factors.to_numpy()
    np.testing.assert_allclose(
        cohort.chunk(slice(None)), np.log2((reads.loc[:, kept] + 0.5).div(depths + 1, axis=0) * 1e6)
    )
    values = np.array([4, np.nan, 1, 4, 16.0])
    expected = {
        "log": np.log2(values),
        "log1p": np.log2(values + 1),
        "rank-normal": stats.norm.ppf((np.array([2.5, np.nan, 1, 2.5, 4]) - 0.375) / 4.25),
    }
    for name, scaled in expected.items():
        np.testing.assert_allclose(
            Cohort(np.column_stack([values, np.ones(5)]), range(5), transform=name).chunk([0])[:, 0], scaled
        )


@pytest.mark.parametrize(
    ("name", "value", "cause"), [("log", 0, "log1p"), ("log1p", -1, "already"), ("logcpm", np.nan, "gaps")]
)
def test_a_value_without_a_logarithm_is_named(name, value, cause):
    with pytest.raises(InputError, match=f"of 'feature_1' in sample 1.*{cause}"):
        Cohort([3, value, 5], [1, 2, 3], transform=name)


@pytest.mark.parametrize("name", ["log1p", "logcpm"])
def test_a_saved_clock_applies_its_own_transform(name, tmp_path):
    table = counts(2, p=100, slope=0.01)
    cohort = read(table, transform=name)
    clock = load_clock(fit_clock(cohort, "ridge").save(tmp_path / "clock.json"))
    alone = clock.predict(clock.read(table[7:8]))["biological_age"][0]
    assert alone == pytest.approx(clock.predict(cohort)["biological_age"][7])
    assert alone == pytest.approx(table["age"][7], abs=8)
