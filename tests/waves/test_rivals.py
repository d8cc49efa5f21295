"""A claim must survive the rivals, and a real wave must survive them too."""

import json
from dataclasses import replace

import nuisances
import numpy as np
import pandas as pd
import pytest
from measures import ladder_of

from agesift import Cohort, InputError, cluster_trajectories, deswan, find_waves, loess, pace, read
from agesift.cli import main
from agesift.simulate._scenarios import wave

SINGLE = [design for design in nuisances.DESIGNS if not design.name.startswith("crossed")]
RUNS = 5


def design_of(words, **changes):
    design = next(design for design in nuisances.DESIGNS if words in design.name)
    return replace(design, n_features=max(design.n_features, design.fewest_features), **changes)


def cohort_of(words, seed=0, **changes):
    return design_of(words, **changes).draw(np.random.default_rng(seed))[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", [design.name for design in SINGLE])
def test_a_nuisance_fakes_no_claim_and_hides_no_wave(name):
    ladders = [ladder_of(cohort_of(name, seed)) for seed in range(RUNS)]
    as_given, after = np.sum([[one.as_given.p_nonlinear <= 0.05, one.claim.p_nonlinear <= 0.05] for one in ladders], 0)
    assert after <= 2
    assert after < as_given
    waves = (design_of(name).with_a_wave().draw(np.random.default_rng(seed))[0] for seed in range(2))
    crests = (ladder_of(cohort).claim.crests for cohort in waves)
    assert any(abs(crest.age - nuisances.CREST) <= 6 for found in crests for crest in found)


def test_the_terminal_and_the_report_name_the_rival(saved, tmp_path, capsys):
    path, out = saved(cohort_of("raw intensities").to_frame()), tmp_path / "out"
    assert main(["waves", str(path), "--out", str(out)]) == 0
    assert "Curved as given, but straight on another scale" in " ".join(capsys.readouterr().out.split())
    summary, rivals = json.loads((out / "summary.json").read_bytes()), pd.read_csv(out / "rivals.csv")
    assert (summary["verdict_as_given"], summary["verdict"]) == ("nonlinear", "linear")
    assert list(rivals) == ["rival", "applies", "verdict", "p_age", "p_nonlinear", "note"]
    assert summary["p_nonlinear"] == pytest.approx(rivals["p_nonlinear"].max())
    assert summary["n_features_nonlinear"] == 0
    assert (out / "figures" / "rivals.svg").exists()
    assert main(["waves", str(path), "--out", str(out), "--rivals", "none"]) == 0
    assert json.loads((out / "summary.json").read_bytes())["verdict"] == "nonlinear"


def test_rivals_can_be_chosen():
    cohort = cohort_of("raw intensities")
    assert find_waves(cohort, rivals="Mixtures, top_coding").verdict == "nonlinear"
    assert find_waves(cohort, rivals=["scale"]).rivals.query("applies")["rival"].tolist() == ["scale"]
    with pytest.raises(InputError, match="not 'sacle'"):
        find_waves(cohort, rivals="sacle")


def mice(rng, **columns):
    age = np.repeat([3.0, 12, 18, 24], 8)
    values = rng.normal(size=(32, 200)) + rng.normal(size=(8, 200)).repeat(4, axis=0)
    return pd.DataFrame(values).add_prefix("gene").assign(age=age, **columns)


@pytest.mark.parametrize("name", ["batch", "Cage ID"])
def test_a_column_that_determines_age_confounds(name, tmp_path):
    result = find_waves(read(mice(np.random.default_rng(0), **{name: np.arange(32) // 8})))
    assert (result.verdict, result.p_age) == ("confounded", 1)
    assert name in result.finding
    assert not (result.features.filter(like="q_") <= 0.05).any(axis=None)
    assert not (result.contrasts["q"] <= 0.05).any()
    assert "cannot be told" in result.save(tmp_path / "out").read_text().lower()


def test_a_cage_column_is_used_as_if_it_had_been_named():
    table = mice(np.random.default_rng(0), cage=np.arange(32) // 4)
    found, named = find_waves(read(table)), find_waves(read(table, related="cage"))
    assert found.verdict_as_given != found.verdict == named.verdict == named.verdict_as_given
    assert found.p_age == pytest.approx(named.p_age)
    assert named.method.n_units == 8
    with pytest.raises(InputError, match="only one 'cage' for each age"):
        find_waves(read(table.assign(cage=np.arange(32) // 8), related="cage"))
    with pytest.raises(InputError, match="cannot allow for related"):
        pace(read(table, related="cage"))


def test_hidden_groups_are_the_true_ones():
    cohort = cohort_of("unrecorded cages")
    found = find_waves(cohort).samples["hidden_group"]
    assert (found.groupby(cohort.input_rows // 4).nunique() == 1).all()
    assert found.nunique() == 10


def test_twins_count_as_one_even_with_few_features():
    design = replace(design_of("undeclared twins"), n_features=40)
    ladders = [ladder_of(design.draw(np.random.default_rng(seed))[0]) for seed in range(10)]
    assert (
        sum(one.claim.p_nonlinear <= 0.05 for one in ladders)
        <= 3
        < sum(one.as_given.p_nonlinear <= 0.05 for one in ladders)
    )


def test_people_who_change_state_at_their_own_ages_make_a_wave():
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 80, 300)
    values = rng.normal(size=(300, 1000))
    values[:, :200] += np.outer(age > rng.normal(50, 4, 300), rng.choice([-1.5, 1.5], 200))
    assert find_waves(Cohort(values, age)).verdict == "waves"


def test_the_other_analyses_honour_the_rivals():
    fooled, false = [], []
    for rng in map(np.random.default_rng, range(4)):
        age = rng.uniform(20, 80, 200)
        site = np.digitize(age + rng.normal(0, 6, 200), [35, 65])
        values = rng.normal(size=(200, 100)) + rng.normal(size=(3, 100))[site]
        cohort = Cohort(values, age, annotations=pd.DataFrame({"site": site}))
        curve = deswan(cohort, n_resamples=39)
        clusters = cluster_trajectories(cohort, k=2, n_resamples=39, n_bootstraps=0)
        fooled.append([curve.p_envelope <= 0.05, clusters.p_shuffle <= 0.05])
        false.append([curve.p_curve <= 0.05, clusters.p_structure <= 0.05])
    assert (np.sum(false, axis=0) <= 1).all()
    assert (np.sum(fooled, axis=0) >= 3).all()
    assert "'site'" in " ".join(curve.cautions)
    every = {"all": [f"feature_{k}" for k in range(1, 301)]}
    assert find_waves(cohort_of("raw intensities"), gene_sets=every).gene_sets.sets["p_nonlinear"][0] > 0.05


def test_a_verdict_that_rests_on_a_handful_names_them():
    rng = np.random.default_rng(0)
    age, values = np.sort(rng.uniform(20, 80, 200)), rng.normal(size=(200, 2000))
    values[:, [5, 9]] += 2 * np.square((age - 50) / 30)[:, None]
    result = find_waves(Cohort(values, age))
    assert sorted(result.decisive_features) == ["feature_10", "feature_6"]
    assert "rests on 2 features" in " ".join(result.cautions)
    values[:, :400] += wave(age, 50)[:, None]
    broad = find_waves(Cohort(values, age))
    assert broad.decisive_features == broad.decisive_samples == []


def test_a_verdict_that_rests_on_a_few_samples_names_them():
    rng = np.random.default_rng(0)
    age, values = np.append(rng.uniform(20, 60, 60), [88, 89, 90]), rng.normal(size=(63, 80))
    values[60:] += rng.normal(0, 1.5, 80)
    named = set(find_waves(Cohort(values, age), rivals="none").decisive_samples)
    assert set() < named <= {"60", "61", "62"}


def test_no_result_depends_on_the_seed_or_the_order_of_the_columns():
    table = cohort_of("twins, betas", shape="wave").to_frame()
    first = find_waves(read(table))
    second = find_waves(read(table.sample(frac=1, axis=1, random_state=0)), seed=5)
    pd.testing.assert_frame_equal(first.rivals, second.rivals, atol=0, rtol=0.1)
    pd.testing.assert_frame_equal(first.crests.filter(like="age"), second.crests.filter(like="age"), rtol=1e-3)


def test_only_waves_fits_on_log_ages():
    with pytest.raises(InputError, match="logarithm of age"):
        loess(read(mice(np.random.default_rng(0)), age_scale="log"))


@pytest.mark.parametrize("transform", ["none", "log"])
def test_the_menopause_survives_and_men_have_none(real_data, transform):
    table = pd.read_csv(real_data / "nhanes_hormones.csv.gz").drop(columns=["SEQN", "stratum", "psu", "weight"])
    men, women = (find_waves(read(own, age_range="25:79", transform=transform)) for _, own in table.groupby("sex"))
    assert women.crests["age"].between(44, 52).any()
    assert not men.crests["age"].between(40, 56).any()


def test_sites_do_not_pass_for_aging_in_real_brains(real_data):
    table, rng = pd.read_csv(real_data / "brain_fcon1000.csv.gz"), np.random.default_rng(0)
    shuffled = [table.assign(age=table.groupby("site")["age"].transform(rng.permutation)) for _ in range(RUNS)]
    assert [ladder_of(read(own)).claim.verdict for own in shuffled].count("no-change") >= RUNS - 2


def test_a_part_of_the_features_is_challenged_by_a_column_that_shows_no_effect():
    rng, age = np.random.default_rng(0), np.repeat([3.0, 12, 24], 6)
    values = rng.normal(size=(18, 200)) + np.outer(age - 13, rng.normal(0, 0.04, 200))
    rin = pd.DataFrame({"RIN": 8 - (age - 13) / 9 + np.tile([-1.5, -0.9, -0.3, 0.3, 0.9, 1.5], 3)})
    ladder, part = ladder_of(Cohort(values, age, annotations=rin)), np.arange(100)
    assert "single features were not adjusted" in ladder.steps[0].note
    assert ladder.among(part).p_age > 10 * ladder.given.among(part).p_age
