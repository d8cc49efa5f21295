"""Small experiments, beside limma's moderated F test, as a table of docs/calibration.md."""

import sys
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from measures import LEVEL, false_discovery_proportion, ladder_of
from rates import print_table
from scipy import optimize, special, stats

from agesift import Cohort
from agesift.simulate._scenarios import NOISE
from agesift.stats._fdr import benjamini_hochberg
from agesift.waves._contrasts import contrasts
from agesift.waves._findings import feature_table

COLUMNS = {
    "p_age": ("False change", 0, 0.07),
    "p_nonlinear": ("False nonlinearity", 0, 0.07),
    "verdict": ("Change found", 0, 1),
    "fdr": ("FDR", 0, 0.07),
    "fdr_trend": ("FDR, trend", 0, 0.07),
    "found": ("Features found", 0, 1),
    "limma_found": ("limma finds", 0, 1),
    "limma_fdr": ("limma's FDR", 0, 1),
    "power": ("Ours over limma's", 0, np.inf),
}
# The replicates at each age, and the change in SDs at which limma finds about 80%.
DESIGNS = {(3, 3): 3.0, (5, 5): 2.35, (3, 3, 3): 3.3, (3, 3, 3, 3): 3.35, (4, 4, 4, 4, 4): 2.85, (2, 6, 3): 3.6}
KINDS = ("Gaussian", "rising variance", "skew", "skew and rising variance", "counts")
# Each feature draws its SD anew at each age, with so much scatter in the logarithm.
OWN_VARIANCES, LOG_SD_SCATTER = "own variances", 0.6
# A twentieth of the features have three times the SD at the age with the fewest replicates.
A_FEW_NOISY = "a few noisy at one age"
# A tenth of the features are 20 SDs lower in a random half of the samples.
DROPOUTS = "dropouts"
UNBALANCED = {(3, 8): 2.6, (6, 24): 1.7}
# Large enough to find every noise factor, and small enough for each sample to matter to them.
MEDIUM = {(8, 8, 8, 8): 2.0, (15, 15): 1.35, (6, 24): 1.7}
# A small reference group beside a large cohort.
LOPSIDED = {(4, 60): 2.4, (10, 300): 1.5, (200, 18): 1.1}
# With a detection limit.
LIMITED = {(3, 3): 3.0, (6, 6): 2.2, (8, 8, 8): 2.0, (100, 100): 0.6}
UNSEEN_KINDS = ("imputed", "background", "plates", "normalised ties")
UNSEEN_LIMITS = {(6, 6): 2.5, (40, 40): 1.0}
LOPSIDED_KINDS = ("Gaussian", "skew and rising variance", OWN_VARIANCES, A_FEW_NOISY)


def beyond_a_limit(values, floor, kind, rng):
    """Imputation has Perseus's defaults: 1.8 of a sample's SDs under its mean, and 0.3 wide."""
    if kind == "imputed":
        measured = np.ma.masked_less(values, floor)
        shifts = rng.normal(-1.8, 0.3, values.shape) * measured.std(axis=1, keepdims=True).data
        return np.where(values < floor, measured.mean(axis=1, keepdims=True).data + shifts, values)
    if kind == "background":
        return np.logaddexp(values, floor + rng.normal(0, 0.3, values.shape))
    if kind == "normalised ties":
        return np.maximum(values, floor) + rng.normal(0, 0.2, (len(values), 1))
    if kind == "plates":
        floors = floor + rng.normal(0, 0.3, (4, values.shape[1]))
        return np.maximum(values, floors[rng.integers(len(floors), size=len(values))])
    return np.where(values < floor, {"tied": floor, "gaps": np.nan, "filled": floor - 5}[kind], values)


