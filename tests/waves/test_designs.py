import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from calibrate_pace import against_the_best
from matplotlib.figure import Figure
from scipy import stats

from agesift import Cohort, InputError, audit_clocks, find_waves, pace, read, read_gmt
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
    result = find_waves(replace(aging, slope=0.0, birth_cohort=0.1).draw(0).cohort)
    assert result.p_age <= 0.05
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


def test_repeated_visits_do_not_inflate_the_tests():
    scenario, rejections = Scenario(n_samples=200, n_features=20, most_visits=8, factors=2), []
    for seed in range(40):
        drawn = scenario.draw(seed).cohort
        cohort = Cohort(
            drawn.chunk(slice(None)), drawn.age, subject=drawn.subjects.codes, group=drawn.subjects.codes % 2
        )
        result = find_waves(cohort, seed, gene_sets={"half": drawn.features[:10]})
        visits = result.visits
        p = [
            visits.p_within,
            visits.p_between,
            visits.p_difference,
            result.groups.p_groups,
            result.gene_sets.sets["p_nonlinear"][0],
        ]
        rejections.append(np.less_equal(p, 0.05))
    assert (np.sum(rejections, axis=0) <= stats.binom.ppf(0.9995, 40, 0.05)).all()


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


@pytest.mark.parametrize("settings", [{}, {"dropout": 0.15, "gaps": 0.05, "visit_factor": 0.1}])
def test_pace_is_near_the_best_predictor_and_its_intervals_cover(settings):
    found = pd.DataFrame(
        against_the_best(PaceScenario(**settings), np.random.default_rng(seed)) for seed in range(3)
    ).mean()
    assert found["shortfall"] < 0.05
    assert found["covers"] > 0.92


def test_a_pace_is_audited_from_the_last_visit_by_either_route(saved, tmp_path):
    simulated = PaceScenario(dropout=0.2, pace_sd=0.5).draw(0)
    table, out = simulated.cohort.to_frame(), tmp_path / "out"
    outcome = {"time": "time", "time_unit": "years", "event": "event"}
    assert (
        main(
            [
                "pace",
                str(saved(table)),
                "--subject=subject",
                *(f"--{name.replace('_', '-')}={value}" for name, value in outcome.items()),
                f"--out={out}",
            ]
        )
        == 0
    )
    ready, by_subject = pd.read_csv(out / "for_audit.csv", index_col="sample"), table.groupby("subject")
    np.testing.assert_allclose(
        ready["age"] + ready["time"], (by_subject["age"].min() + by_subject["time"].first())[ready.index]
    )
    np.testing.assert_allclose(ready["age"], by_subject["age"].max()[ready.index])
    merged = table.join(ready["pace"], on="subject", how="inner")
    cohorts = (
        read(out / "for_audit.csv", score="pace", **outcome),
        read(merged, subject="subject", score="pace", **outcome),
    )
    direct, from_visits = (audit_clocks(cohort, [], n_random=0).clocks.iloc[0] for cohort in cohorts)
    assert direct["low"] > 0
    assert from_visits["log_hr"] == pytest.approx(direct["log_hr"])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"visits": 1}, "repeated visits"),
        ({"n_samples": 20}, "in 30 subjects"),
        ({"slope": 1e-9, "own_sd": 0}, "No marker is shown"),
    ],
)
def test_a_pace_is_refused_without_the_data_for_one(settings, cause):
    with pytest.raises(InputError, match=cause):
        pace(PaceScenario(**settings).draw(1).cohort)


@pytest.mark.parametrize("name", ["id", "Mouse", "PID", "family id", "who"])
def test_repeated_subjects_are_noticed_under_any_name(name):
    table = VISITS.assign(id="P" + VISITS["id"].astype(str)).rename(columns={"id": name})[::-1].iloc[:, ::-1]
    with pytest.raises(InputError, match=f"--subject {name}"):
        read(table)
    assert read(table, subject="none").subjects.count == len(table)
    assert read(VISITS.drop(columns="id").assign(tube=[f"T{k % 25}" for k in range(len(table))])).n_samples == len(
        table
    )


def test_age_at_enrolment_is_refused_beside_age_at_the_visit(real_data):
    with pytest.raises(InputError, match="--age age_at_visit"):
        read(real_data / "pbcseq.csv", subject="id")
    labs = read(
        real_data / "pbcseq.csv", subject="id", age="age_at_visit", features="bili,albumin,ast,platelet,protime"
    )
    assert find_waves(labs).visits.features["within"].gt(0)[:2].tolist() == [True, False]
    assert pace(labs).pace["pace"].count() == 285


def test_a_second_age_column_is_found_by_its_values_and_replicates_pass():
    enrolled = VISITS.assign(years=VISITS["age"], age=VISITS.groupby("id")["age"].transform("min"))
    with pytest.raises(InputError, match="'years' looks like the age"):
        read(enrolled, subject="id")
    assert find_waves(read(enrolled.drop(columns="years"), subject="id")).visits is None
