"""Shapes, shares, variance, groups, gene sets and replication, as tables of docs/calibration.md."""

import sys
from functools import partial

import findings
from cells import cell
from findings import Trial
from rates import print_table

SHAPE_COLUMNS = {
    **{name: (f"FDR, {name}", 0, 0.07) for name in findings.NAMED},
    "named": ("Curves named", 0, 1),
    "power": ("Waves found", 0, 1),
    "interval": ("Interval covers", 0.90, 1),
    "share": ("Share covered", 0.92, 1),
    "variance": ("False variance", 0, 0.07),
    "variance_fdr": ("In any feature", 0, 0.07),
    "variance_found": ("Variance found", 0, 1),
    "sets": ("False set", 0, 0.07),
}
GROUP_COLUMNS = {
    "level": ("False level", 0, 0.07),
    "slope": ("False slope", 0, 0.07),
    "measured": ("Reversal measured", 0, 1),
    "reversal": ("Reversal covered", 0.92, 1),
    "p_slopes": ("False slopes", 0, 0.07),
    "p_curvature": ("False curvature", 0, 0.07),
    "p_crests": ("False crest", 0, 0.07),
    "power": ("Power", 0, 1),
}
AWKWARD = {"ages": "bimodal", "noise": "exponential", "gaps": 0.1, "factors": 5}
MICE = [3.0] * 5 + [24.0] * 10


def shape_jobs():
    for measure, name, scenario, power in [
        (findings.on_shapes, "shapes", cell(1000, 60), 0.9),
        (findings.on_shapes, "shapes", cell(1000, 60, ages="gaussian", noise="exponential", gaps=0.1, factors=3), 0.9),
        (findings.on_shapes, "shapes", cell(300, 120, variance="late", noise="exponential"), 0),
        (findings.on_shapes, "shapes", cell(100, 600, ages="gaussian", variance="mixed"), 0),
        (findings.on_shapes, "shapes", cell(300, 60, most_visits=6), 0),
        (findings.on_straight_lines, "lines", cell(100, 300, **AWKWARD), 0),
        (findings.on_straight_lines, "lines", cell(40, 5000, ages="bimodal", noise="lognormal"), 0),
        (findings.on_straight_lines, "lines", cell(12, 1000, ages="tied"), 0),
        (findings.on_a_background, "a wave among accelerating features", cell(1000, 100, factors=3), 0.9),
        (findings.on_close_waves, "two close waves", cell(2000, 30), 0),
        (findings.on_sets_in_a_crest, "sets in a crest", cell(150, 200, factors=3), 0),
    ]:
        yield f"{Trial(scenario)}: {name}", [(measure, Trial(scenario), power)]


def group_jobs():
    for truth in (0.0, 0.5):
        for scenario in (cell(120, 300, **AWKWARD), cell(120, 2000, variance="late"), cell(200, 100, most_visits=6)):
            yield f"{Trial(scenario)}: reversal of {truth:g}", [(findings.on_a_treatment, Trial(scenario, truth), 0)]
        for name, settings in {
            "correlated": {"factors": 5},
            "skewed": {"noise": "exponential", "variance": "late"},
        }.items():
            trial = Trial(cell(15, 2000, ages=MICE, **settings), truth, late=True)
            yield (
                f"5 young, 5 old, 5 treated x 2,000, {name}: reversal of {truth:g}",
                [(findings.on_a_treatment, trial, 0)],
            )
    noisy = Trial(cell(95, 50), noisier=3.0)
    yield f"{noisy}: a sixth treated, with 3 times the SD in a fifth", [(findings.on_a_treatment, noisy, 0)]
    for name, trial, fill in (
        ("5 young, 5 old, 5 treated x 2,000", Trial(cell(15, 2000, ages=MICE), late=True), "gaps"),
        ("200 x 200", Trial(cell(200, 200)), "tied"),
        ("200 x 200", Trial(cell(200, 200)), "gaps"),
    ):
        yield f"{name}: noisier treated, {fill} under a limit", [(partial(findings.on_a_limit, fill=fill), trial, 0)]
    for scenario in (
        cell(300, 300, **AWKWARD),
        cell(80, 1000, variance="late", factors=2, factor_share=0.8),
        cell(400, 15),
    ):
        yield f"{Trial(scenario)}: unrelated halves", [(findings.on_unrelated_cohorts, Trial(scenario), 0)]
    trial = Trial(cell(380, 300, ages="gaussian", factors=5))
    yield f"{trial}: 300, then 80", [(findings.on_a_second_cohort, trial, 0.9)]


if __name__ == "__main__":
    sys.exit(print_table(__doc__, SHAPE_COLUMNS, shape_jobs()) | print_table(__doc__, GROUP_COLUMNS, group_jobs()))
