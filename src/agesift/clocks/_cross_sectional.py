"""Clocks that learn from chronological age alone."""

from dataclasses import replace

import numpy as np

from agesift._wording import counted
from agesift.clocks._method import Method
from agesift.clocks._rule import Rule
from agesift.clocks._training import Training, UntrainableError
from agesift.clocks.kernels import _ridge as ridge_regression
from agesift.clocks.kernels._components import Components, short_gram
from agesift.stats._arrays import Floats, Indices, ratio

CV_FOLDS = 10
USUAL_L1_RATIO = 0.5
# Wide data are reduced to one principal component per this many samples, and no more than the next.
SAMPLES_PER_COMPONENT = 10
MOST_COMPONENTS = 100
MOST_DISTANCE_MARKERS = 500
YOUNG_ADULT_YEARS = 30
FEWEST_IN_REFERENCE = 10


def _regression_rule(training: Training, weights: Floats) -> Rule:
    markers, passed = training.regression[0], len(training.screened)
    capped = f"Of the {passed:,} markers that pass the screen, only the {len(markers):,} strongest are used."
    return Rule(training.spread(markers, weights), training.mean_age, notes=(capped,) * (len(markers) < passed))


def multiple_regression(training: Training) -> Rule:
    return _regression_rule(training, training.regression[1])


def equal_weights(training: Training) -> Rule:
    weights = training.regression[1]
    return _regression_rule(training, np.sign(weights) * np.abs(weights).mean())


def random_draws(training: Training, count: int) -> tuple[Indices, Floats]:
    """The regression's markers, and markers x draws of weights with its signs and about its size.

    A marker's draws depend on the seed and its position alone, so they are the same in every fold.
    """
    markers, weights = training.regression
    uniform = [np.random.default_rng([training.settings.seed, 1, marker]).random(count) for marker in markers]
    return markers, np.sign(weights)[:, None] * 2 * np.abs(weights).mean() * np.array(uniform)


def random_weights(training: Training) -> Rule:
    return _regression_rule(training, random_draws(training, 1)[1][:, 0])


def ridge(training: Training) -> Rule:
    # glmnet's path stops at a ten-thousandth of its first penalty, or a hundredth for wide data.
    least = 1e3 * (training.n - 1) * np.abs(training.correlations).max() * (1e-4 if training.n >= training.p else 1e-2)
    weights, held_out = ridge_regression.ridge(
        training.components,
        training.age - training.mean_age,
        training.folds(CV_FOLDS),
        training.runner,
        float(least) * training.settings.in_sample,
    )
    return Rule(weights, training.mean_age, held_out=None if held_out is None else training.mean_age + held_out)


def elastic_net(training: Training) -> Rule:
    # Loading Numba takes longer than most other clocks.
    from agesift.clocks.kernels._elastic_net import elastic_net as fit

    gram, folds = training.gram if training.n >= training.p else None, training.folds(CV_FOLDS)
    l1_ratio = training.settings.tuning.l1_ratio or USUAL_L1_RATIO
    weights, held_out, _, pressures = fit(training.z, training.standard_age, folds, l1_ratio, gram, training.runner)
    if not weights.any():
        raise UntrainableError("No marker predicts age.")
    return Rule(
        training.sd_age * weights,
        training.mean_age,
        held_out=training.mean_age + training.sd_age * held_out,
        pressures=pressures,
    )


def principal_component(training: Training) -> Rule:
    first = training.components_of(training.screened).leading(1)
    direction = np.where(first.moments(training.standard_age) < 0, -1.0, 1.0)
    weights = first.weights(direction * training.sd_age * np.sqrt((training.n - 1) / first.squares))
    return Rule(training.spread(training.screened, weights), training.mean_age)


