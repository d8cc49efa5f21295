"""What a clock method is: a function from training rows to a rule, and the traits that the rest of agesift asks for."""

from collections.abc import Callable
from dataclasses import dataclass

from agesift.clocks._rule import Rule
from agesift.clocks._training import Training

ASSUMPTION = (
    "A clock trained on chronological age rests on the identical-association assumption: that a marker's association "
    "with age equals its association with aging beyond age. Data without outcomes cannot test that. Do not interpret "
    "such a clock's weights."
)


@dataclass(frozen=True)
class Method:
    """`options` names the fields of `Tuning` that it uses. The audit builds it unless `audited` is false."""

    name: str
    train: Callable[[Training], Rule]
    options: tuple[str, ...] = ()
    learns_from_outcome: bool = False
    takes_age: bool = False
    has_age_scale: bool = True
    audited: bool = True
