"""The rivals in the order in which they are tried, and what to tell a user whose claim one of them explains."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import IntEnum

from agesift._errors import InputError, option
from agesift._wording import listing
from agesift.cohort._cohort import Cohort
from agesift.waves._assessment import Assessment
from agesift.waves.rivals import _design as design
from agesift.waves.rivals import _hidden as hidden
from agesift.waves.rivals import _scale as scale
from agesift.waves.rivals._birth_cohort import birth_cohort
from agesift.waves.rivals._challenge import Challenge
from agesift.waves.rivals._spread import spread


class Kind(IntEnum):
    """What a rival can fake, and how."""

    ANY_CHANGE = 0
    SHAPE_BY_DESIGN = 1
    SHAPE_BY_VALUES = 2


@dataclass(frozen=True)
class Rival:
    """`condition` completes a sentence such as 'Curved as given, but straight ...'."""

    challenge: Callable[[Cohort, Assessment], Challenge]
    kind: Kind
    condition: str
    advice: str


RIVALS = {
    "technical": Rival(
        design.technical,
        Kind.ANY_CHANGE,
        "once technical columns are allowed for",
        "Name them as covariates; in a new study, spread every age over every batch and site.",
    ),
    "composition": Rival(
        design.composition,
        Kind.ANY_CHANGE,
        "once the cohort's make-up at each age is allowed for",
        "Name these columns as covariates, or analyse their groups apart.",
    ),
    "covariates": Rival(
        design.curved_covariates,
        Kind.ANY_CHANGE,
        "once covariates may act nonlinearly",
        "Give the covariate on a scale on which it acts linearly, or as categories.",
    ),
    "related": Rival(
        design.related,
        Kind.ANY_CHANGE,
        "once related samples count as one",
        "More cages, litters or families would help; more samples from the same ones would not.",
    ),
    "hidden-groups": Rival(
        hidden.hidden_groups,
        Kind.ANY_CHANGE,
        "once groups of samples that share their noise are allowed for",
        "Look for an unrecorded batch, cage, family or repeated run in the column hidden_group of the samples' table.",
    ),
    "birth-cohort": Rival(
        birth_cohort,
        Kind.ANY_CHANGE,
        "within people",
        "The pattern lies between people, so report it as birth cohort or survival, not as aging.",
    ),
    "spread": Rival(
        spread,
        Kind.ANY_CHANGE,
        "once the noise's spread is allowed for",
        "A limit or skew turns a wider spread into a shift, which this study cannot tell from a real one. More "
        "samples, or values as measured and on a symmetric scale, could.",
    ),
    "mixtures": Rival(
        design.mixtures,
        Kind.SHAPE_BY_DESIGN,
        "once each group has its own line",
        "The groups' shares differ by age, so a curve would have to show within them.",
    ),
    "top-coding": Rival(
        design.top_coding,
        Kind.SHAPE_BY_DESIGN,
        "without the oldest class of ages",
        "If nobody in that class is older than its age, declare the ages exact.",
    ),
    "logarithm": Rival(
        scale.logarithm,
        Kind.SHAPE_BY_VALUES,
        "on another scale",
        "Analyse the values on that scale, on which their noise is also more symmetric.",
    ),
    "floors": Rival(
        scale.floors,
        Kind.SHAPE_BY_VALUES,
        "once detection limits are allowed for",
        "Keep to features that are well within the assay's range, or measure again with a wider one.",
    ),
    "scale": Rival(
        scale.scale,
        Kind.SHAPE_BY_VALUES,
        "on another scale",
        "Claim no curve, unless you can argue that the given scale is the one that matters.",
    ),
}


def chosen_rivals(given: str | Collection[str] | None, *, exact_ages: bool) -> list[str]:
    """In the catalogue's order."""
    parts = ["all"] if given is None else given.split(",") if isinstance(given, str) else given
    if not isinstance(parts, Collection):
        parts = [parts]
    names = {str(part).strip().lower().replace("_", "-") for part in parts}
    if names == {"all"}:
        names = set(RIVALS)
    if names != {"none"} and (unknown := sorted(names - set(RIVALS))):
        raise InputError(
            f"{option('rivals')} takes 'all', 'none', or some of {listing(RIVALS, len(RIVALS))}; not "
            f"{listing(map(repr, unknown))}."
        )
    return [name for name in RIVALS if name in names and not (exact_ages and name == "top-coding")]
