"""How often `audit_clocks` errs when the markers know nothing of death, as a table of docs/calibration.md."""

import sys

from cells import label
from measures import LEVEL
from rates import narrowing, print_table

from agesift import audit_clocks
from agesift.clocks._methods import METHODS
from agesift.simulate import ClockScenario

COLUMNS = {name: (name, 0, 0.07) for name, method in METHODS.items() if method.audited} | {
    "claim": ("Any claim", 0, 0.07),
    "paired": ("Paired", 0, 0.07),
    "hazards": ("Hazards", 0, 0.07),
    "markers": ("Markers", 0, 0.07),
    "unbuilt": ("Not built", 0, 1),
}
CELLS = [
    ClockScenario(n_samples=n, n_features=p, mean_age=mean_age, divergence_sd=0.0, slope_sd=0.05, follow_up=15.0)
    for n, p, mean_age in ((1000, 12, 62.0), (300, 30, 75.0), (150, 300, 78.0))
]


@narrowing
def on_unrelated_markers(scenario, rng, only=None):
    methods = only if only and set(only) <= set(METHODS) else None
    result = audit_clocks(scenario.draw(rng).cohort, methods, n_random=0, seed=int(rng.integers(2**31)), jobs=1)
    clocks = result.clocks.set_index("clock")
    tested = clocks.dropna(subset="log_hr")
    paired = tested.drop(index="equal", errors="ignore").dropna(subset="vs_equal")
    return dict(tested["p"] <= LEVEL) | {
        "claim": bool(result.predictive),
        "paired": ((paired["vs_equal_low"] > 0) | (paired["vs_equal_high"] < 0)).mean(),
        "hazards": (tested["p_proportional"] <= LEVEL).mean(),
        "markers": result.markers["q"].min() <= LEVEL,
        "unbuilt": 1 - len(tested) / len(clocks),
    }


def jobs():
    return ((label(scenario), [(on_unrelated_markers, scenario, 0)]) for scenario in CELLS)


if __name__ == "__main__":
    sys.exit(print_table(__doc__, COLUMNS, jobs(), cohorts=300))
