import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

from agesift import Cohort, InputError, audit_clocks, fit_clock, read
from agesift.cli import main
from agesift.clocks import _scoring as scoring
from agesift.parallel import _chunks as chunks
from agesift.simulate import ClockScenario

TABLE = pd.read_csv(Path(__file__).parents[1] / "reference" / "survival.csv").drop(columns=["months", "stratum"])
OUTCOME = {"time": "years", "time_unit": "years", "event": "status"}
SMALL = ClockScenario(n_samples=300, n_features=8, mean_age=72, slope_sd=0.06)


def rebuilt(table, **changes):
    parts = {name: table[name] for name in ("age", "time", "event")}
    return Cohort(table.filter(like="feature"), **parts | changes)


def test_the_papers_protocol_reproduces_r_on_nhanes(real_data):
    markers = "albumin_gL,alp,bun,creat_umol,lncrp,hba1c,lymph,mcv,rdw,sbp,totchol,wbc"
    outcome = {"time": "time", "time_unit": "months", "event": "status"}
    cohort = read(real_data / "nhanes3.csv.gz", features=markers, covariates="gender", **outcome)
    result = audit_clocks(cohort, ["ridge", "mlr", "equal"], in_sample=True)
    assert (result.n_samples, result.n_events) == (14_711, 3013)
    table = result.clocks[["log_hr", "se"]]
    np.testing.assert_allclose(table[:1], [[0.244, 0.016]], atol=5e-4)
    np.testing.assert_allclose(table[1:], [[0.24101, 0.01612], [0.22863, 0.01692]], atol=5e-6)
    np.testing.assert_allclose(
        result.random_weights["log_hr"].quantile([0.025, 0.5, 0.975]), [0.05, 0.2, 0.3], atol=0.025
    )
    assert result.clocks["share_random_better"][1] == pytest.approx(0.25, abs=0.05)
    assert any("top-coded" in caution for caution in result.cautions)


def test_no_clock_sees_the_death_of_a_person_it_scores(monkeypatch):
    monkeypatch.setattr(scoring, "MOST_REPEATS", 1)
    # Each fold is then seen as it was scored, before its own line on age is taken out.
    monkeypatch.setattr(scoring._Repeats, "built", lambda self: scoring.Built(self._results[0]))
    table = SMALL.draw(0).cohort.to_frame()
    table.loc[::9, "feature_2"] = np.nan
    before = audit_clocks(rebuilt(table), n_random=0, impute="median").scores
    # Changing one person reaches the others only through training, which spares that person's fold.
    changed = table.copy()
    changed.loc[7, ["feature_1", "feature_2", "time", "event"]] = [9.0, 9.0, 0.1, 1]
    after = audit_clocks(rebuilt(changed), n_random=0, impute="median").scores
    same_fold = (after["mlr"] == before["mlr"]) & (after.index != 7)
    assert same_fold.sum() == 59
    methods = [name for name in before.columns[2:] if not name.endswith("_divergence") and name != "equal"]
    pd.testing.assert_frame_equal(after.loc[same_fold, methods], before.loc[same_fold, methods])


@pytest.mark.slow
def test_clocks_trained_on_unrelated_deaths_find_nothing_with_more_markers_than_samples():
    scenario = ClockScenario(n_samples=100, n_features=150, mean_age=78, divergence_sd=0)
    tables = [audit_clocks(scenario.draw(seed).cohort, "cox", n_random=0, seed=seed).clocks for seed in range(40)]
    z = np.array([table["log_hr"] / table["se"] for table in tables])
    assert np.isfinite(z).mean() > 0.9
    assert np.sum(np.abs(z) > 1.96) <= stats.binom.ppf(0.999, 40, 0.05)


def test_estimates_hardly_move_with_the_seed_and_not_at_all_with_the_order_of_columns(monkeypatch):
    monkeypatch.undo()
    table = SMALL.draw(0).cohort.to_frame().round({"age": 0})
    tables = [audit_clocks(rebuilt(table), "mlr,cox", n_random=20, seed=seed).clocks for seed in range(4)]
    assert (np.std([own["log_hr"] for own in tables], axis=0, ddof=1) < tables[0]["se"] / 3).all()
    pd.testing.assert_frame_equal(
        audit_clocks(rebuilt(table.iloc[:, ::-1]), "mlr,cox", n_random=20).clocks, tables[0], atol=1e-5
    )


