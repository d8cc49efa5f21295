"""The options of single clock methods. The command's help loads this module, so it must stay free of NumPy."""

import math
from dataclasses import dataclass
from typing import Any

from agesift._declaration import FLAG, TABLE, Declared, Kind, declared
from agesift._options import number_above, whole_number

SHARE = Kind("float", float, lambda keyword, given: number_above(keyword, given, 0, 1))
COUNT = Kind("int", int, lambda keyword, given: whole_number(keyword, given, 1))
AGE = Kind("float", float, lambda keyword, given: number_above(keyword, given, -math.inf))


@dataclass(frozen=True, kw_only=True)
class Tuning(Declared):
    l1_ratio: float | None = declared(
        SHARE, "The elastic net's share of lasso (glmnet's alpha); by default 0.5.", "Clock"
    )
    components: int | None = declared(
        COUNT, "Principal components for kdm and dysregulation; by default only for wide data.", "Clock"
    )
    reference_age: float | None = declared(AGE, "The oldest age in dysregulation's young reference.", "Clock")
    preselect: bool | None = declared(FLAG, "Screen the markers by age before learning from deaths.", "Clock")
    life_table: Any = declared(TABLE, "AccelerAge's reference, with the columns age and expectancy.", "Clock")
