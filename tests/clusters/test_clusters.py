import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from scipy.cluster import hierarchy

from agesift import Cohort, InputError, cluster_trajectories, loess
from agesift.cli import main
from agesift.clusters._fuzzy import c_means
from agesift.clusters._linkage import complete_linkage
from agesift.parallel import _chunks as chunks
from agesift.simulate import Scenario

REFERENCE = Path(__file__).parents[1] / "reference"


def same_partition(first, second):
    return np.array_equal(pd.factorize(np.asarray(first))[0], pd.factorize(np.asarray(second))[0])


@pytest.mark.parametrize("seed", range(20))
def test_complete_linkage_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rng.integers(30, 700), rng.integers(1, 30))) ** rng.choice([1, 3])
    points = np.vstack([points, points[: 10 * (seed % 2)]]) * 0.8 ** np.arange(points.shape[1])
    k = rng.integers(1, 25)
    expected = hierarchy.fcluster(hierarchy.linkage(points, "complete"), k, "maxclust")
    assert same_partition(complete_linkage(points, k), expected)


def test_c_means_matches_r():
    points = pd.read_csv(REFERENCE / "curves.csv")[["y1", "y2", "y3"]].to_numpy()
    memberships, _ = c_means(points, points[[4, 59, 139]], 1.7)
    np.testing.assert_allclose(memberships.T, pd.read_csv(REFERENCE / "curves_cmeans.csv"), atol=2e-3)


@pytest.mark.parametrize("scale", ["features", "curves", "none"])
def test_the_clusters_are_those_of_the_scaled_loess_curves(scale):
    drawn = Scenario(n_samples=60, n_features=80).draw(0).cohort
    values = pd.DataFrame(drawn.chunk(slice(None)) * np.arange(1, 81))
    result = cluster_trajectories(Cohort(values, drawn.age), k=5, scale=scale, n_resamples=0)
    values = (values - values.mean()) / (values.std() if scale == "features" else 1)
    curves = loess(Cohort(values, drawn.age), span=0.6).fit
    curves = (curves - curves.mean()) / curves.std() if scale == "curves" else curves
    assert same_partition(result.labels, hierarchy.fcluster(hierarchy.linkage(curves.T, "complete"), 5, "maxclust"))
    np.testing.assert_allclose(result.centroids, curves.T.groupby(result.labels).mean().T, atol=1e-10)
    assert result.clusters["size"].is_monotonic_decreasing


@pytest.mark.parametrize("method", ["hierarchical", "fuzzy"])
def test_planted_clusters_are_supported_and_stable_and_the_rest_is_not(method):
    simulated = Scenario(n_samples=200, n_features=200, trajectory="wave", share=0.4, effect=3, gaps=0.02).draw(0)
    result = cluster_trajectories(simulated.cohort, k=3, method=method, n_resamples=39, n_bootstraps=5)
    assert result.p_structure <= 0.05
    assert result.supported == [2, 3]
    assert np.array_equal(result.labels > 1, simulated.shapes[0])
    assert result.clusters["stability"].min() > 0.8
    assert result.noise_centroids.abs().max(axis=None) < result.centroids[[2, 3]].abs().max().min() / 2


def test_clusters_of_noise_dissolve():
    result = cluster_trajectories(Scenario(n_features=300).draw(0).cohort, n_resamples=0, n_bootstraps=10)
    assert result.clusters["stability"].mean() < 0.4


@pytest.mark.slow
@pytest.mark.parametrize("share", [0, 0.1])
def test_uneven_variance_makes_no_cluster_significant_even_beside_real_ones(share):
    scenario = Scenario(n_samples=60, n_features=300, variance="ends", trajectory="wave", effect=30 * share, share=0.1)
    errors = 0
    for seed in range(25):
        simulated = scenario.draw(seed)
        result = cluster_trajectories(simulated.cohort, n_resamples=19, n_bootstraps=0, seed=seed)
        false = np.setdiff1d(result.supported, result.labels[simulated.shapes[0]])
        errors += len(false) > 0 if share else result.p_structure <= 0.05
    assert errors <= stats.binom.ppf(0.999, 25, 0.05)


@pytest.mark.parametrize("method", ["hierarchical", "fuzzy"])
def test_results_depend_on_the_seed_alone(method, monkeypatch):
    drawn = Scenario(n_samples=60, n_features=50, slope_sd=0.02, gaps=0.02).draw(0).cohort
    values, age, rows = drawn.chunk(slice(None)), drawn.age.round(), np.random.default_rng(0).permutation(60)
    settings = {"k": 4, "method": method, "n_resamples": 19, "n_bootstraps": 3}
    first = cluster_trajectories(Cohort(values, age), jobs=1, **settings)
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 1)
    second = cluster_trajectories(Cohort(values[rows], age[rows]), jobs=2, **settings)
    for name in ("clusters", "features", "centroids", "noise_centroids"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), atol=1e-6)


def test_memory_does_not_grow_with_the_square_of_the_features():
    cohort = Scenario(n_samples=40, n_features=6000).draw(0).cohort
    cluster_trajectories(Scenario(n_features=10).draw(0).cohort, n_resamples=0)
    tracemalloc.start()
    cluster_trajectories(cohort, n_resamples=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2 // 2 * 4


def test_features_without_a_curve_over_the_ages_are_named_not_clustered():
    drawn = Scenario(n_features=12).draw(0).cohort
    values = pd.DataFrame(drawn.chunk(slice(None))).add_prefix("f")
    values["f0"], values["f1"], values["f2"] = 0.1, values["f1"][drawn.age > 50], values["f2"][3:]
    result = cluster_trajectories(Cohort(values, drawn.age), k=3, n_resamples=19)
    assert [entry.names for entry in result.record.left_out] == [("f0", "f1")]
    assert result.labels.tolist().count(0) == 2
    assert result.centroids.index[0] >= drawn.age[3]
    for plot in (result.plot_centroids, result.plot_cluster):
        assert plot(ax=Figure().add_subplot()).has_data()


def test_the_command_writes_every_table(table, saved, tmp_path):
    out = tmp_path / "out"
    assert (
        main(["clusters", str(saved(table)), "--k", "2", "--method", "fuzzy", "--resamples", "19", "--out", str(out)])
        == 0
    )
    assert 0.05 <= json.loads((out / "summary.json").read_bytes())["p_structure"] <= 1
    assert pd.read_csv(out / "clusters.csv")["size"].sum() == len(pd.read_csv(out / "labels.csv")) == 3
    np.testing.assert_allclose(pd.read_csv(out / "features.csv").filter(like="membership").sum(axis=1), 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"k": 0}, "`k` must be"), ({"k": 7}, "needs 7 curves"), ({"fuzzifier": 2}, "without `method='fuzzy'`")],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        cluster_trajectories(Scenario(n_features=5).draw(0).cohort, **options)
