import numpy as np
import pandas as pd
import pytest
from scipy import stats

from agesift import reproduce
from agesift.cli import main
from agesift.papers import _smoothing as smoothing
from agesift.papers import _windows as windows
from agesift.papers._reproduction import EXPERIMENTS
from agesift.simulate import Scenario
from agesift.simulate import _ages as ages
from agesift.windows._analysis import deswan


def test_the_ipop_stand_ins_agree_with_the_published_numbers(real_data):
    real = pd.read_csv(real_data / "ipop_ages.csv")["age"]
    assert stats.ks_2samp(ages.draw("ipop", np.random.default_rng(0), 5000), real).statistic < 0.07
    counts = pd.read_csv(real_data.parent / "reference" / "shen_counts.csv", index_col="center")["transcriptome"]
    assert tuple(counts.index[(counts > counts.shift(1)) & (counts > counts.shift(-1))]) == smoothing.REPORTED_CRESTS


@pytest.mark.slow
def test_figure_8_matches_the_papers_stored_means_and_thin_windows_have_no_count():
    scenario = Scenario(n_samples=1000, n_features=2000, ages="normal:50:7", slope_sd=windows.SLOPE_SD)
    curves = [
        deswan(scenario.draw(seed).cohort, [25, 36, 38, 40, 42, 44, 47], 10, n_resamples=0).curve for seed in range(40)
    ]
    means = windows.mean_curve(pd.DataFrame([curve["n_significant"] for curve in curves]))
    np.testing.assert_allclose(means, [np.nan, 1276, 1473, 1596, 1673, 1725, 1764], rtol=0.03)


@pytest.mark.slow
def test_every_experiment_is_drawn_and_its_claim_holds(tmp_path):
    out = tmp_path / "out"
    assert main(["reproduce", "all", "--runs", "2", "--jobs", "1", "--out", str(out)]) == 0
    claims = pd.read_csv(out / "claims.csv", index_col="name")
    assert list(claims.index) == list(EXPERIMENTS)
    # These rest on a single small draw, or on more runs than two.
    assert claims["holds"].drop(["waves-5", "clocks-2", "clocks-7"]).all()
    assert claims["stand_in"].dropna().index.str[-2:].tolist() == ["-2", "s2", "-4", "-5", "-6", "-7", "-7"]
    assert {path.stem for path in out.glob("figures/*.svg")} == set(EXPERIMENTS)
    alone = reproduce("fig s3", runs=2, jobs=2).findings["waves-s3"].table
    np.testing.assert_allclose(alone["y"], pd.read_csv(out / "waves-s3.csv")["y"])


def test_a_claim_fails_on_a_cohort_whose_change_is_real():
    cohort = Scenario(n_samples=200, n_features=100, slope_sd=0.2).draw(0).cohort
    finding = reproduce("waves-6", cohort=cohort, quick=True).findings["waves-6"]
    assert not finding.holds
    assert not finding.stand_in
