from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from agesift import Cohort, InputError, loess
from agesift.simulate import Scenario

REFERENCE = Path(__file__).parents[1] / "reference"
TABLE = pd.read_csv(REFERENCE / "curves.csv")
COHORT = Cohort(TABLE.filter(like="y"), TABLE["age"])
FROM_R = pd.read_csv(REFERENCE / "curves_loess.csv").groupby(["surface", "degree", "span"])


@pytest.mark.parametrize(("surface", "degree", "span"), list(FROM_R.groups))
def test_fits_and_errors_match_r_with_ties_and_gaps(surface, degree, span):
    expected = FROM_R.get_group((surface, degree, span)).pivot(index="age", columns="feature")
    result = loess(COHORT, grid=expected.index, span=span, surface=surface, degree=degree)
    # R's direct surface extrapolates, and ours never does.
    inside = np.less_equal.outer(
        [TABLE["age"][TABLE[name].notna()].min() for name in result.fit], expected.index.values
    ).T
    assert not inside.all()
    np.testing.assert_allclose(result.fit, expected["fit"].where(inside).astype(float), rtol=0, atol=1e-8)
    np.testing.assert_allclose(result.se, expected["se"].where(inside).astype(float), rtol=1e-6)


def test_spans_are_those_of_refitting_without_each_sample_in_r():
    expected = pd.read_csv(REFERENCE / "curves_spans.csv")["span"]
    result = loess(COHORT, grid=[40, 60], span="cv")
    assert expected.nunique() > 1
    assert result.span.tolist() == expected.tolist()
    for feature, span in result.span.items():
        fixed = loess(COHORT, grid=[40, 60], span=span)
        np.testing.assert_allclose(result.fit[feature], fixed.fit[feature], rtol=1e-12)
        np.testing.assert_allclose(result.se[feature], fixed.se[feature], rtol=1e-10)


@pytest.mark.parametrize("seed", range(5))
def test_the_direct_surface_reproduces_a_parabola_in_any_unit_and_grid_order(seed):
    rng = np.random.default_rng(seed)
    position, grid, unit = np.append(rng.random(50), [0, 1]), rng.random(9), 10.0 ** rng.integers(-4, 6)
    cohort = Cohort((position - 0.3) ** 2, unit * (3 + position))
    fit = loess(cohort, grid=unit * (3 + grid), span=rng.uniform(0.3, 1), surface="direct").fit
    np.testing.assert_allclose(fit.iloc[:, 0], (grid - 0.3) ** 2, atol=1e-10)


@pytest.mark.parametrize("settings", [{"covariates": True}, {"covariates": True, "gaps": 0.1}, {"most_visits": 6}])
def test_standard_errors_match_the_scatter_of_fits_to_noise(settings):
    design = Scenario(n_samples=200, n_features=1500, **settings).draw(0)
    result = loess(design.cohort, grid=[30, 50, 70])
    # The covariates' effects shift each feature's whole curve, by a known amount: its mean.
    level = np.nanmean(design.cohort.chunk(slice(None)), axis=0) if "covariates" in settings else 0
    shared = 1 / 200 if "covariates" in settings else 0
    ratio = np.sqrt(((result.fit - level).var(axis=1) + shared) / (result.se**2).mean(axis=1))
    assert ratio.between(0.9, 1.12).all()


def test_a_covariate_tied_to_age_does_not_take_the_trend_with_it():
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 80, 200)
    late = age + rng.normal(0, 8, 200) > 50
    fit = loess(Cohort(0.1 * age + 5 * late, age, pd.DataFrame({"late": late})), grid=[30, 70]).fit
    assert fit.iloc[1, 0] - fit.iloc[0, 0] == pytest.approx(4)


def test_a_span_too_narrow_for_tied_ages_is_refused_with_one_that_works():
    cohort = Cohort(np.random.default_rng(0).normal(size=(32, 2)), np.repeat([3, 12, 18, 24], 8))
    with pytest.raises(InputError, match=r"too narrow .* Use `span=[\d.]+`\.$") as refusal:
        loess(cohort)
    assert loess(cohort, span=float(str(refusal.value).split("=")[-1][:-2])).fit.notna().all(axis=None)


def test_a_feature_with_too_few_values_is_named_and_has_no_curve():
    values = TABLE.filter(like="y").assign(rare=TABLE["y1"].iloc[::40])
    result = loess(Cohort(values, TABLE["age"]))
    assert result.fit["rare"].isna().all()
    assert [entry.names for entry in result.record.left_out] == [("rare",)]


def test_plots_carry_their_band_and_the_tables_are_saved(tmp_path):
    result = loess(COHORT, grid="30:70:10")
    ax = result.plot("y4", ax=Figure().add_subplot())
    assert len(ax.collections) == 1
    assert len(ax.lines[0].get_xdata()) == TABLE["y4"].count()
    saved = pd.read_csv(result.save(tmp_path / "out").with_name("fit.csv"), index_col="feature")
    np.testing.assert_allclose(saved.T, result.fit)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"span": 0}, "`span` must be above 0"),
        ({"span": "wide"}, "`span` must be numbers"),
        ({"degree": 3}, "`degree` must be one of 1, 2"),
        ({"grid": [200]}, "No point of the grid"),
        ({"grid": "0:100:0.001"}, "limit is 2,000"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        loess(COHORT, **options)
