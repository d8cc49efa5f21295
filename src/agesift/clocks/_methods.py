"""The ways to build a clock, by name."""

from collections.abc import Callable
from functools import cached_property

from agesift.clocks import _cross_sectional as cross_sectional
from agesift.clocks._outcome_trained import Learner
from agesift.clocks._rule import Rule
from agesift.clocks._training import Training

CROSS_SECTIONAL: dict[str, Callable[[Training], Rule]] = {
    "ridge": cross_sectional.ridge,
    "mlr": cross_sectional.multiple_regression,
    "equal": cross_sectional.equal_weights,
    "random": cross_sectional.random_weights,
    "elastic-net": cross_sectional.elastic_net,
    "kdm": cross_sectional.klemera_doubal,
    "kdm-plain": cross_sectional.klemera_doubal_plain,
    "pca": cross_sectional.principal_component,
    "dysregulation": cross_sectional.dysregulation,
}
OUTCOME_TRAINED: dict[str, Callable[[Learner], Rule]] = {
    "gompertz": Learner.gompertz,
    "cox": Learner.cox,
    "accelerage": Learner.accelerage,
}
METHODS = (*CROSS_SECTIONAL, *OUTCOME_TRAINED)
USING_AGE = ("kdm", "gompertz", "accelerage")
WITHOUT_AGE_SCALE = ("dysregulation", "cox")

ASSUMPTION = (
    "A clock trained on chronological age rests on the identical-association assumption: that a marker's association "
    "with age equals its association with aging beyond age. Data without outcomes cannot test that. Do not interpret "
    "such a clock's weights."
)


class Trainer:
    """Trains any of the methods on one training set, and does their common work once."""

    def __init__(self, training: Training) -> None:
        self.training = training

    @cached_property
    def _learner(self) -> Learner:
        return Learner(self.training)

    def rule(self, method: str) -> Rule:
        if method in OUTCOME_TRAINED:
            return OUTCOME_TRAINED[method](self._learner)
        return CROSS_SECTIONAL[method](self.training)