@dataclass(frozen=True, repr=False)
class Experiment:
    """A tenth of the features change along a line, by `effect` SDs from the youngest age to the oldest.

    With `own_ages`, each sample is up to two months from its group's age. With `siblings`, the last two are related.
    The smallest group lacks a share `gaps` of its values: with `only_noisy`, of those of the few noisy features.
    With a `limit`, the lowest quarter of all values are as `beyond_a_limit` leaves them. The features' levels then
    have an SD of 3, unless there is `one_level`.
    """

    replicates: tuple
    n_features: int = 2000
    kind: str = "Gaussian"
    correlated: bool = False
    effect: float = 0.0
    own_ages: bool = False
    siblings: bool = False
    gaps: float = 0.0
    only_noisy: bool = False
    limit: str = ""
    one_level: bool = False

    def __repr__(self):
        sizes = "+".join(map(str, self.replicates))
        notes = ", correlated" * self.correlated + ", own ages" * self.own_ages + ", two siblings" * self.siblings
        notes += f", {self.gaps:.0%} gaps in {'those' if self.only_noisy else 'the smallest'}" * (self.gaps > 0)
        notes += f", {self.limit} under a limit" * bool(self.limit) + ", one level" * self.one_level
        return f"{sizes} x {self.n_features:,}, {self.kind}{notes}"

    def draw(self, rng):
        group = np.repeat(np.arange(len(self.replicates)), self.replicates)
        age = np.linspace(3, 24, len(self.replicates))[group]
        if self.own_ages:
            age += rng.uniform(-2, 2, len(age))
        position, n, p = (age - 3) / 21, len(age), self.n_features
        changing = np.arange(p) < p // 10 * (self.effect > 0)
        draw = NOISE["exponential" if "skew" in self.kind else "gaussian"]
        noise = draw(rng, (n, p))
        if self.correlated:
            loadings = rng.standard_normal((5, p))
            noise = np.sqrt(0.7) * noise + np.sqrt(0.3) * draw(rng, (n, 5)) @ (
                loadings / np.linalg.norm(loadings, axis=0)
            )
        sds = 1 + 3 * position * ("rising" in self.kind)
        noise *= sds[:, None] / np.sqrt(np.mean(sds**2))
        if self.kind == OWN_VARIANCES:
            own = np.exp(rng.normal(-(LOG_SD_SCATTER**2), LOG_SD_SCATTER, (len(self.replicates), p)))
            noise *= np.repeat(own, self.replicates, axis=0)
        may_lack = is_smallest = (group == np.argmin(self.replicates))[:, None]
        if self.kind == A_FEW_NOISY:
            is_noisy = is_smallest & (rng.random(p) < 0.05)
            noise[is_noisy] *= 3
            may_lack = is_noisy if self.only_noisy else is_smallest
        if self.gaps:
            noise[may_lack & (rng.random((n, p)) < self.gaps)] = np.nan
        change = np.outer(position - 0.5, self.effect * changing * rng.choice([-1, 1], p))
        if self.kind == DROPOUTS:
            noise[(rng.random((n, p)) < 0.5) & (np.arange(p) >= p - p // 10)] = -20
        if self.limit:
            values = change + noise + rng.normal(0, 0 if self.one_level else 3, p)
            floor = np.quantile(values, 0.25)
            kept = np.count_nonzero(values > floor, axis=0) > 1
            return Cohort(beyond_a_limit(values[:, kept], floor, self.limit, rng), age), changing[kept]
        if self.kind != "counts":
            litters = np.arange(n).clip(max=n - 2) if self.siblings else None
            return Cohort(change + noise, age, related=litters), changing
        means, dispersions = np.exp(rng.normal(5, 1.5, p)), 0.02 + rng.exponential(0.03, p)
        rates = means * rng.uniform(0.5, 2, (n, 1)) * np.exp(change * np.sqrt(dispersions + 1 / means))
        # Wilson and Hilferty's gamma quantiles, which keep the noise's correlations.
        gammas = np.maximum(1 - dispersions / 9 + noise * np.sqrt(dispersions) / 3, 0) ** 3
        cohort = Cohort(rng.poisson(rates * gammas), age, transform="logcpm")
        return cohort, changing[cohort.features.str.removeprefix("feature_").astype(int) - 1]


def moderated_f_test(values, age):
    """Of any difference between the ages, or of a quintic (Smyth 2004). The tests compare it with limma's."""
    basis = np.linalg.qr(np.vander(age - age.mean(), min(len(np.unique(age)), 6), increasing=True))[0]
    scores, rank, df = basis.T @ values, basis.shape[1] - 1, len(age) - basis.shape[1]
    variances = np.square(values - basis @ scores).sum(axis=0) / df
    logs = np.log(variances) - special.digamma(df / 2) + np.log(df / 2)
    excess = max(logs.var(ddof=1) - special.polygamma(1, df / 2), 1e-8)
    half = optimize.brentq(lambda x: special.polygamma(1, x) - excess, 1e-4, 1e9)
    prior = np.exp(logs.mean() + special.digamma(half) - np.log(half))
    moderated = (2 * half * prior + df * variances) / (2 * half + df)
    return stats.f.sf(np.square(scores[1:]).sum(axis=0) / rank / moderated, rank, min(2 * half + df, df * len(logs)))


def on_noise(experiment, rng):
    return {"p_age": ladder_of(experiment.draw(rng)[0]).claim.p_age <= LEVEL}


def on_lines(experiment, rng):
    cohort, changing = experiment.draw(rng)
    ladder = ladder_of(cohort)
    table = feature_table(cohort.features, ladder)
    limma = benjamini_hochberg(moderated_f_test(cohort.chunk(slice(None)), cohort.age))
    found, limma_found = np.mean(table["q_age"][changing] <= LEVEL), np.mean(limma[changing] <= LEVEL)
    return {
        "p_nonlinear": ladder.claim.p_nonlinear <= LEVEL,
        "verdict": ladder.claim.p_age <= LEVEL,
        "fdr": false_discovery_proportion(table["q_age"], changing),
        "fdr_trend": false_discovery_proportion(table["q_trend"], changing),
        "found": found,
        "limma_found": limma_found,
        "limma_fdr": false_discovery_proportion(limma, changing),
        "power": found,
        "peer_power": limma_found,
    }


def on_contrasts(experiment, rng):
    """Of the oldest against the youngest."""
    cohort, changing = experiment.draw(rng)
    table = contrasts(cohort, ladder_of(cohort))
    q = table["q"][table["age"] == cohort.age.max()].to_numpy()
    return {"fdr": false_discovery_proportion(q, changing), "found": np.mean(q[changing] <= LEVEL)}


def jobs():
    for n_features, correlated, replicates, kind in product((2000, 15_000), (False, True), DESIGNS, KINDS):
        null = Experiment(replicates, n_features, kind, correlated)
        least_power = {"Gaussian": 0.9, "rising variance": 1.0}.get(kind, 0.0)
        yield repr(null), [(on_noise, null, 0), (on_lines, replace(null, effect=DESIGNS[replicates]), least_power)]
    for kind, (replicates, effect) in product((OWN_VARIANCES, A_FEW_NOISY), (DESIGNS | UNBALANCED).items()):
        null = Experiment(replicates, kind=kind)
        yield repr(null), [(on_noise, null, 0), (on_lines, replace(null, effect=effect), 0)]
    for replicates, effect in {(2, 8): 3.0, (3, 8): 2.6, (3, 3): 3.0}.items():
        null = Experiment(replicates, kind=A_FEW_NOISY, correlated=True)
        yield repr(null), [(on_noise, null, 0), (on_lines, replace(null, effect=effect), 0)]
    for (replicates, effect), kind in product(MEDIUM.items(), ("Gaussian", "skew", "counts")):
        null = Experiment(replicates, 10_000, kind, correlated=True)
        yield repr(null), [(on_noise, null, 0), (on_lines, replace(null, effect=effect), 0)]
    for (replicates, effect), kind, own_ages in product(LOPSIDED.items(), LOPSIDED_KINDS, (False, True)):
        null = Experiment(replicates, 1000, kind, correlated=kind == "Gaussian", own_ages=own_ages)
        least_power = 0.9 * (kind == "Gaussian" and not own_ages)
        yield repr(null), [(on_noise, null, 0), (on_lines, replace(null, effect=effect), least_power)]
    for kind, replicates in product((OWN_VARIANCES, A_FEW_NOISY), ((3, 3), (5, 5), (3, 8), (6, 24))):
        null = Experiment(replicates, kind=kind, gaps=0.3)
        yield repr(null), [(on_noise, null, 0)]
    for replicates in ((5, 5), (10, 10), (15, 15)):
        null = Experiment(replicates, kind=A_FEW_NOISY, gaps=0.6, only_noisy=True)
        yield repr(null), [(on_noise, null, 0)]
    for replicates, effect in LIMITED.items():
        null = Experiment(replicates, 500, "rising variance", limit="tied")
        yield repr(null), [(on_noise, null, 0), (on_lines, replace(null, effect=effect), 0)]
        null = replace(null, limit="gaps")
        yield repr(null), [(on_noise, null, 0)]
    for n_features, limit in ((500, "filled"), (10, "filled"), (10, "tied"), (10, "gaps")):
        null = Experiment((100, 100), n_features, "rising variance", limit=limit)
        yield repr(null), [(on_noise, null, 0)]
    for replicates, limit in (((3, 3), "tied"), ((5, 5), "gaps")):
        null = Experiment(replicates, 10_000, "rising variance", limit=limit)
        yield repr(null), [(on_noise, null, 0)]
    for replicates, n_features in (((100, 100, 100), 100), ((30, 30), 5000)):
        null = Experiment(replicates, n_features, "rising variance", limit="tied", one_level=True)
        yield repr(null), [(on_noise, null, 0)]
    for limit, (replicates, effect) in product(UNSEEN_KINDS, UNSEEN_LIMITS.items()):
        null = Experiment(replicates, 1000, "rising variance", limit=limit, one_level=limit == "plates")
        yield repr(null), [(on_noise, null, 0), (on_lines, replace(null, effect=effect), 0)]
    for n_features in (50, 500):
        null = Experiment((200, 200), n_features, "rising variance", limit="imputed")
        yield repr(null), [(on_noise, null, 0)]
    for replicates in ((3, 3), (5, 5), (3, 3, 3), (3, 8)):
        null = Experiment(replicates, kind=DROPOUTS)
        yield repr(null), [(on_noise, null, 0), (on_lines, replace(null, effect=(DESIGNS | UNBALANCED)[replicates]), 0)]
    for kind, replicates in product(("Gaussian", OWN_VARIANCES, DROPOUTS), ((3, 3, 3), (4, 4, 4, 4, 4))):
        lines = Experiment(replicates, kind=kind, effect=DESIGNS[replicates])
        yield f"{lines!r}: contrasts", [(on_contrasts, lines, 0)]
    stated = Experiment((3, 3, 3, 3), effect=3.0)
    yield f"{stated!r}, 3 SD", [(on_lines, stated, 0.9)]


if __name__ == "__main__":
    sys.exit(print_table(__doc__, COLUMNS, jobs(), cohorts=200))
