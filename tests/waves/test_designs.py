import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

from agesift import Cohort, InputError, find_waves, pace, read, read_gmt
from agesift.cli import main
from agesift.parallel import _chunks as chunks
from agesift.simulate import PaceScenario, Scenario
from agesift.simulate._scenarios import wave

REFERENCE = Path(__file__).parents[1] / "reference"
VISITS = pd.read_csv(REFERENCE / "visits.csv")


def test_within_and_between_slopes_match_clubsandwich_with_gaps():
    cohort = read(REFERENCE / "visits.csv", subject="id", covariates="sex,bmi")
    expected = pd.read_csv(REFERENCE / "visits_results.csv")
    np.testing.assert_allclose(find_waves(cohort).visits.features[expected.columns], expected, rtol=1e-7)


def test_a_birth_cohort_effect_is_between_person_only_and_aging_is_not(tmp_path):
    aging = PaceScenario(n_samples=100, pace_sd=0, own_sd=0)
    results = [find_waves(replace(aging, slope=0.0, birth_cohort=0.1).draw(seed).cohort) for seed in range(6)]
    assert all(result.p_as_given[0] <= 0.05 for result in results)
    result, *others = [result for result in results if result.verdict == "no-change"]
    assert len(others) >= 3
    assert (
        json.loads(result.save(tmp_path / "out").with_name("summary.json").read_bytes())["within_between"]
        == "between-person only"
    )
    assert "between-person only" in result.cautions[0]

    simulated = aging.draw(0)
    result = find_waves(simulated.cohort)
    assert result.visits.p_within <= 0.05
    rate, truth = result.visits.rate, np.sqrt(np.mean(simulated.slopes**2) / (1 + 1.5**2))
    assert rate["rate"].median() == pytest.approx(truth, rel=0.15)
    assert ((rate["low"] < truth) & (truth < rate["high"])).all()
    for plot in (result.plot_within_rate, result.plot_within_slopes):
        assert plot(ax=Figure().add_subplot()).has_data()


@pytest.mark.slow
def test_repeated_visits_do_not_inflate_the_tests():
    scenario, rejections = Scenario(n_samples=200, n_features=20, most_visits=8, factors=2), []
    for seed in range(20):
        drawn = scenario.draw(seed).cohort
        cohort = Cohort(
            drawn.chunk(slice(None)), drawn.age, subject=drawn.subjects.codes, group=drawn.subjects.codes % 2
        )
        result = find_waves(cohort, seed=seed, gene_sets={"half": drawn.features[:10]})
        visits = result.visits
        p = [
            visits.p_within,
            visits.p_between,
            visits.p_difference,
            result.groups.p_groups,
            result.gene_sets.sets["p_nonlinear"][0],
        ]
        rejections.append(np.less_equal(p, 0.05))
    assert (np.sum(rejections, axis=0) <= stats.binom.ppf(0.9995, 20, 0.05)).all()


@pytest.mark.slow
@pytest.mark.parametrize("most_visits", [1, 6])
def test_groups_differ_only_if_their_trajectories_do(most_visits):
    drawn = Scenario(n_samples=240, n_features=100, slope_sd=0.02, most_visits=most_visits).draw(0).cohort
    male, values = drawn.subjects.codes % 2, drawn.chunk(slice(None))

    def compared(change):
        return find_waves(
            Cohort(
                values + change[:, None] * (np.arange(100) < 30), drawn.age, subject=drawn.subjects.codes, group=male
            )
        )

    assert compared(3.0 * male).groups.p_groups == pytest.approx(compared(0.0 * male).groups.p_groups, abs=0.03)
    result = compared(4 * male * wave(drawn.age, 50))
    assert result.groups.p_groups <= 0.05
    assert (result.groups.features["q_groups"][:30] <= 0.05).sum() >= 3 * (
        result.groups.features["q_groups"][30:] <= 0.05
    ).sum()
    assert result.groups.rates.query("45 < age < 55").groupby("group")["rate"].mean().diff().iloc[1] > 0.02
    assert result.plot_groups(ax=Figure().add_subplot()).has_data()


