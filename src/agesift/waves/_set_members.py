"""Which features each gene set holds."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agesift._errors import InputError
from agesift._wording import listing
from agesift.cohort._feature_annotation import FeatureAnnotation
from agesift.cohort._labels import folded
from agesift.stats._arrays import Indices

FEWEST_MEMBERS, MOST_MEMBERS = 5, 2000
MOST_SETS = 50_000


@dataclass(frozen=True)
class Matched:
    """Each set's features, and its number of identifiers that match none."""

    members: Mapping[str, Indices]
    unmatched: dict[str, int]
    n_identifiers: int
    n_unmatched: int

    @classmethod
    def of(cls, sets: Mapping[str, Collection[str]], features: "pd.Index[str]", about: FeatureAnnotation) -> "Matched":
        if not 0 < len(sets) <= MOST_SETS or any(isinstance(members, str) for members in sets.values()):
            raise InputError(f"gene_sets must hold 1 to {MOST_SETS:,} sets, each a list of identifiers.")
        places = about.places(features)
        keys = {name: {folded(str(member)) for member in members} for name, members in sets.items()}
        members = {
            name: np.array(sorted({k for key in own for k in places.get(key, ())}), dtype=np.intp)
            for name, own in keys.items()
        }
        if not any(FEWEST_MEMBERS <= len(found) <= MOST_MEMBERS for found in members.values()):
            raise InputError(
                f"No gene set matches {FEWEST_MEMBERS} to {MOST_MEMBERS:,} features. The sets have identifiers such as "
                f"{listing(next(iter(sets.values())), 3)}, and the features are {listing(features, 3)}."
            )
        everything = set().union(*keys.values())
        unmatched = {name: sum(key not in places for key in own) for name, own in keys.items()}
        return cls(members, unmatched, len(everything), sum(key not in places for key in everything))
