"""What one simulated cohort says about the errors and the power of `find_waves`."""

import numpy as np
from rates import on_few_cohorts
from scipy import stats

from agesift.cohort._design import covariate_design
from agesift.parallel._chunks import tuned_for_chunks
from agesift.simulate._scenarios import CRESTS
from agesift.stats._splines import natural_spline, spline_knots
from agesift.waves._drivers import find_drivers
from agesift.waves._findings import feature_table
from agesift.waves._rate import rate_table
from agesift.waves._verdict import challenged
from agesift.waves.rivals._catalogue import RIVALS

LEVEL = 0.05


def false_discovery_proportion(q, truly):
    found = np.asarray(q <= LEVEL)
    return np.count_nonzero(found & ~truly) / max(np.count_nonzero(found), 1)


def plain_f_test(simulated):
    """p-values of the usual F tests of a 5-df spline: the larger of those against a line, and against no change."""
    cohort = simulated.cohort
    spline = natural_spline(cohort.age, spline_knots(cohort.age, 5))
    values = cohort.chunk(slice(None))
    designs = [np.column_stack([covariate_design(cohort), spline[:, :width]]) for width in (0, 1, 5)]
    flat, line, curve = (np.linalg.lstsq(design, values)[1] for design in designs)
    df = len(values) - designs[-1].shape[1]
    return np.maximum(
        *(stats.f.sf((rss - curve) / rank / (curve / df), rank, df) for rss, rank in ((flat, 5), (line, 4)))
    )


def ladder_of(cohort):
    """The verdict of `find_waves` with every rival, without the figures' data."""
    with tuned_for_chunks():
        return challenged(cohort, RIVALS)


def analyse(scenario, rng):
    simulated = scenario.draw(rng)
    return simulated, ladder_of(simulated.cohort)


def covered(simulated, ladder):
    """The target is the root mean square over features of the true means' local slopes. The true SD is 1."""
    frame = ladder.shown
    means = frame.model.by_row(simulated.means[simulated.cohort.input_rows[frame.study.samples]])
    target = np.sqrt(np.mean(((frame.rates[0].operator * frame.model.scales) @ means) ** 2, axis=1))
    band = rate_table(frame.curves)
    return np.all((band["low"] <= target + 1e-12) & (target <= band["high"])) if len(band) else np.nan


def on_noise(scenario, rng):
    return {"p_age": analyse(scenario, rng)[1].claim.p_age <= LEVEL}


def on_curves(scenario, rng):
    simulated, ladder = analyse(scenario, rng)
    return {"waves": ladder.claim.verdict == "waves", "band": covered(simulated, ladder)}


def on_lines(scenario, rng):
    simulated, ladder = analyse(scenario, rng)
    rejected = {"p_nonlinear": ladder.claim.p_nonlinear <= LEVEL, "waves": ladder.claim.verdict == "waves"}
    return rejected | {"band": covered(simulated, ladder)}


@on_few_cohorts
def on_some_curved(scenario, rng):
    simulated, ladder = analyse(scenario, rng)
    curved, q = simulated.shapes[0], feature_table(simulated.cohort.features, ladder)["q_nonlinear"]
    return {"fdr": false_discovery_proportion(q, curved), "power": np.mean(q[curved] <= LEVEL)}


def on_waves(scenario, rng):
    simulated, ladder = analyse(scenario, rng)
    truth, crests = np.array(CRESTS[scenario.trajectory]), ladder.claim.crests
    distance = np.abs(np.array([crest.age for crest in crests])[:, None] - truth)
    measures = {
        "power": len(crests) == len(truth) and bool((distance <= 3).any(axis=0).all()),
        "waves": len(crests) > len(truth),
        "band": covered(simulated, ladder),
        "drivers_found": 0.0,
    }
    if crests:
        nearest, drivers = distance.argmin(axis=1), find_drivers(ladder, simulated.cohort.features, crests)
        truly = simulated.shapes[nearest[drivers["crest"] - 1], drivers.index]
        measures |= {
            "interval": all(c.age_low <= age <= c.age_high for c, age in zip(crests, truth[nearest], strict=True)),
            "fdr": false_discovery_proportion(drivers["q"], truly),
            "drivers_found": np.mean(drivers["q"][truly] <= LEVEL),
        }
    return measures


def against_f_test(scenario, rng):
    simulated, ladder = analyse(scenario, rng)
    curved = simulated.shapes[0]
    return {
        "f_test": np.mean(plain_f_test(simulated)[curved] <= LEVEL),
        "power": np.mean(feature_table(simulated.cohort.features, ladder)["p_nonlinear"][curved] <= LEVEL),
    }
