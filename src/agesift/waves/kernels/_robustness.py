"""How much caution the per-feature tests need, judged from the residuals of many features."""

from dataclasses import dataclass

import numpy as np

from agesift.stats._arrays import Floats, Mask, ratio
from agesift.stats._linear import Fit, Projector, pair_products, unpack
from agesift.stats._subjects import Subjects
from agesift.waves.kernels._noise import standardised

# From this many samples on, the full sandwich variance costs no power worth having.
SANDWICH_ONLY_FROM = 600
# These three were set by simulation, with skewed noise crossed with variance trends.
LEAST_SANDWICH_SHARE = 0.15
SHARE_PER_DISORDER = 1.5
CORRECTION_PER_SKEWNESS = 3.0


@dataclass(frozen=True)
class Robustness:
    """How far the noise is from what the F test assumes.

    `sandwich_share` is the trust in a feature's own variance estimate. Statistics are divided by
    `skew_correction`, a Bartlett-type factor, because skew fattens their far tail.
    """

    sandwich_share: float
    skew_correction: float


def choose_robustness(
    fit: Fit, mask: Mask, model: Projector, tested: Floats, subjects: Subjects, rng: np.random.Generator
) -> Robustness:
    """From features' fits of a `model` that holds their signal. Even Gaussian noise gets nearly the F test."""
    noise = standardised(fit)
    if not noise.size:
        return Robustness(1.0, 1.0)
    counts = len(noise) if mask is None else mask.sum(axis=0)
    squared_skewness = ratio(counts * np.einsum("ij,ij,ij->j", noise, noise, noise) ** 2, fit.df**3) - 6 / counts
    per_subject = np.mean(ratio(squared_skewness, np.minimum(fit.df, subjects.count)))
    share = 1.0 if subjects.repeated else max(len(noise) / SANDWICH_ONLY_FROM, LEAST_SANDWICH_SHARE)
    if share < 1:
        share += SHARE_PER_DISORDER * max(_variance_disorder(noise, mask, model, tested, rng) - 1, 0.0)
    return Robustness(min(share, 1.0), 1 + CORRECTION_PER_SKEWNESS * max(float(per_subject), 0.0))


def _variance_disorder(noise: Floats, mask: Mask, model: Projector, tested: Floats, rng: np.random.Generator) -> float:
    """How much more the features' sandwich variances scatter than they would for even Gaussian noise."""
    pairs = pair_products(tested) * ratio(1.0, 1 - model.leverage + 1e-9)

    def scatter(residuals: Floats, measured: Mask) -> float:
        expected = (1 - model.leverage)[:, None] * (1.0 if measured is None else measured)
        return float(np.mean(unpack(pairs @ (residuals**2 - expected)) ** 2))

    reference = rng.standard_normal((len(noise), 400))
    reference_mask = None if mask is None else mask[:, np.arange(400) % mask.shape[1]]
    if reference_mask is not None:
        reference *= reference_mask
    gaussian = standardised(model.fit(reference, reference_mask))
    return float(ratio(scatter(noise, mask), scatter(gaussian, reference_mask)))
