"""Every way to build a clock, by name. Each is declared beside its function."""

from collections.abc import Collection

from agesift._errors import InputError, option
from agesift._options import check_choice, refuse_unused
from agesift._wording import joined
from agesift.clocks import _cross_sectional, _outcome_trained
from agesift.clocks._tuning import Tuning

METHODS = {method.name: method for method in (*_cross_sectional.METHODS, *_outcome_trained.METHODS)}
OUTCOME_TRAINED = [name for name, method in METHODS.items() if method.learns_from_outcome]
CROSS_SECTIONAL = [name for name in METHODS if name not in OUTCOME_TRAINED]


def check_methods(keyword: str, names: Collection[str], tuning: Tuning, *, has_outcome: bool) -> None:
    """Each must exist and be possible, and each option must be used by one of them."""
    for name in names:
        check_choice(keyword, name, METHODS)
        if METHODS[name].learns_from_outcome and not has_outcome:
            raise InputError(f"'{name}' learns from an outcome. Give it with {option('time')} and {option('event')}.")
    for given, value in tuning.given().items():
        users = [name for name, method in METHODS.items() if given in method.options]
        if not set(users) & set(names):
            refuse_unused(f"on any method but {joined(users)}", **{given: value})
