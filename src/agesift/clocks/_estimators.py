"""The clocks as scikit-learn estimators."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from agesift._errors import InputError
from agesift.clocks._methods import ASSUMPTION, CROSS_SECTIONAL, Trainer
from agesift.clocks._people import checked_settings
from agesift.clocks._training import Outcome, Training
from agesift.cohort._cohort import Cohort
from agesift.parallel._chunks import tuned_for_chunks
from agesift.stats._arrays import Floats, ratio

__all__ = [
    "AccelerAgeClock",
    "CoxClock",
    "DysregulationClock",
    "ElasticNetClock",
    "EqualWeightsClock",
    "GompertzClock",
    "KlemeraDoubalClock",
    "MultipleRegressionClock",
    "PrincipalComponentClock",
    "RandomWeightsClock",
    "RidgeClock",
]


class _Clock(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Markers without gaps go in `X`, and chronological age in `y`. For a clock per sex, see `agesift.fit_clock`.

    Attributes
    ----------
    coef_, intercept_, age_coef_ : The weights, in the markers' own units.
    notes_ : What a user of the clock must know, its assumption included.
    """

    METHOD: ClassVar[str]

    def __init__(self, *, seed: int = 0, jobs: int | None = None) -> None:
        self.seed, self.jobs = seed, jobs

    def _method(self) -> str:
        return self.METHOD

    def fit(self, X: ArrayLike, y: ArrayLike, *, time: ArrayLike | None = None, event: ArrayLike | None = None) -> Self:
        """`time` is follow-up in the unit of age, and `event` 1 for death, for the clocks that learn from them."""
        values, age = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        # The cohort's order of rows fixes the folds, whatever the input's.
        cohort = Cohort(values, age, time=time, event=event)
        outcome = None
        if cohort.time is not None and cohort.event is not None:
            if not (cohort.time > 0).all() or np.isnan(cohort.event).any():
                raise InputError("Every row needs an event and a follow-up above 0. Leave the others out.")
            outcome = Outcome(cohort.time, cohort.event > 0)
        chosen = {name: value for name, value in self.get_params().items() if name != "use_age"}
        with tuned_for_chunks():
            training = Training(cohort.chunk(slice(None)), cohort.age, outcome, checked_settings(cohort, **chosen))
            self.rule_, self.scaling_ = Trainer(training).rule(self._method()), training.scaling
        self.coef_ = ratio(self.rule_.weights.T, self.scaling_.sds)
        self.intercept_, self.age_coef_ = self.rule_.intercept - self.coef_ @ self.scaling_.means, self.rule_.age_weight
        self.notes_ = [ASSUMPTION] * (self.METHOD in CROSS_SECTIONAL) + list(self.rule_.notes)
        return self

    def predict(self, X: ArrayLike, age: ArrayLike | None = None) -> Floats:
        """Some clocks take chronological age as a marker, and need `age`."""
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float64, reset=False)
        if self.rule_.needs_age and np.asarray(age).shape != (len(values),):
            raise InputError("This clock uses chronological age. Pass one for each row: predict(X, age=...).")
        return self.rule_(self.scaling_.standardised(values), np.asarray(age, dtype=float))


class MultipleRegressionClock(_Clock):
    """Least squares on the markers that pass a Bonferroni screen for correlation with age."""

    METHOD = "mlr"


class RidgeClock(_Clock):
    """Ridge regression on all markers, with the penalty chosen by 10-fold cross-validation."""

    METHOD = "ridge"


class ElasticNetClock(_Clock):
    """The elastic net, with the penalty chosen by 10-fold cross-validation. `l1_ratio` is glmnet's alpha."""

    METHOD = "elastic-net"

    def __init__(self, *, l1_ratio: float = 0.5, seed: int = 0, jobs: int | None = None) -> None:
        self.l1_ratio, self.seed, self.jobs = l1_ratio, seed, jobs


class KlemeraDoubalClock(_Clock):
    """Klemera and Doubal's estimate, from the markers alone or with chronological age as a further marker.

    It is fitted on `components` principal components if that is given, or the data are wide.
    """

    METHOD = "kdm"

    def __init__(self, *, use_age: bool = False, components: int | None = None, jobs: int | None = None) -> None:
        self.use_age, self.components, self.jobs = use_age, components, jobs

    def _method(self) -> str:
        return "kdm" if self.use_age else "kdm-plain"


class PrincipalComponentClock(_Clock):
    """The first principal component of the screened markers, with the mean and SD of age."""

    METHOD = "pca"


class EqualWeightsClock(_Clock):
    """The multiple regression's markers and signs, each with its mean absolute weight."""

    METHOD = "equal"


class RandomWeightsClock(_Clock):
    """The multiple regression's markers and signs, with uniform random weights."""

    METHOD = "random"


class DysregulationClock(_Clock):
    """The Mahalanobis distance from the samples up to `reference_age`. It has no age scale."""

    METHOD = "dysregulation"

    def __init__(
        self, *, reference_age: float | None = None, components: int | None = None, jobs: int | None = None
    ) -> None:
        self.reference_age, self.components, self.jobs = reference_age, components, jobs


class _OutcomeClock(_Clock):
    def __init__(self, *, preselect: bool = False, seed: int = 0, jobs: int | None = None) -> None:
        self.preselect, self.seed, self.jobs = preselect, seed, jobs


class GompertzClock(_OutcomeClock):
    """PhenoAge's recipe: the age at which the average person has the same 10-year risk of death."""

    METHOD = "gompertz"


class CoxClock(_OutcomeClock):
    """The log relative hazard from a ridge Cox model on the age scale. `preselect` screens the markers by age."""

    METHOD = "cox"


class AccelerAgeClock(_OutcomeClock):
    """The age at which a life table has the person's life expectancy, under accelerated Gompertz aging.

    `life_table` has the columns age and expectancy; by default it is the cohort's own. `coef_` acts on the log of the
    speed of aging, and `rule_.link` has the baseline's `log_rate` and `shape`.
    """

    METHOD = "accelerage"

    def __init__(
        self, *, life_table: Any = None, preselect: bool = False, seed: int = 0, jobs: int | None = None
    ) -> None:
        self.life_table, self.preselect, self.seed, self.jobs = life_table, preselect, seed, jobs
