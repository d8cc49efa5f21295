import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from agesift import Cohort, InputError, replicate
from agesift.cli import main
from agesift.parallel import _chunks as chunks
from agesift.replication._agreement import Pattern, share_beyond_luck
from agesift.simulate._scenarios import wave

NAMES = [f"g{k}" for k in range(100)]
SIZES = np.random.default_rng(0).choice([-2.0, 2.0], 100) * (np.arange(100) < 40)


def step(age):
    return wave(age, 50)


def table(seed, n, curve=step, sizes=SIZES, ages=(20, 80)):
    rng = np.random.default_rng(seed)
    age = rng.uniform(*ages, n)
    return pd.DataFrame(np.outer(curve(age), sizes) + rng.normal(size=(n, 100)), columns=NAMES).assign(age=age)


def cohort(frame, **options):
    return Cohort(frame.drop(columns="age"), frame["age"], **options)


FIRST = table(1, 200)


def test_a_wave_replicates_in_a_small_cohort_with_other_names_units_and_ages(saved, tmp_path):
    second = table(2, 60, ages=(25, 95)).drop(columns="g99")
    second = (second.drop(columns="age") * 1000).iloc[:, ::-1].rename(columns=str.upper).assign(age=second["age"])
    out = tmp_path / "out"
    assert (
        main(["replicate", str(saved(FIRST, "a.csv")), str(saved(second, "b.csv")), "--out", str(out), "--quiet"]) == 0
    )
    summary, features = json.loads((out / "summary.json").read_text("utf-8")), pd.read_csv(out / "features.csv")
    assert summary["verdict"] == "waves"
    assert max(summary["p_slopes"], summary["p_curvature"]) < 0.01
    assert summary["size_slopes"] == pytest.approx(1, abs=0.2)
    assert summary["n_samples"] == (second["age"] <= FIRST["age"].max()).sum()
    assert {"kind": "feature", "reason": "not in the other cohort", "names": ["g99"]} in summary["discovery"][
        "left_out"
    ]
    assert features["replication_feature"].tolist() == [name.upper() for name in NAMES[:99]]
    replicated = features["q_replicated"] <= 0.05
    assert replicated[:40].sum() >= 36 and replicated[40:].sum() <= 1


@pytest.mark.parametrize(
    ("second", "verdict"),
    [
        (table(3, 120, lambda age: age / 40), "linear"),
        (table(3, 120, lambda age: np.minimum(age - 55, 0) / 10), "nonlinear"),
        (table(3, 120, sizes=-SIZES), "no-change"),
    ],
)
def test_only_what_the_second_cohort_shows_replicates(second, verdict):
    result = replicate(cohort(FIRST), cohort(second))
    assert result.verdict == verdict
    assert not result.crests["replicated"].any()
    assert (result.crests["power"] > 0.8).all()
    assert ("the reverse" if verdict == "no-change" else "though the second cohort had") in result.sentence


def test_a_cohort_too_small_to_tell_is_said_to_be():
    weak = SIZES / 12
    result = replicate(cohort(table(4, 590, sizes=weak)), cohort(table(5, 7, sizes=0 * weak, ages=(30, 70))))
    assert result.slopes.power < 0.8
    assert "had only" in result.sentence


@pytest.mark.slow
def test_unrelated_patterns_do_not_agree_however_strong():
    rng, p = np.random.default_rng(6), []
    for seed in range(25):
        pair = [cohort(table(2 * seed + k, 24, lambda age: age / 10, rng.normal(size=100))) for k in range(2)]
        p.append(replicate(*pair, rivals="none").p_slopes)
    assert stats.kstest(p, "uniform").pvalue > 0.001


def test_one_features_test_is_the_one_sided_test_of_its_slope():
    pair = [table(seed, 40, lambda age: age / 60)[["g0", "age"]] for seed in (7, 8)]
    pair[1]["age"] = np.where(pair[1]["age"] > 50, 70.0, 30.0)
    pair[0]["age"] = np.where(pair[0]["age"] > 50, 70.0, 30.0)
    old, young = (pair[1]["g0"][pair[1]["age"] == age] * np.sign(SIZES[0]) for age in (70, 30))
    t = min(stats.ttest_ind(old, young, equal_var=equal).statistic for equal in (True, False))
    result = replicate(*map(cohort, pair))
    assert (result.p_slopes, result.features["p_replicated"][0]) == pytest.approx([stats.t.sf(t, 38)] * 2, rel=1e-6)


