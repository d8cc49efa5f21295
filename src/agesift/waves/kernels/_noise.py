"""What residuals pooled over features say about the noise: per-sample variance and correlation."""

import numpy as np

from agesift.stats._arrays import Floats, Indices, Mask, ratio, row_products
from agesift.stats._linear import Fit, Projector
from agesift.stats._subjects import Subjects

MOST_PROBES = 100
# A sample's variance is shrunk towards the median as if that had been seen in this many features.
PRIOR_FEATURES = 10
MOST_FACTORS = 10
QUIETEST = 0.25


def standardised(fit: Fit) -> Floats:
    """Residuals in units of each feature's residual SD."""
    residuals = fit.residuals()
    residuals *= fit.inverse_sd
    return residuals


def probe_samples(subjects: Subjects) -> Indices:
    """Evenly spread samples of different subjects: enough to judge correlation with no n x n matrix."""
    firsts = subjects.first_samples
    return firsts[np.linspace(0, len(firsts) - 1, min(len(firsts), MOST_PROBES)).round().astype(np.intp)]


def _shared_products(gram: Floats, probe_basis: Floats) -> Floats:
    """Products of different samples' residuals, less what the fit alone puts there."""
    maker = np.eye(len(gram)) - probe_basis @ probe_basis.T
    excess: Floats = gram - maker * ratio(np.trace(gram), np.trace(maker))
    np.fill_diagonal(excess, 0.0)
    return excess


def shared_skewness(gram: Floats, probe_basis: Floats) -> float:
    """The squared skewness of one feature or one dominant factor; near 0 if many independent ones add up."""
    excess = _shared_products(gram, probe_basis)
    return max(float(ratio(len(gram) * np.sum(excess**3), np.sum(excess**2) ** 1.5)), 0.0)


def redundancy(gram: Floats, probe_basis: Floats, n_features: int) -> float:
    """The mean squared correlation between features: one over their effective number.

    `gram` holds products of the probes' residuals, summed over features.
    """
    variances, excess = np.diag(gram), _shared_products(gram, probe_basis)
    estimate = ratio(np.sum(excess**2), variances.sum() ** 2 - np.sum(variances**2))
    return float(np.clip(estimate, 1 / n_features, 1.0))


def sample_variances(squares: Floats, counts: Floats, n_features: float, model: Projector) -> Floats:
    """Each sample's noise variance, from its squared standardised residuals in `counts` features."""
    freedom = np.where(model.leverage < 1 - 1e-6, 1 - model.leverage, 0.0)
    # Gaps raise the odds of a sample's leverage, since fewer others stand beside it.
    measured = counts / n_features
    expected = counts * ratio(freedom * measured, freedom * measured + model.leverage)
    return np.where(expected > 0, ratio(squares, expected) * ratio(expected.sum(), squares.sum()), 1.0)


class Unmixing:
    """A residual holds some of its neighbours' noise. This undoes the mixing where leverage is highest.

    With M the residual maker, expected squared residuals are (M * M) times the variances.
    """

    def __init__(self, model: Projector) -> None:
        self._model = model
        self._rows = np.argsort(-model.leverage.round(9), kind="stable")[:MOST_PROBES]
        basis = model.basis[self._rows]
        self._inverse = np.linalg.inv((np.eye(len(basis)) - basis @ basis.T) ** 2 + 1e-5 * np.eye(len(basis)))

    def unbiased(self, variances: Floats) -> Floats:
        """From `sample_variances`. The estimates can be negative."""
        basis, leverage = self._model.basis, self._model.leverage
        surplus = leverage * variances - row_products(basis @ ((basis.T * variances) @ basis), basis)
        corrected = variances.copy()
        corrected[self._rows] += self._inverse @ surplus[self._rows]
        return corrected

    def covariance(self, weights: Floats) -> Floats:
        """That of weighted sums of the estimates, if each squared residual had a relative variance of 1."""
        mixed, others = weights[:, self._rows], np.delete(weights, self._rows, axis=1)
        covariance: Floats = mixed @ self._inverse @ mixed.T + others @ others.T
        return covariance