def test_equal_weights_take_each_markers_own_sign():
    rng = np.random.default_rng(0)
    cohort = SMALL.draw(0).cohort
    shared = rng.normal(size=300)
    # A regression would subtract the second marker, which shares the first one's noise.
    markers = pd.DataFrame({"a": cohort.age / 5 + shared, "b": cohort.age / 15 + shared + rng.normal(0, 0.1, 300)})
    result = audit_clocks(Cohort(markers, cohort.age, time=cohort.time, event=cohort.event), "equal", n_random=0)
    assert np.corrcoef(result.scores["equal"], stats.zscore(markers).sum(axis=1))[0, 1] == pytest.approx(1)


@pytest.mark.parametrize(("endings", "alike"), [(("_rep1", "_rep2"), True), (("a", "b"), True), (("_1", "_2"), False)])
def test_replicates_by_name_count_once_unless_their_markers_are_unrelated(endings, alike):
    rng = np.random.default_rng(0)
    age = rng.uniform(30, 80, 60).repeat(2)
    own = rng.normal(size=(60, 200)).repeat(2, axis=0) * alike + 0.3 * rng.normal(size=(120, 200))
    values = pd.DataFrame(own + age[:, None] / 60, [f"P{k}{ending}" for k in range(60) for ending in endings])
    assert audit_clocks(Cohort(values, age), "ridge").n_samples == (60 if alike else 120)


def test_top_coded_ages_earn_no_credit():
    table = ClockScenario(n_samples=1000, n_features=8, mean_age=72, slope_sd=0.06).draw(0).cohort.to_frame()
    capped = rebuilt(table, age=table["age"].round().clip(upper=80))
    assert audit_clocks(capped, "equal", n_random=0).scores["age"].max() == 79
    assert audit_clocks(capped, "equal", n_random=0, exact_ages=True).n_samples == 1000


def test_scores_alone_are_ranked_on_the_same_people_and_have_ratios_per_year():
    simulated = SMALL.draw(1)
    table = simulated.cohort.to_frame()[["age", "time", "event"]]
    table["whole"] = table["age"] + 4 * stats.zscore(simulated.divergence[simulated.cohort.input_rows])
    table["part"] = table["whole"].where(table.index % 3 > 0)
    result = audit_clocks(read(table, score="whole,part", time="time", time_unit="years", event="event"))
    clocks = result.clocks.set_index("clock")
    assert result.n_common == 200
    assert clocks["log_hr_common"].tolist() == pytest.approx([clocks["log_hr"]["part"]] * 2)
    assert np.log(clocks["hr_per_year"]["whole"]) == pytest.approx(clocks["log_hr"]["whole"] / 4, rel=0.01)
    assert result.best_at_age is None


def test_a_saved_clock_that_takes_age_does_not_win_at_guessing_it(tmp_path):
    cohort = SMALL.draw(0).cohort
    clocks = [fit_clock(cohort, method).save(tmp_path / f"my_{method}.json") for method in ("gompertz", "pca")]
    result = audit_clocks(cohort, clocks=clocks, n_random=10)
    assert result.clocks.set_index("clock")["takes_age"].to_dict() == {
        "equal": False,
        "my_gompertz": True,
        "my_pca": False,
    }
    assert result.best_at_age in ("equal", "my_pca")
    assert "feature_1" in result._report().methods


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d%b%Y", "%Y/%m/%d", None])
def test_follow_up_may_be_given_as_dates(form, saved):
    began = pd.Timestamp("2001-03-01") + pd.to_timedelta(np.arange(240), "D")
    days = (TABLE["years"] * 365).round()
    dates = {"began": pd.Series(began), "ended": began + pd.to_timedelta(days, "D")}
    table = TABLE.drop(columns="years").assign(
        **{name: own.dt.strftime(form) if form else own for name, own in dates.items()}
    )
    cohort = read(saved(table) if form else table, entry="began", exit="ended", event="status")
    np.testing.assert_allclose(cohort.time, days[cohort.input_rows] / 365.25)


