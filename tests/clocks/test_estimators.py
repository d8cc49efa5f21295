"""The clocks against scikit-learn's own checks of an estimator."""

import numpy as np
import pytest
import sklearn
from scipy import stats
from sklearn.model_selection import KFold, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from agesift import InputError, clocks
from agesift.clocks._methods import METHODS
from agesift.simulate import ClockScenario

COHORT = ClockScenario(n_samples=400, n_features=6, mean_age=70, slope_sd=0.08, association="identical").draw(0).cohort
X, AGE, OUTCOME = COHORT.chunk(slice(None)), COHORT.age, {"time": COHORT.time, "event": COHORT.event}


def with_deaths(kind):
    """The checks pass only X and y, so these clocks get an outcome that follows y."""

    def outcome(y):
        try:
            ranks = stats.rankdata(np.asarray(y).ravel().real.astype(float))
        except TypeError, ValueError:
            return {}
        return {"time": np.exp(-2 * ranks / len(ranks)) * (1 + np.arange(len(ranks)) % 3), "event": np.ones(len(ranks))}

    class WithDeaths(kind):
        def fit(self, X, y):
            return super().fit(X, y, **outcome(y))

        def predict(self, X, age=None):
            return super().predict(
                X, np.ones(np.shape(X)[:1] if hasattr(X, "shape") else len(np.asarray(X))) if age is None else age
            )

        def score(self, X, y):
            return super().score(X, y, **outcome(y))

    # Pickling finds a class by its name.
    WithDeaths.__qualname__ = f"{kind.__name__}WithDeaths"
    globals()[WithDeaths.__qualname__] = WithDeaths
    return WithDeaths


def is_refusal(error, declared):
    while error and not isinstance(error, InputError):
        error = error.__cause__ or error.__context__
    return error is not None and any(words in str(error) for words in declared)


@pytest.mark.parametrize("name", clocks.__all__)
def test_a_check_fails_only_on_data_that_the_clock_refuses_on_purpose(name):
    kind = getattr(clocks, name)
    estimator = (with_deaths(kind) if METHODS[kind.METHOD].learns_from_outcome else kind)(jobs=1)
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    failed = [one for one in results if one["status"] == "failed"]
    assert {
        one["check_name"]: one["exception"] for one in failed if not is_refusal(one["exception"], kind.refusals)
    } == {}
    assert len(failed) < len(results) / 2
    assert not any(is_refusal(one["exception"], ["learns from an outcome"]) for one in failed)


def test_each_clock_is_scored_by_what_it_was_trained_for():
    ridge, distance = clocks.RidgeClock().fit(X, AGE), clocks.DysregulationClock().fit(X, AGE)
    assert ridge.score(X, AGE) == pytest.approx(1 - np.mean((ridge.predict(X) - AGE) ** 2) / AGE.var())
    assert distance.score(X, AGE) == pytest.approx(
        np.corrcoef(stats.rankdata([distance.predict(X), AGE], axis=1))[0, 1]
    )
    people = ClockScenario(n_features=30, slope_sd=0.08, association="identical").draw(0).cohort
    values = people.chunk(slice(None))
    with_age, without = (clocks.KlemeraDoubalClock(use_age=flag).fit(values, people.age) for flag in (True, False))
    assert with_age.age_coef_ > 0
    assert with_age.score(values, people.age) == pytest.approx(without.score(values, people.age))


@pytest.mark.parametrize("kind", [clocks.CoxClock, clocks.GompertzClock, clocks.AccelerAgeClock])
def test_a_clock_of_deaths_is_scored_by_its_concordance_with_them(kind):
    clock = kind().fit(X, AGE, **OUTCOME)
    results, known = clock.predict(X, AGE), (COHORT.event[:, None] > 0) & (COHORT.time[:, None] < COHORT.time)
    assert clock.score(X, AGE, **OUTCOME) == pytest.approx((results[:, None] > results)[known].mean())
    with pytest.raises(InputError, match="learns from an outcome"):
        clock.score(X, AGE)
    with sklearn.config_context(enable_metadata_routing=True):
        assert cross_val_score(kind(), X, AGE, params=OUTCOME, cv=KFold(3, shuffle=True, random_state=0)).min() > 0.6
