"""Sample weights, and the noise factors that features share, from the residuals of a pilot set of features."""

from dataclasses import dataclass

import numpy as np

from agesift.stats._arrays import Floats, Indices, Mask, ratio, row_products
from agesift.stats._linear import DEPENDENT, Projector, orthonormal
from agesift.stats._subjects import Subjects
from agesift.waves import _tuning as tuning
from agesift.waves.kernels._local_slopes import Kernel
from agesift.waves.kernels._nested import Nested, NestedFit
from agesift.waves.kernels._skew import typical_skewness

MOST_FACTORS, POWER_STEPS = 10, 4
# Up to this many samples, the products of all pairs cost less than the passes over the values that they spare.
MOST_IN_A_GRAM = 128
MOST_ROUNDS, SETTLED = 12, 0.03


def shared_products(gram: Floats, probe_basis: Floats) -> Floats:
    """Products of different samples' residuals, less what the fit alone puts there."""
    maker = np.eye(len(gram)) - probe_basis @ probe_basis.T
    excess: Floats = gram - maker * ratio(np.trace(gram), np.trace(maker))
    np.fill_diagonal(excess, 0.0)
    return excess


def redundancy(gram: Floats, probe_basis: Floats, n_features: float) -> float:
    """The mean squared correlation between features, from the products of the probes' residuals summed over them."""
    variances, excess = np.diag(gram), shared_products(gram, probe_basis)
    estimate = ratio(np.sum(excess**2), variances.sum() ** 2 - np.sum(variances**2))
    return float(np.clip(estimate, 1 / max(n_features, 1), 1.0))


def rough_gram(rows: Floats) -> Floats:
    """The products of some rows of a pilot's noise. Single precision is twice as fast, and ample for an estimate."""
    single = rows.astype(np.float32)
    return (single @ single.T).astype(float)


def effective_features(noise: Floats, basis: Floats) -> float:
    """From the probes' rows of both."""
    return 1 / redundancy(rough_gram(noise), basis, noise.shape[1])


def expected_squares(freedom: Floats, counts: Floats, possible: Floats | float) -> Floats:
    """Of `counts` standardised residuals, out of so many `possible`. Gaps raise the odds of a leverage."""
    kept = freedom * ratio(counts, possible)
    return counts * ratio(kept, kept + 1 - freedom)


def shared_freedom(basis: Floats, units: Subjects) -> Floats:
    """The share of the noise that a whole unit has in common which each sample's residual keeps."""
    sums = units.totals(basis)
    return np.maximum(1 - row_products(basis, 2 * sums[units.codes] - basis @ (sums.T @ sums)), 0.0)


def _freedom(basis: Floats, noise: Floats, units: Subjects) -> Floats:
    """The share of each sample's variance that its residual keeps. Related samples lose what they share sooner."""
    alone = np.maximum(1 - row_products(basis, basis), 0.0)
    if not units.repeated:
        return alone
    totals, squares = units.totals(noise), np.vdot(noise, noise)
    shared = np.clip(
        ratio(np.vdot(totals, totals) - squares, squares * (units.sizes @ units.sizes / len(noise) - 1)), 0, 1
    )
    freedom: Floats = (1 - shared) * alone + shared * shared_freedom(basis, units)
    return freedom


def sample_scales(
    values: Floats, mask: Mask, design: Floats, kernel: Kernel, units: Subjects, probes: Indices
) -> tuple[Floats, float]:
    """One over each sample's noise SD, and how far those follow the noise of these very values, from 0 to 1."""
    n, p = values.shape
    if p < 2:
        return np.ones(n), 0.0
    counts, by_age = np.full(n, float(p)) if mask is None else mask.sum(axis=1), np.ones(n)
    nearness = kernel.between_steps

    def near(sums: Floats) -> Floats:
        return (nearness @ np.bincount(kernel.step_of, sums, len(nearness)))[kernel.step_of]

    for remaining in reversed(range(MOST_ROUNDS)):
        models = Nested([design / np.sqrt(by_age)[:, None]])
        fit = models.fit(values / np.sqrt(by_age)[:, None], mask)
        noise = fit.standardised(0)
        if mask is not None and n < tuning.FEW_UNITS and not units.repeated:
            # In a small study, gaps that fall in one group need the exact figure.
            expected = fit.freedom(0).sum(axis=1) + DEPENDENT
        else:
            expected = expected_squares(_freedom(models.basis, noise, units), counts, p) + DEPENDENT
        squares, df = row_products(noise, noise), expected.sum() / p
        # A feature's own SD takes up part of any misfit, which the step makes up for.
        step = (1 + 2 / df) * np.log(
            (near(squares) + tuning.PRIOR_RESIDUALS) / (near(expected) + tuning.PRIOR_RESIDUALS)
        )
        seen = near(expected * np.log(by_age)) / near(expected) + step
        seen -= np.average(seen, weights=expected)
        # Shrunk by the share of their spread that is no chance (James and Stein).
        others = effective_features(noise[probes], models.basis[probes]) - 1
        chance = 2 * p / (near(expected) * others + DEPENDENT)
        spread = max(float(np.mean(seen**2 - chance)), 0.0)
        seen *= spread / (spread + chance)
        if np.ptp(seen - np.log(by_age)) < SETTLED or not remaining:
            break
        by_age = np.exp(seen)

    loadings, _ = factor_loadings(noise, models.basis.shape[1], units, probes)
    if loadings.size:
        # A very noisy sample passes for a factor of its own, and taking that out would hide it.
        scores = orthonormal(noise @ loadings)
        taken = ratio(row_products(scores, scores), models.freedom(0))
        alone = taken > 1 - tuning.LEAST_SHARE
        noise = Projector(loadings).fit(noise.T, None if mask is None else mask.T).residuals().T
        others = effective_features(noise[probes], models.basis[probes]) - 1
        # The factors take more of a sample's own noise the larger its scores are, which must not make it look quiet.
        squares = np.where(alone, squares, ratio(row_products(noise, noise), 1 - taken))
    own = ratio(squares, np.median(squares / expected)) + tuning.PRIOR_RESIDUALS
    own /= expected + tuning.PRIOR_RESIDUALS
    # Weights that follow a long tail pull each feature's mean the other way, and most where it is noisiest.
    skew = max(typical_skewness(noise[probes] / np.sqrt(own[probes, None])) / tuning.CLEAR_SKEWNESS, 1.0)
    trust = min(others / (tuning.FEATURES_FOR_OWN_WEIGHTS * np.sqrt(n) * skew), 1.0)
    # A few very quiet samples would carry the whole fit, and leave no residuals to check it by.
    variances = np.maximum(own, tuning.LEAST_SHARE) ** trust
    # A few features' variances need not follow age alike.
    variances *= by_age ** min(p / tuning.MANY_FEATURES, 1.0)
    return (variances / variances.mean()) ** -0.5, trust * (1 - models.widths[0] / n) / np.sqrt(others + 1)