@pytest.mark.parametrize(("began", "cause"), [("02/03/2001", "day or the month first"), ("2001", "must hold dates")])
def test_ambiguous_dates_are_refused(began, cause, saved):
    with pytest.raises(InputError, match=cause):
        read(saved(TABLE.assign(began=began, ended="05/06/2010")), entry="began", exit="ended", event="status")


@pytest.mark.parametrize("association", ["identical", "inverse", "unrelated", "partial"])
def test_the_markers_resemble_the_scenario_they_were_drawn_from(association):
    cohort = (
        ClockScenario(
            n_samples=4000, n_features=100, association=association, mean_age=70, slope_sd=0.02, nuisance_factors=0
        )
        .draw(0)
        .cohort
    )
    result = audit_clocks(cohort, ["ridge", "cox"], n_random=0)
    assert result.scenario == association
    assert "cox" in result.predictive
    if association == "inverse":
        assert result.clocks["high"][0] < 0


def test_a_score_of_ones_own_is_matched_to_its_rows_and_compared_on_them():
    simulated = SMALL.draw(1)
    truth = pd.Series(simulated.divergence).mask(np.arange(300) < 50)
    ages = simulated.cohort.age[np.argsort(simulated.cohort.input_rows)]
    scores = {"truth": truth.to_numpy(), "flipped": -truth.to_numpy(), "calendar": 2 * ages}
    result = audit_clocks(simulated.cohort, ["equal"], scores=scores, n_random=50)
    table = result.clocks.set_index("clock")
    assert table["n"].tolist() == [300, 250, 250, 300]
    assert table.loc["truth", "low"] > 0
    assert table.loc["flipped", "log_hr"] == pytest.approx(-table.loc["truth", "log_hr"])
    assert table.loc["flipped", "share_random_better"] > table.loc["truth", "share_random_better"]
    assert "no divergence" in table.loc["calendar", "note"]
    np.testing.assert_array_equal(result.scores["truth"], truth)


def test_results_depend_on_the_seed_alone(monkeypatch):
    table = SMALL.draw(0).cohort.to_frame().round({"age": 0}).assign(sex=np.arange(300) % 2)
    first = audit_clocks(rebuilt(table, group=table["sex"]), n_random=40, jobs=1)
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 1)
    table = table.sample(frac=1, random_state=0)
    second = audit_clocks(rebuilt(table, group=table["sex"]), n_random=40, jobs=2)
    assert first.clocks["log_hr"].notna().all()
    for name in ("clocks", "random_weights", "markers"):
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), atol=1e-6)


def test_each_subject_counts_once_and_rows_left_out_are_counted_by_reason(saved):
    first = TABLE.assign(patient=np.arange(240))
    first.loc[0, "years"], first.loc[1, "status"], first.loc[2:3, "x1"] = 0, np.nan, np.nan
    later = first.tail(40).assign(age=first["age"] + 0.5, x1=0.0)
    results = [
        audit_clocks(read(saved(table), subject="patient", **OUTCOME), ["mlr"], n_random=0)
        for table in (first, pd.concat([later, first]))
    ]
    pd.testing.assert_frame_equal(results[0].clocks, results[1].clocks)
    reasons = {entry.reason: len(entry.names) for entry in results[1].record.left_out if entry.kind == "sample"}
    assert reasons == {"a later visit": 40, "no outcome": 1, "no follow-up time": 1, "a missing marker": 2}
    assert results[1].markers["marker"].tolist() == ["bmi", "x1", "x2", "x3", "x4"]


def test_follow_up_runs_from_the_first_row_even_if_that_is_left_out():
    visits = {"age": [50, 53, 61, 60], "subject": list("aabb"), "time": [10, 10, np.nan, 4], "event": [1, 1, np.nan, 0]}
    cohort = Cohort([np.nan, 1, 2, 3], **visits)
    assert (cohort.time.tolist(), cohort.event.tolist()) == ([7, 4, 3], [1, 0, 0])