@pytest.mark.parametrize("n_samples", [120, 400])
def test_a_crest_from_one_module_is_told_from_a_broad_one(n_samples):
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 80, n_samples)
    step, background = 6 * wave(age, 50)[:, None], rng.normal(size=(n_samples, 500))
    copied = step + rng.normal(size=(n_samples, 1)) + 0.3 * rng.normal(size=(n_samples, 500))
    module, broad = (
        find_waves(Cohort(np.hstack([own, background]), age))
        for own in (copied, step / 3 + rng.normal(size=copied.shape))
    )
    assert (module.crests["breadth"].tolist(), broad.crests["breadth"].tolist()) == (["module"], ["broad"])
    assert "one co-regulated module" in module.cautions[0]
    assert module.effective_features < 10 < 300 < broad.effective_features
    assert module.features["module_size"][:500].median() == pytest.approx(500, rel=0.15)
    peaks = [result.rate.loc[result.rate["rate"].idxmax()] for result in (module, broad)]
    assert peaks[0]["rate_by_module"] < 0.3 * peaks[0]["rate"]
    assert peaks[1]["rate_by_module"] == pytest.approx(peaks[1]["rate"], rel=0.05)


def test_only_the_set_that_curves_is_found_and_unmatched_identifiers_are_counted(saved, tmp_path):
    simulated = Scenario(n_samples=150, n_features=200, trajectory="wave", share=0.1, effect=3).draw(0)
    table, curved = simulated.cohort.to_frame(), simulated.shapes[0]
    names = simulated.cohort.features
    lines = [
        ["=curved", "", *names[curved].str.upper(), "absent"],
        ["flat", "x", *names[~curved][:30]],
        ["tiny", "x", names[0]],
    ]
    sets, out = saved("\r\n".join("\t".join(line) for line in lines) + "\r\n\r\n", "sets.gmt"), tmp_path / "out"
    assert main(["waves", str(saved(table)), "--gene-sets", str(sets), "--out", str(out)]) == 0
    found = pd.read_csv(out / "gene_sets.csv", index_col="set")
    assert found[["size", "n_unmatched"]].to_numpy().tolist() == [[20, 1], [30, 0], [1, 0]]
    assert found.loc["'=curved", "q_enriched"] <= 0.05 < found.loc["flat", "q_enriched"]
    assert np.isnan(found.loc["tiny", "p_nonlinear"])
    peak = pd.read_csv(out / "gene_set_rates.csv").nlargest(1, "rate").iloc[0]
    assert (peak["set"], peak["age"]) == ("'=curved", pytest.approx(44, abs=3))
    with pytest.raises(InputError, match="No gene set matches"):
        find_waves(simulated.cohort, gene_sets={"other species": list("abcdef")})
    with pytest.raises(InputError, match="Line 1"):
        read_gmt(saved("name,description,gene\n", "sets.gmt"))


def test_designs_depend_on_the_seed_alone(monkeypatch):
    table = (
        PaceScenario(n_samples=60, n_features=40, gaps=0.03, dropout=0.1)
        .draw(0)
        .cohort.to_frame()
        .eval("arm = subject % 2")
    )

    def run(table, jobs):
        cohort = read(table, subject="subject", by="arm")
        result = find_waves(cohort, gene_sets={"some": cohort.features[:9]}, jobs=jobs)
        visits, paces = result.visits, pace(cohort, jobs=jobs).pace.sort_values("subject", ignore_index=True)
        return (
            visits.features,
            visits.rate,
            result.groups.rates,
            result.gene_sets.sets,
            paces,
            pd.DataFrame([visits.p_difference, result.groups.p_groups]),
        )

    first = run(table, 1)
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 1)
    for before, after in zip(first, run(table.sample(frac=1, random_state=0), 2), strict=True):
        pd.testing.assert_frame_equal(before, after, atol=1e-7)
