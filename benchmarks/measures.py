"""What one simulated cohort says about the errors and the power of `find_waves`."""

import numpy as np
from scipy import stats

from agesift import find_waves
from agesift.cohort._design import covariate_design
from agesift.simulate._scenarios import CRESTS
from agesift.stats._splines import natural_spline, spline_knots
from agesift.waves._model import local_slopes

LEVEL = 0.05


def false_discovery_proportion(q, truly):
    found = np.asarray(q <= LEVEL)
    return np.count_nonzero(found & ~truly) / max(np.count_nonzero(found), 1)


def band_target(simulated, result):
    """The root mean square over features of the true means' local slopes. The true SD is 1."""
    cohort, scales = simulated.cohort, np.sqrt(result.samples["weight"].to_numpy())
    gap_share = 1 - result.features["n"].mean() / cohort.n_samples
    slopes = local_slopes(cohort, covariate_design(cohort) * scales[:, None], scales, gap_share)
    means = simulated.means[cohort.samples.astype(int)]
    return np.sqrt(np.mean(((slopes.operator * scales) @ means) ** 2, axis=1))


def plain_f_test(simulated):
    """p-values of the usual F test of a 5-df spline against a straight line."""
    cohort = simulated.cohort
    spline = natural_spline(cohort.age, spline_knots(cohort.age, 5))
    values = cohort.chunk(slice(None))
    designs = [np.column_stack([covariate_design(cohort), columns]) for columns in (spline[:, 0], spline)]
    line, curve = (np.linalg.lstsq(design, values)[1] for design in designs)
    df = len(values) - designs[1].shape[1]
    return stats.f.sf((line - curve) / 4 / (curve / df), 4, df)


def analyse(scenario, rng):
    simulated = scenario.draw(rng)
    return simulated, find_waves(simulated.cohort, seed=int(rng.integers(2**31)), jobs=1)


def covered(simulated, result):
    target = band_target(simulated, result)
    return bool(np.all((result.rate["low"] <= target + 1e-12) & (target <= result.rate["high"])))


def on_noise(scenario, rng):
    _, result = analyse(scenario, rng)
    return {"p_age": result.p_age <= LEVEL}


def on_curves(scenario, rng):
    simulated, result = analyse(scenario, rng)
    return {"waves": result.verdict == "waves", "band": covered(simulated, result)}


def on_lines(scenario, rng):
    simulated, result = analyse(scenario, rng)
    rejected = {"p_nonlinear": result.p_nonlinear <= LEVEL, "waves": result.verdict == "waves"}
    return rejected | {"band": covered(simulated, result)}


def on_some_curved(scenario, rng):
    simulated, result = analyse(scenario, rng)
    curved, q = simulated.shapes[0], result.features["q_nonlinear"]
    return {"fdr": false_discovery_proportion(q, curved), "power": np.mean(q[curved] <= LEVEL)}


def on_waves(scenario, rng):
    simulated, result = analyse(scenario, rng)
    truth, crests = np.array(CRESTS[scenario.trajectory]), result.crests
    distance = np.abs(crests["age"].to_numpy()[:, None] - truth)
    measures = {
        "power": len(crests) == len(truth) and bool((distance <= 3).any(axis=0).all()),
        "waves": len(crests) > len(truth),
        "band": covered(simulated, result),
    }
    if len(crests):
        nearest, drivers = distance.argmin(axis=1), result.drivers
        inside = (crests["age_low"] <= truth[nearest]) & (truth[nearest] <= crests["age_high"])
        positions = simulated.cohort.features.get_indexer(drivers["feature"])
        truly = simulated.shapes[nearest[drivers["crest"] - 1], positions]
        measures |= {
            "interval": inside.all(),
            "fdr": false_discovery_proportion(drivers["q"], truly),
            "drivers_found": np.mean(drivers["q"][truly] <= LEVEL),
        }
    return measures


def against_f_test(scenario, rng):
    simulated, result = analyse(scenario, rng)
    curved = simulated.shapes[0]
    return {
        "f_test": np.mean(plain_f_test(simulated)[curved] <= LEVEL),
        "power": np.mean(result.features["p_nonlinear"][curved] <= LEVEL),
    }