def _few_components(samples: int) -> int:
    return int(np.clip(samples // SAMPLES_PER_COMPONENT, 1, MOST_COMPONENTS))


def _klemera_doubal(training: Training) -> tuple[Rule, float, float]:
    """The estimate from the markers alone, its precision, and the variance of biological age about chronological."""
    count = training.settings.tuning.components or (_few_components(training.n) if 2 * training.p > training.n else 0)
    r, components = training.correlations, training.components.leading(count) if count else None
    if components:
        sds = np.sqrt(components.squares / (training.n - 1))
        r = components.moments(training.standard_age) / (training.n - 1) / sds
    slopes, variances = r / training.sd_age, np.maximum(1 - r**2, 1e-12) * (training.n - 1) / (training.n - 2)
    precision = float((slopes**2 / variances).sum())
    weights = ratio(slopes / variances, precision)
    notes: tuple[str, ...] = ()
    if components:
        weights, notes = components.weights(weights / sds), (f"Fitted on {counted(len(r), 'principal component')}.",)
    strengths = np.abs(slopes) / np.sqrt(variances)
    typical_r = float(ratio(strengths @ np.abs(r), strengths.sum()))
    if typical_r < 1e-8:
        raise UntrainableError("No marker is correlated with age.")
    rule = Rule(weights, training.mean_age, notes=notes)
    error = (1 / typical_r**2 - 1) * np.ptp(training.age) ** 2 / (12 * np.count_nonzero(r))
    return rule, precision, float(np.var(rule(training.design, training.age) - training.age) - error)


def klemera_doubal_plain(training: Training) -> Rule:
    return _klemera_doubal(training)[0]


def klemera_doubal(training: Training) -> Rule:
    """With chronological age as a further marker."""
    plain, precision, variance = _klemera_doubal(training)
    if variance <= 0:
        note = (
            "The estimated variance of biological age is negative, so chronological age cannot be weighed in. This "
            "is the estimate from the markers alone."
        )
        return replace(plain, notes=(*plain.notes, note))
    share = precision / (precision + 1 / variance)
    return Rule(share * plain.weights, share * plain.intercept, age_weight=1 - share, notes=plain.notes)


def dysregulation(training: Training) -> Rule:
    """The Mahalanobis distance from the young."""
    settings, age = training.settings, training.age
    limit = settings.tuning.reference_age
    if limit is None:
        adult = YOUNG_ADULT_YEARS * (settings.one_year or -np.inf)
        enough = max(FEWEST_IN_REFERENCE, min(2 * training.p, training.n // 5))
        limit = adult if enough <= np.count_nonzero(age <= adult) <= training.n / 2 else float(np.quantile(age, 0.2))
    young = training.z[age <= limit]
    if len(young) < FEWEST_IN_REFERENCE:
        raise UntrainableError(
            f"The young reference needs {FEWEST_IN_REFERENCE} samples, and {len(young)} are aged {limit:g} or less."
        )
    centre = young.mean(axis=0)
    young -= centre
    components = Components.of(young, short_gram(young, training.runner))
    note = f"The reference is the {len(young):,} samples aged {limit:.4g} or less"
    if training.p > min(len(young) / 2, MOST_DISTANCE_MARKERS) or settings.tuning.components:
        components = components.leading(settings.tuning.components or _few_components(len(young)))
        note += f", on {counted(len(components.squares), 'principal component')}"
    whitening = components.weights(np.diag(np.sqrt((len(young) - 1) / components.squares)))
    return Rule(whitening, -centre @ whitening, link="distance", notes=(note + ".",))


METHODS = (
    Method("ridge", ridge),
    Method("mlr", multiple_regression),
    Method("equal", equal_weights),
    Method("random", random_weights, audited=False),
    Method("elastic-net", elastic_net, options=("l1_ratio",)),
    Method("kdm", klemera_doubal, options=("components",), takes_age=True),
    Method("kdm-plain", klemera_doubal_plain, options=("components",), audited=False),
    Method("pca", principal_component),
    Method("dysregulation", dysregulation, options=("components", "reference_age"), has_age_scale=False),
)
