"""Each tuning number of `find_waves` switched off, in a cell that needs it, as the table of docs/method.md."""

import argparse
import re
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import calibrate_rivals as rivals
import calibrate_small as small
import findings
import measures
import nuisances
import numpy as np
from cells import CORRELATED, cell, label
from rates import one_cohort

from agesift import Cohort
from agesift.simulate import Scenario
from agesift.waves import _tuning as tuning
from agesift.waves._designs import CURVE, FLAT
from agesift.waves._model import Model
from agesift.waves._study import Study

TAIL_COHORTS = 50


def lines(*size, **settings):
    return measures.on_lines, cell(*size, slope_sd=0.02, **settings)


def curved(*size, effect, **settings):
    return measures.on_some_curved, cell(*size, trajectory="quadratic", share=0.1, effect=effect, **settings)


def experiment(replicates, kind="Gaussian", **settings):
    return small.on_lines, small.Experiment(replicates, kind=kind, effect=small.DESIGNS[replicates], **settings)


def design(name, n_samples, ages, *changes, n_features=300, measure=rivals.on_lines):
    return measure, nuisances.Design(name, n_samples, ages, changes, n_features)


def changing(design, rng):
    cohort, _ = design.draw(rng)
    ladder = measures.ladder_of(cohort)
    found = np.mean(measures.feature_table(cohort.features, ladder)["q_age"] <= measures.LEVEL)
    return {"found": found, "no-change": ladder.claim.verdict == "no-change"}


def found_in_error(design, rng):
    drawn = design.draw(rng)
    ladder = measures.ladder_of(drawn.cohort if isinstance(design, Scenario) else drawn[0])
    return {"groups": ladder.adjusted.study.hidden is not None, "factors": ladder.given.model.factors.size > 0}


def cresting(design, rng):
    return {"crests": bool(measures.ladder_of(design.draw(rng)[0]).given.crests)}


def far_tail(experiment, rng):
    """The features that a cohort's test would find in error at Bonferroni's level, from those of many more cohorts."""
    model = Model(Study.of(experiment.draw(rng)[0]))
    many = replace(experiment, n_features=TAIL_COHORTS * experiment.n_features)
    fresh = Study.of(many.draw(rng)[0]).load(slice(None))
    test = model.feature_noise.test(model.models, FLAT, CURVE, CURVE)
    p = test.p_values(model.fit(fresh, model.models), fresh.origin)
    return {"tail": np.sum(p <= measures.LEVEL / experiment.n_features) / TAIL_COHORTS}


def switched_on(experiment, rng, off=0.2):
    """A twentieth of the genes go from `off` reads to 300 in the oldest group, whose counts are all more dispersed."""
    group = np.repeat(np.arange(len(experiment.replicates)), experiment.replicates)
    is_old, is_switched = (group == group[-1])[:, None], np.arange(experiment.n_features) % 20 == 0
    means = np.where(is_switched, np.where(is_old, 300, off), np.exp(rng.normal(3, 2.5, experiment.n_features)))
    dispersions = np.where(is_old, 0.25, 0.05)
    counts = rng.poisson(means * rng.gamma(1 / dispersions, dispersions, means.shape))
    cohort = Cohort(np.log2(counts + 1), 3 + 7 * group, transform="none")
    q = measures.feature_table(cohort.features, measures.ladder_of(cohort))["q_age"]
    return {"found": np.mean(q[is_switched] <= measures.LEVEL)}


def cut_off(panel, rng):
    """Noise that widens with age under a limit at 0. The panel's name says what stands for the values beyond it."""
    age = rng.uniform(20, 90, panel.n_samples)
    noise = rng.normal(size=(panel.n_samples, panel.n_features)) * np.interp(age, [20, 90], [1, 2.5])[:, None]
    if "filled" in panel.name:
        values = noise + np.linspace(-1, 1.5, panel.n_features)
        values = np.where(values < 0, 0, values + 10)
    else:
        values = np.where(noise < -1, np.nan, noise + 1)
        values[:, 0] = np.where(rng.random(panel.n_samples) < 0.2, np.nan, -rng.lognormal(size=panel.n_samples))
    ladder = measures.ladder_of(Cohort(values, age, transform="none", accept=["codes"]))
    return {"p_age": ladder.claim.p_age <= measures.LEVEL}


def planted(*size, **settings):
    return measures.on_waves, cell(*size, trajectory="wave", **settings)