@pytest.mark.parametrize(
    ("coding", "value"), [(["alive", "Dead"], None), ([False, True], None), ([1, 2], 2), (["1", "died"], "DIED")]
)
def test_events_are_read_in_any_plain_coding(coding, value, saved):
    cohort = read(saved(TABLE.assign(status=np.array(coding)[TABLE["status"]])), event_value=value, **OUTCOME)
    assert cohort.event.tolist() == TABLE["status"][cohort.input_rows].tolist()


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({}, {"time_unit": None}, "needs its unit"),
        ({"age": TABLE["age"] / 3}, {}, "`age_unit`"),
        ({"years": TABLE["years"] * 12}, {}, "someone would reach"),
        ({"years": TABLE["years"] - 2}, {}, "negative"),
        ({"status": TABLE["status"] + 1}, {}, "Either could mean death"),
        ({"status": np.arange(240) % 3}, {}, "not two-valued"),
        ({}, {"event_value": 7}, "no event '7'"),
        ({"status": 0}, {}, "no events"),
        ({}, {"event": None}, "needs both"),
        ({}, {"features": "x1,years"}, "cannot be both"),
        ({"x2": TABLE["x2"][:100], "x4": TABLE["x4"][:230]}, {}, r"responsible are x2 \(58% missing\)\."),
    ],
)
def test_bad_outcomes_are_refused_with_the_cause(change, options, cause, saved):
    with pytest.raises(InputError, match=cause):
        audit_clocks(read(saved(TABLE.assign(**change)), **OUTCOME | options))


@pytest.mark.parametrize("with_outcome", [True, False])
def test_the_command_writes_its_report(with_outcome, saved, tmp_path, capsys):
    outcome = (
        ["--time", "years", "--time-unit", "years", "--event", "status"] if with_outcome else ["--exclude", "years"]
    )
    data, out = saved(TABLE.rename(columns={"x4": "=mine"})), tmp_path / "out"
    assert main(["clock", "audit", str(data), *outcome, "--score", "=mine", "--random", "20", "--out", str(out)]) == 0
    assert ("validity cannot be tested" in capsys.readouterr().out) != with_outcome
    table = pd.read_csv(out / "clocks.csv")
    assert table["clock"].iloc[-1] == pd.read_csv(out / "correlations.csv").columns[-1] == "'=mine"
    assert table["log_hr"].notna().all() == with_outcome
    assert len(pd.read_csv(out / "random_weights.csv")) == 20 * with_outcome
    assert json.loads((out / "summary.json").read_bytes())["n_features"] == 4


def test_plots_draw_on_the_given_axes():
    result = audit_clocks(SMALL.draw(0).cohort, ["ridge", "mlr", "cox"], n_random=20)
    for name in ("random", "against_equal", "paradox", "markers", "correlations"):
        assert getattr(result, f"plot_{name}")(ax=Figure().add_subplot()).has_data()


@pytest.mark.parametrize("in_sample", [False, True])
def test_markers_that_are_standardised_block_by_block_give_the_same_audit(monkeypatch, in_sample):
    drawn = ClockScenario(n_samples=400, n_features=12, slope_sd=0.04).draw(0).cohort
    values = drawn.chunk(slice(None))
    values[np.random.default_rng(0).random(values.shape) < 0.05] = np.nan
    cohort = Cohort(values, drawn.age, time=drawn.time, event=drawn.event)
    monkeypatch.setattr("agesift.clocks._scoring.MOST_REPEATS", 2)
    whole = audit_clocks(cohort, n_random=20, impute="median", in_sample=in_sample)
    monkeypatch.setattr("agesift.clocks._standardised.MOST_KEPT", 100)
    monkeypatch.setattr("agesift.clocks._standardised.CHUNK_CELLS", 500)
    by_blocks = audit_clocks(cohort, n_random=20, impute="median", in_sample=in_sample)
    assert whole.clocks["log_hr"].notna().all()
    for table in ("clocks", "random_weights", "markers"):
        pd.testing.assert_frame_equal(getattr(by_blocks, table), getattr(whole, table), rtol=1e-4)