def test_features_match_by_annotation_but_never_ambiguously():
    second = table(9, 60).rename(columns=lambda name: name.replace("g", "probe") if name in NAMES else name)
    symbols = pd.DataFrame({"symbol": ["g1", *NAMES[1:]]}, index=second.columns[:100])
    matched = replicate(cohort(FIRST), cohort(second, feature_annotations=symbols), rivals="none").features
    assert matched["feature"].tolist() == NAMES[2:]
    assert matched["replication_feature"].tolist() == list(second.columns[2:100])


def test_the_result_depends_on_no_order_job_count_or_chunk_size(monkeypatch):
    second = table(10, 50).mask(np.random.default_rng(0).random((50, 101)) < [0.05] * 100 + [0])
    first = replicate(cohort(FIRST), cohort(second), jobs=1)
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 1)
    again = replicate(cohort(FIRST.iloc[::-1]), cohort(second.iloc[::-1, ::-1]), jobs=2)
    pd.testing.assert_frame_equal(first.features, again.features, rtol=1e-5)
    pd.testing.assert_frame_equal(first.crests, again.crests, rtol=1e-5)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (table(11, 30).add_prefix("x").rename(columns={"xage": "age"}), "share no feature"),
        (table(11, 30, ages=(240, 960)), "share too few ages"),
        (pd.concat([table(11, 30), FIRST[:3]], ignore_index=True), "3 samples of the first"),
        ((10 * FIRST).round(1).assign(age=FIRST["age"]), "200 samples of the first"),
    ],
)
def test_cohorts_that_cannot_be_compared_are_refused(second, message):
    with pytest.raises(InputError, match=message):
        replicate(cohort(FIRST), cohort(second))


def test_a_crest_at_another_age_does_not_replicate():
    result = replicate(cohort(FIRST), cohort(table(12, 150, lambda age: wave(age, 57))))
    assert result.verdict == "nonlinear"
    assert result.crests["replication_age"][0] == pytest.approx(57, abs=2)
    assert "crest in the second cohort too, but at about 5" in result.sentence


def test_mice_of_nearly_the_same_ages_replicate_at_full_size():
    rng, sizes = np.random.default_rng(13), np.random.default_rng(14).normal(0, 2, 2000)
    ages = np.repeat([3.0, 24.0], 4), np.repeat([4.0, 22.0], 4)
    result = replicate(*(Cohort(np.outer(age / 21, sizes) + rng.normal(size=(8, 2000)), age) for age in ages))
    assert (result.verdict, result.n_samples, result.discovery_record.n_samples) == ("change", 8, 8)
    assert result.slopes.size == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize(("count", "df"), [(1, 8.0), (4, 25.0), (4, 1000.0)])
def test_noise_in_estimated_sds_promises_no_agreement(count, df):
    rng, n = np.random.default_rng(0), 400_000
    seen = rng.normal(size=(n, count)) / np.sqrt(rng.chisquare(df, (n, 1)) / df)
    floor = count * df / (df - 2)
    assert Pattern.of(seen, np.full(n, floor), df).expected.mean() / floor == pytest.approx(0, abs=0.006)


def test_the_luck_of_a_claim_is_the_mean_of_a_truncated_normal():
    z = stats.norm.isf(0.02)
    luck = stats.truncnorm.mean(stats.norm.isf(0.05) - z, np.inf)
    assert share_beyond_luck(0.02) == pytest.approx(1 - luck / z)
    assert share_beyond_luck(0.3) == share_beyond_luck(0.0) == 1


@pytest.mark.parametrize(("n_changing", "decisive"), [(2, ["g0", "g1"]), (40, [])])
def test_a_verdict_that_rests_on_two_features_names_them(n_changing, decisive, tmp_path):
    sizes = 8.0 * (np.arange(100) < n_changing)
    result = replicate(cohort(table(1, 200, sizes=sizes)), cohort(table(2, 100, sizes=sizes).drop(columns="g50")))
    assert result.verdict == "waves"
    assert sorted(result.decisive_features) == decisive
    assert ("rests on 2 features" in result.save(tmp_path).read_text("utf-8")) == bool(decisive)
