"""The clocks as scikit-learn estimators."""

import inspect
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import spearmanr
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from agesift._errors import InputError
from agesift.clocks._method import ASSUMPTION, Method
from agesift.clocks._methods import METHODS, check_methods
from agesift.clocks._people import checked_settings
from agesift.clocks._training import Outcome, Training
from agesift.clocks._tuning import Tuning
from agesift.clocks.kernels._concordance import concordance
from agesift.cohort._cohort import Cohort
from agesift.parallel._chunks import tuned_for_chunks
from agesift.parallel._settings import Seed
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

_UNSCREENED = ("No marker passes the Bonferroni screen",)
_PARAMETERS = {
    "seed": ("int, Generator or None", "Fixes the folds and any random weights."),
    "jobs": ("int", "Threads; by default, or with -1, one per core."),
    "use_age": ("bool", "Take chronological age as a further marker."),
}


class _Clock(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Markers without gaps go in `X`, and chronological age in `y`. For a clock per sex, see `agesift.fit_clock`.

    They pass scikit-learn's `check_estimator`, except on the data that `refusals` names, which they refuse on purpose.
    """

    METHOD: ClassVar[str]
    # Words of the messages with which `fit` turns down data that cannot give this clock.
    refusals: ClassVar[tuple[str, ...]] = ()
    __metadata_request__fit: ClassVar = {"time": True, "event": True}
    __metadata_request__score: ClassVar = {"time": True, "event": True}

    def __init__(self, *, seed: Seed = 0, jobs: int | None = None) -> None:
        self.seed, self.jobs = seed, jobs

    def __init_subclass__(cls, **settings: Any) -> None:
        """Lists the parameters in the docstring, from where they are declared."""
        super().__init_subclass__(**settings)
        declared = {name: (one.kind.described, one.meaning) for name, one in Tuning.declarations().items()}
        entries = ["{} : {}\n    {}".format(name, *(declared | _PARAMETERS)[name]) for name in cls._get_param_names()]
        cls.__doc__ = "\n".join([inspect.cleandoc(cls.__doc__ or ""), "", "Parameters", "----------", *entries])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # Only a regression aims at the least error on age.
        tags.regressor_tags.poor_score = self.METHOD not in ("mlr", "ridge", "elastic-net")
        return tags

    def _method(self) -> Method:
        return METHODS[self.METHOD]

    def fit(self, X: ArrayLike, y: ArrayLike, *, time: ArrayLike | None = None, event: ArrayLike | None = None) -> Self:
        """Train the clock.

        Parameters
        ----------
        X : array_like
            Samples x markers.
        y : array_like
            Chronological ages.
        time, event : array_like, optional
            For the clocks that learn from deaths: follow-up in the unit of age, and 1 if it ended in death.

        Returns
        -------
        self
            With `coef_`, `intercept_` and `age_coef_` in the markers' own units, and in `notes_` what a user of the
            clock must know.
        """
        values, age = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2)
        parameters, method = self.get_params(), self._method()
        tuning = Tuning(**{name: parameters[name] for name in method.options})
        check_methods("method", [method.name], tuning, has_outcome=time is not None)
        # The cohort's order of rows fixes the folds, whatever the input's.
        cohort = _cohort(values, age, time, event)
        settings = checked_settings(cohort, tuning, parameters.get("seed", 0), self.jobs)
        with tuned_for_chunks():
            training = Training(cohort.chunk(slice(None)), cohort.age, _outcome(cohort), settings)
            self.rule_, self.scaling_ = method.train(training), training.scaling
        self.coef_ = ratio(self.rule_.weights.T, self.scaling_.sds)
        self.intercept_, self.age_coef_ = self.rule_.intercept - self.coef_ @ self.scaling_.means, self.rule_.age_weight
        self.notes_ = [*([] if method.learns_from_outcome else [ASSUMPTION]), *self.rule_.notes]
        return self

    def predict(self, X: ArrayLike, age: ArrayLike | None = None) -> Floats:
        """Apply the clock.

        Parameters
        ----------
        X : array_like
            Samples x markers.
        age : array_like, optional
            Chronological ages, for the clocks that take them as a marker.

        Returns
        -------
        ndarray
            Each sample's biological age or score.
        """
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float64, reset=False)
        if self.rule_.needs_age and np.asarray(age).shape != (len(values),):
            raise InputError("This clock uses chronological age. Pass one for each row: predict(X, age=...).")
        return self.rule_(self.scaling_.standardised(values), np.asarray(age, dtype=float))

    def score(
        self, X: ArrayLike, y: ArrayLike, *, time: ArrayLike | None = None, event: ArrayLike | None = None
    ) -> float:
        """Judge the clock by what it was trained for. Higher is better.

        Parameters
        ----------
        X : array_like
            Samples x markers.
        y : array_like
            Chronological ages.
        time, event : array_like, optional
            As for `fit`.

        Returns
        -------
        float
            For a clock that learns from deaths, Harrell's concordance of its results with them. For one without an age
            scale, their rank correlation with age. Otherwise the R² for age, of the markers' estimate alone if the
            clock also takes age.
        """
        method, age = self._method(), column_or_1d(y, dtype=np.float64)
        results = self.predict(X, age)
        if method.learns_from_outcome:
            check_methods("method", [method.name], Tuning(), has_outcome=time is not None)
            cohort = _cohort(results, age, time, event)
            outcome = _outcome(cohort)
            assert outcome is not None
            return concordance(outcome.time, outcome.event, results[cohort.input_rows])
        if not method.has_age_scale:
            return float(spearmanr(results, age).statistic)
        return float(r2_score(age, (results - self.age_coef_ * age) / (1 - self.age_coef_)))


def _cohort(values: Floats, age: Floats, time: ArrayLike | None, event: ArrayLike | None) -> Cohort:
    """As everywhere in scikit-learn, rows are matched by position and values taken as they are."""
    time, event = (None if given is None else np.asarray(given) for given in (time, event))
    return Cohort(values, age, time=time, event=event, transform="none", accept=("ages", "copies"))


def _outcome(cohort: Cohort) -> Outcome | None:
    if cohort.time is None or cohort.event is None:
        return None
    if not (cohort.time > 0).all() or np.isnan(cohort.event).any():
        raise InputError("Every row needs an event and a follow-up above 0. Leave the others out.")
    return Outcome(cohort.time, cohort.event > 0)


class MultipleRegressionClock(_Clock):
    """Least squares on the markers that pass a Bonferroni screen for correlation with age."""

    METHOD = "mlr"
    refusals = _UNSCREENED


class RidgeClock(_Clock):
    """Ridge regression on all markers, with the penalty chosen by 10-fold cross-validation."""

    METHOD = "ridge"


class ElasticNetClock(_Clock):
    """The elastic net, with the penalty chosen by 10-fold cross-validation. `l1_ratio` is glmnet's alpha."""

    METHOD = "elastic-net"

    def __init__(self, *, l1_ratio: float = 0.5, seed: Seed = 0, jobs: int | None = None) -> None:
        self.l1_ratio, self.seed, self.jobs = l1_ratio, seed, jobs


class KlemeraDoubalClock(_Clock):
    """Klemera and Doubal's estimate, from the markers alone or with chronological age as a further marker.

    It is fitted on `components` principal components if that is given, or the data are wide.
    """

    METHOD = "kdm"

    def __init__(self, *, use_age: bool = False, components: int | None = None, jobs: int | None = None) -> None:
        self.use_age, self.components, self.jobs = use_age, components, jobs

    def _method(self) -> Method:
        return METHODS["kdm" if self.use_age else "kdm-plain"]


class PrincipalComponentClock(_Clock):
    """The first principal component of the screened markers, with the mean and SD of age."""

    METHOD = "pca"
    refusals = _UNSCREENED


class EqualWeightsClock(_Clock):
    """The multiple regression's markers and signs, each with its mean absolute weight."""

    METHOD = "equal"
    refusals = _UNSCREENED


class RandomWeightsClock(_Clock):
    """The multiple regression's markers and signs, with uniform random weights."""

    METHOD = "random"
    refusals = _UNSCREENED


class DysregulationClock(_Clock):
    """The Mahalanobis distance from the samples up to `reference_age`. It has no age scale."""

    METHOD = "dysregulation"
    refusals = ("The young reference needs",)

    def __init__(
        self, *, reference_age: float | None = None, components: int | None = None, jobs: int | None = None
    ) -> None:
        self.reference_age, self.components, self.jobs = reference_age, components, jobs


class _OutcomeClock(_Clock):
    refusals = (
        "learns from an outcome",
        "This clock needs",
        "Mortality does not rise",
        "AccelerAge counts age from birth",
    )

    def __init__(self, *, preselect: bool = False, seed: Seed = 0, jobs: int | None = None) -> None:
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
        self, *, life_table: Any = None, preselect: bool = False, seed: Seed = 0, jobs: int | None = None
    ) -> None:
        self.life_table, self.preselect, self.seed, self.jobs = life_table, preselect, seed, jobs
