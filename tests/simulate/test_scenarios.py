import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from agesift import InputError, read
from agesift.cli import main
from agesift.simulate import ClockExample, simulate
from agesift.simulate import _ages as ages
from agesift.simulate._named import NAMED


@pytest.mark.parametrize("name", NAMED)
def test_every_scenario_is_saved_with_its_truth_and_reads_back(name, tmp_path):
    simulation = simulate(name, seed=3, n_samples=40)
    truth = json.loads(simulation.save(tmp_path / "cohort.csv").read_bytes())
    cohort = read(tmp_path / "cohort.csv", subject="subject" if simulation.cohort.subjects.repeated else None)
    assert list(cohort.features) == [entry["feature"] for entry in truth["features"]]
    np.testing.assert_allclose(cohort.chunk(slice(None)), simulation.cohort.chunk(slice(None)), rtol=1e-6)


def test_the_saved_truth_is_what_the_data_follow(tmp_path):
    out = tmp_path / "cohort.csv"
    options = ["--samples", "4000", "--features", "10", "--ages", "uniform:30:70", "--effect", "3", "--out", str(out)]
    assert main(["simulate", "hinge", *options]) == 0
    table, truth = pd.read_csv(out), json.loads((tmp_path / "cohort.truth.json").read_bytes())
    design = np.column_stack([np.ones(4000), table["age"], np.maximum(table["age"] - 50, 0) / 30])
    _, slopes, bends = np.linalg.lstsq(design, table.filter(like="feature"))[0]
    assert truth["verdict"] == "nonlinear"
    np.testing.assert_allclose(slopes, [entry["slope"] for entry in truth["features"]], atol=0.015)
    np.testing.assert_allclose(bends, [entry["shapes"][0] for entry in truth["features"]], atol=0.7)
    assert main(["simulate", "none", "--ages", str(out), "--features", "1", "--out", str(tmp_path / "same.csv")]) == 0
    assert pd.read_csv(tmp_path / "same.csv")["age"].tolist() == sorted(table["age"])


def test_a_real_cohort_is_not_overwritten_by_a_simulated_one(table, saved):
    path = saved(table)
    with pytest.raises(InputError, match="did not write it"):
        simulate("none").save(path)
    assert pd.read_csv(path).shape == table.shape


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("none", {"ages": "normal:50"}, "`ages` must be"),
        ("none", {"ages": [5, 5]}, "numbers that differ"),
        ("none", {"n_samples": 10**6, "n_features": 10**6}, "at most"),
        ("wave", {"share": 2}, "Shares must"),
        ("clock-a", {"n_features": 9}, "no setting n_features"),
        ("sine", {}, "must be one of"),
    ],
)
def test_bad_scenarios_are_refused(name, settings, cause):
    with pytest.raises(InputError, match=cause):
        simulate(name, **settings)


def test_described_ages_follow_their_description():
    drawn = ages.draw("normal:33:5:0.7+uniform:60:70:0.3", np.random.default_rng(0), 5000)
    assert (
        stats.kstest(drawn, lambda x: 0.7 * stats.norm.cdf(x, 33, 5) + 0.3 * stats.uniform.cdf(x, 60, 10)).pvalue
        > 0.001
    )


def test_the_clock_examples_look_alike_against_age():
    def correlations(name):
        cohort = ClockExample(name=name, n_samples=20_000).draw(0).cohort
        return stats.pearsonr(cohort.chunk(slice(None)), cohort.age[:, None]).statistic

    for name in "bcd":
        np.testing.assert_allclose(correlations(name), correlations("a"), atol=0.02)