MICE = (nuisances.mouse_ages,)
CAGES = design("cages", 40, MICE, nuisances.cages, nuisances.cage_column, measure=rivals.on_a_wave)
TIGHT_BATCHES = design("a batch that is nearly age", 20, (), nuisances.tight_batches, measure=changing)
IDLE_RIN = design("a RIN without effect", 15, (*MICE, nuisances.steep), nuisances.idle_rin, measure=changing)
POOLS = design("a tenth are pools", 100, (), nuisances.quiet_samples, n_features=1000, measure=changing)
SKEWED_FACTOR = design("a skewed factor", 200, (), nuisances.skewed_factor, measure=found_in_error)
PANEL = design("a panel measured in the old", 170, (), nuisances.panel_in_the_old, n_features=1500, measure=cresting)
NOISY_GAPS = design(
    "many gaps where features are noisier",
    100,
    (),
    partial(nuisances.noisy_gaps, times=3, lacking=0.75),
    n_features=5000,
    measure=cresting,
)
GAPS_IN_THE_NOISY = small.Experiment((5, 5), kind=small.A_FEW_NOISY, gaps=0.6, only_noisy=True)
LIMITED = small.Experiment((100, 100), 500, "rising variance", limit="tied")
PLATES = small.Experiment((6, 6), 1000, "rising variance", effect=2.5, limit="plates", one_level=True)
# The constant, the value that switches it off, the rate that shows it, and the cell.
GUARDS = [
    ("FEW_UNITS", 0, "found", experiment((3, 3))),
    ("TINY_STUDY", 0, "found", (small.on_lines, small.Experiment((3, 8), kind=small.A_FEW_NOISY, effect=2.6))),
    ("SPLINE_DF", 2, "power", (measures.against_f_test, cell(100, 100, trajectory="two-waves", effect=2.5))),
    ("SMALL_SPLINE_DF", 5, "power", curved(16, 500, effect=4)),
    ("UNITS_PER_DF", 1, "power", curved(24, 300, effect=4, covariates=True)),
    ("BANDWIDTHS_IN_RANGE", 4, "power", (measures.on_waves, cell(200, 200, trajectory="two-waves"))),
    ("MANY_FEATURES", 1, "band", lines(1000, 3, variance="mixed", noise="lognormal")),
    ("FEATURES_PER_DF", 2, "p_age", (small.on_noise, small.Experiment((3, 3), 10, "counts"))),
    ("PRIOR_RESIDUALS", 1e-3, "band", lines(20, 3, ages="gaussian", variance="late")),
    ("FEATURES_FOR_OWN_WEIGHTS", 1e-3, "p_nonlinear", lines(1000, 10, variance="mixed", noise="lognormal")),
    ("CLEAR_SKEWNESS", np.inf, "p_nonlinear", lines(300, 1000, variance="mixed", noise="lognormal", most_visits=2)),
    ("CLEARANCE", 1, "factors", (found_in_error, cell(100, 300, variance="mixed", slope_sd=0.02))),
    ("ALIKE_SPAN", 0, "crests", PANEL),
    ("KAPPA", 0, "p_nonlinear", lines(32, 5000, variance="middle", noise="lognormal")),
    ("LEAST_SHARE", 1e-6, "found", POOLS),
    ("CREST_SHARE", 1e-9, "power", CAGES),
    ("SANDWICH_ONLY_FROM", 50, "power", curved(100, 500, effect=4, ages="gaussian")),
    ("SHARE_PER_DISORDER", 0, "fdr", curved(100, 500, effect=6, ages="gaussian", variance="mixed")),
    ("MOST_VARIANCE_RATIO", 1e9, "power", curved(100, 200, effect=6, ages="gaussian", **CORRELATED)),
    ("MOST_DISPUTED", 1e9, "found", (partial(switched_on, off=0), small.Experiment((20, 5), 500, "switched on"))),
    ("TAIL_MARGIN", 1, "tail", (far_tail, small.Experiment((4, 60), 1000, small.A_FEW_NOISY))),
    ("LOPSIDED_DRAWS", 1, "tail", (far_tail, small.Experiment((4, 60), 1000, small.OWN_VARIANCES, own_ages=True))),
    ("STEPS_BY_GAPS", 0, "tail", (far_tail, GAPS_IN_THE_NOISY)),
    ("STRONG_SKEW", np.inf, "found", experiment((2, 6, 3), "skew")),
    ("MINORITY", 0, "found", (small.on_lines, small.Experiment((200, 18), 1000, effect=1.1, own_ages=True))),
    ("APART", 1, "found", (small.on_lines, small.Experiment((10, 300), 1000, effect=1.5, own_ages=True))),
    ("HARMLESS_KIN", 0, "found", (small.on_lines, small.Experiment((4, 250), 1000, effect=2.2, siblings=True))),
    ("SCALE_BIAS_PER_KURTOSIS", 0, "band", lines(100, 1000, noise="lognormal")),
    ("MOST_INFLATION", np.inf, "power", planted(200, 300, effect=2, gaps=0.5, gaps_in_old=True)),
    ("GAP_FLOOR_ERROR", 0, "crests", NOISY_GAPS),
    ("MARGIN", 0, "waves", design("lowest 30% imputed", 150, (nuisances.steep,), nuisances.imputed, n_features=5000)),
    ("HINT", 0, "slowing", (findings.on_shapes, findings.Trial(cell(100, 600, ages="gaussian", variance="mixed")))),
    ("NEARLY_AGE", 1, "no-change", TIGHT_BATCHES),
    ("LOOSELY_AGE", 0, "found", IDLE_RIN),
    ("SHIFT_OF_ALL", np.inf, "p_age", (small.on_noise, LIMITED)),
    ("SHIFT_OF_ONE", np.inf, "fdr", (small.on_lines, replace(LIMITED, effect=0.6))),
    ("HIDDEN_CUT", 0, "p_age", (small.on_noise, replace(LIMITED, limit="background", one_level=True))),
    ("UNSEEN_LIFT", 0, "p_age", (small.on_noise, replace(LIMITED, limit="imputed"))),
    ("FURTHEST_LIFT", 1e9, "found", (switched_on, small.Experiment((8, 3), 500, "switched on"))),
    ("FAR_FILL", 1e9, "p_age", design("filled in far under a limit", 800, (), n_features=4, measure=cut_off)),
    ("MOST_SKEW_Z", np.inf, "p_age", design("low gaps, one long lower tail", 1000, (), n_features=8, measure=cut_off)),
    ("WINDOW_SHARE", 0, "waves", design("lowest 30% imputed at random", 300, (nuisances.steep,), nuisances.imputed)),
    ("FEWEST_FILLED", 40, "p_nonlinear", design("a limit per plate", 300, (nuisances.steep,), nuisances.plate_floors)),
    ("REPEATED_TIES", 1e9, "fdr", (small.on_lines, PLATES)),
    ("LEAST_BLOCK_FIT", 0, "groups", SKEWED_FACTOR),
    ("FEW_BLOCKS", 0, "groups", SKEWED_FACTOR),
    ("LEAST_CLARITY", 0, "found", design("mice", 40, MICE, measure=changing)),
    ("CROWDING", 0, "groups", (found_in_error, cell(500, 100, slope_sd=0.02))),
    ("MOST_RELATIVES", 1000, "p_nonlinear", design("unrecorded batches", 300, (), nuisances.batches, n_features=2000)),
]
RATES = {
    "p_age": "false change",
    "p_nonlinear": "false nonlinearity",
    "waves": "false waves",
    "crests": "false waves before the rivals",
    "tail": "a false feature",
    "fdr": "FDR",
    "band": "band covers",
    "found": "features found",
    "power": "power",
    "slowing": "FDR, slowing",
    "groups": "hidden groups in error",
    "factors": "noise factors in error",
    "no-change": "real change called none",
}


def with_and_without(guard, seed, number):
    """On the same cohort."""
    name, off, rate, (measure, scenario) = guard
    kept = one_cohort(measure, scenario, seed, number)[rate]
    with patch.object(tuning, name, off):
        return kept, one_cohort(measure, scenario, seed, number)[rate]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=40)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="run the constants that match this regular expression")
    options = parser.parse_args()
    print("| Constant | Value | Off | Cell | Rate | With | Without |\n|---|--:|--:|---|---|--:|--:|")
    with ProcessPoolExecutor(options.jobs) as pool:
        for guard in GUARDS:
            name, off, rate, (_, scenario) = guard
            if re.search(options.only, name):
                pairs = list(pool.map(partial(with_and_without, guard, options.seed), range(options.cohorts)))
                kept, without = 100 * np.nanmean(np.array(pairs, dtype=float), axis=0)
                where = label(scenario) if isinstance(scenario, Scenario) else repr(scenario)
                cells = f"`{name}`", f"{getattr(tuning, name):g}", f"{off:g}", where, RATES[rate]
                print("|", " | ".join(cells), f"| {kept:.1f} | {without:.1f} |", flush=True)


if __name__ == "__main__":
    main()
