import numpy as np
import pandas as pd
import pytest
from calibrate_pace import against_the_best

from agesift import InputError, audit_clocks, pace, read
from agesift.cli import main
from agesift.simulate import PaceScenario


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"dropout": 0.15, "gaps": 0.05, "visit_factor": 0.1}])
def test_pace_is_near_the_best_predictor_and_its_intervals_cover(settings):
    found = pd.DataFrame(
        against_the_best(PaceScenario(**settings), np.random.default_rng(seed)) for seed in range(3)
    ).mean()
    assert found["shortfall"] < 0.05
    assert found["covers"] > 0.92


def test_a_pace_is_audited_from_the_last_visit(saved, tmp_path):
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
    cohort = read(out / "for_audit.csv", score="pace", **outcome)
    assert audit_clocks(cohort, [], n_random=0).clocks["low"][0] > 0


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