def even_between(groups: Indices, scales: Floats, values: Floats, mask: Mask, design: Floats) -> Floats:
    """The scales, with a factor for each group that gives all groups the same noise over the features."""
    counts = np.full(len(values), float(values.shape[1])) if mask is None else mask.sum(axis=1)
    for _ in range(MOST_ROUNDS):
        models = Nested([design * scales[:, None]])
        noise = models.fit(values * scales[:, None], mask).standardised(0)
        parts = row_products(noise, noise), expected_squares(models.freedom(0), counts, values.shape[1])
        seen, expected = (np.bincount(groups, part) + tuning.PRIOR_RESIDUALS for part in parts)
        scales = scales * np.sqrt(expected / seen)[groups]
        if np.ptp(np.log(seen / expected)) < SETTLED:
            break
    even: Floats = scales * np.sqrt(np.mean(scales**-2))
    return even


def _leading_eigenvectors(noise: Floats, starts: Indices, edge: float) -> tuple[Floats, Floats]:
    """The largest eigenvalues of the samples' products and their vectors, by subspace iteration from some samples.

    It stops at once if nothing shows above the `edge` of independent noise.
    """
    if len(noise) <= min(noise.shape[1], MOST_IN_A_GRAM):
        eigenvalues, vectors = np.linalg.eigh(rough_gram(noise))
        return eigenvalues[::-1], vectors[:, ::-1]
    single = noise.astype(np.float32)
    scores = single[starts]
    for done in range(POWER_STEPS):
        basis = np.linalg.qr(single @ scores.T)[0]
        scores = basis.T @ single
        eigenvalues, vectors = np.linalg.eigh(rough_gram(scores))
        if done and eigenvalues[-1] < edge:
            break
    return eigenvalues[::-1], basis @ vectors[:, ::-1]


def factor_loadings(noise: Floats, width: int, units: Subjects, probes: Indices) -> tuple[Floats, Floats]:
    """Loadings, (features, factors), of the factors that stand clear of independent noise; and their reliabilities."""
    n_features, df = noise.shape[1], units.count - width
    if units.repeated:
        # A large unit would pass for a factor of its own.
        noise, probes = units.totals(noise), units.codes[probes]
        noise *= np.sqrt(ratio(1.0, row_products(noise, noise)))[:, None]
    most = min(MOST_FACTORS, df // tuning.UNITS_PER_DF, n_features // tuning.FEATURES_PER_DF)
    if n_features < tuning.MANY_FEATURES or most <= 0:
        return np.zeros((n_features, 0)), np.zeros(0)
    small, large = sorted((df, n_features))
    total, edge = float(np.vdot(noise, noise)), (1 + np.sqrt(small / large)) ** 2
    starts = probes[:: max(len(probes) // (2 * MOST_FACTORS), 1)]
    eigenvalues, vectors = _leading_eigenvectors(noise, starts, edge * total / small)
    eigenvalues = eigenvalues[:most]
    rest = (total - np.cumsum(eigenvalues)) / (small - np.arange(1, len(eigenvalues) + 1))
    clear = (eigenvalues > tuning.CLEARANCE * edge * rest) & (rest > DEPENDENT**0.5 * eigenvalues[0])
    # Equally strong factors hide one another until the last is out of the rest.
    count = max(np.flatnonzero(clear) + 1, default=0)
    bulk = rest[count - 1] * small / df
    return noise.T @ (vectors[:, :count] / np.sqrt(eigenvalues[:count])), 1 - bulk / eigenvalues[:count]


@dataclass(frozen=True)
class Components:
    """`scores` is samples x components. `edges` are the largest eigenvalue of independent noise over each one's own."""

    scores: Floats
    edges: Floats


def leading_components(fit: NestedFit, model: int, units: Subjects, probes: Indices) -> Components:
    """Those of a model's residuals that stand clear of independent noise."""
    residuals, width = fit.standardised(model), fit.models.widths[model]
    loadings, reliabilities = factor_loadings(residuals, width, units, probes)
    edges = (1 - reliabilities) * (1 + np.sqrt(max(units.count - width, 0) / max(residuals.shape[1], 1))) ** 2
    return Components(residuals @ loadings, np.clip(edges, tuning.LEAST_SHARE, 1.0))