def sample_scales(values: Floats, mask: Mask, null: Floats, subjects: Subjects, rng: np.random.Generator) -> Floats:
    """One over each sample's noise SD, as far as that can be known without biasing a test of `null`.

    A weight that follows the noise it multiplies shifts the mean of skewed noise, and a large cohort detects
    the shift. So shared factors are taken out first, and weights fade unless many independent features remain.
    """
    n_samples, n_features = values.shape
    variances = np.ones(n_samples)
    if n_features < 2:
        return variances
    counts = np.full(n_samples, float(n_features)) if mask is None else mask.sum(axis=1)
    probes, effective = probe_samples(subjects), 1.0
    for is_last in (False, False, True):
        scales = variances[:, None] ** -0.5
        model = Projector(np.linalg.qr(null * scales)[0])
        noise = standardised(model.fit(values * scales, mask))
        if is_last:
            noise = _without_factors(noise, mask, factor_loadings(noise, n_samples - null.shape[1], rng))
            effective = 1 / redundancy(noise[probes] @ noise[probes].T, model.basis[probes], n_features)
        seen = variances * sample_variances(row_products(noise, noise), counts, n_features, model)
        evidence = (1 - model.leverage) * counts
        variances = (evidence * seen + PRIOR_FEATURES * np.median(seen)) / (evidence + PRIOR_FEATURES)
        # A few very quiet samples would carry the whole fit, and leave no residuals to check it by.
        variances = np.maximum(variances, QUIETEST * np.median(variances))
    variances **= min((effective - 1) / (100 + 15 * np.sqrt(n_samples)), 1.0)
    scales = (variances / variances.mean()) ** -0.5
    return np.asarray(scales)


def _without_factors(noise: Floats, mask: Mask, loadings: Floats) -> Floats:
    """Each sample regressed on the loadings, over the features that it has."""
    if not loadings.size:
        return noise
    return Projector(loadings).fit(noise.T, None if mask is None else mask.T).residuals().T


def factor_loadings(noise: Floats, df: int, rng: np.random.Generator) -> Floats:
    """Loadings, (features, factors), of the noise factors that stand clear of independent noise."""
    n_features = noise.shape[1]
    most = min(MOST_FACTORS, df // 8, n_features // 20)
    if n_features < 100 or most == 0:
        return np.zeros((n_features, 0))
    subspace: Floats = rng.standard_normal((len(noise), most + 6))
    for _ in range(4):
        subspace = np.linalg.qr(noise @ (noise.T @ subspace))[0]
    loadings, singular, _ = np.linalg.svd(noise.T @ subspace, full_matrices=False)
    eigenvalues = singular[:most] ** 2
    small, large = sorted((df, n_features))
    rest = (np.sum(noise**2) - np.cumsum(eigenvalues)) / (small - np.arange(1, most + 1))
    clear = (eigenvalues > 1.5 * (1 + np.sqrt(small / large)) ** 2 * rest) & (rest > 1e-9 * eigenvalues[0])
    # Equally strong factors hide one another until the last is out of the rest.
    kept: Floats = loadings[:, : max(np.flatnonzero(clear) + 1, default=0)]
    return kept


def factor_scores(fit: Fit, mask: Mask, model: Projector, rng: np.random.Generator) -> Floats:
    """The scaled values times the noise factors' loadings: (samples, factors)."""
    residuals = standardised(fit)
    loadings = factor_loadings(residuals, len(residuals) - model.basis.shape[1], rng)
    smooth = model.basis @ ((fit.coefficients * fit.inverse_sd) @ loadings)
    rough = residuals @ loadings
    scores: Floats = smooth + (rough if mask is None else ratio(rough, mask @ loadings**2))
    return scores
