"""Whether values are like those that a clock was made for. A whole column is refused, and a single value noted."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._wording import joined, listing
from agesift.clocks._rule import Formula, Scaling
from agesift.cohort._faults import NARROW
from agesift.cohort._labels import label_key
from agesift.stats._arrays import Flags, Floats, ratio

# Normalisation can leave a beta this far outside 0 to 1.
BETA_SLACK = 0.1
# Tissues correlate with the reference's betas by more than the second, and a failed array by less than the first.
LEAST_LIKENESS, CLEAR_LIKENESS = 0.3, 0.5
# A marker is taken to be positive if its median is so many SDs above 0, or its mean so far above its median.
POSITIVE_SDS, CLEAR_SKEW = 2.0, 0.2
# No value of a plainly positive marker is this many times below its median.
FAR_BELOW = 15
# In training SDs: the furthest that a column's median may lie, and a single value below and above. Markers of organ
# failure have long upper tails.
MOST_SHIFT, MOST_BELOW, MOST_ABOVE = 5.0, 7.0, 30.0
# Another unit changes both the median and the SD by more than this factor, which takes the next many values to show.
UNIT_FACTOR, FEWEST_FOR_A_SPREAD = 3.0, 10
# Among many markers, a few are always far off. They count if they have this share of the weight.
MOST_ODD_WEIGHT = 0.2
# Groups count as swapped if they differ the wrong way by so many standard errors, and by half the trained difference.
SWAPPED_Z = 4.0


def impossible_betas(values: Floats, names: Sequence[str]) -> Flags:
    impossible: Flags = (values < -BETA_SLACK) | (values > 1 + BETA_SLACK)
    measured = np.count_nonzero(~np.isnan(values), axis=0)
    columns = np.flatnonzero(2 * impossible.sum(axis=0) > measured)
    # In a single sample, one stray value is also most of its column.
    if columns.size > (len(values) == 1) or (len(values) > 1 and impossible.any(axis=1).all()):
        low, high = np.nanmin(values), np.nanmax(values)
        like = "M-values, for which beta is 2^M / (1 + 2^M)" if low < -BETA_SLACK else "percentages"
        shown = listing((names[k] for k in np.flatnonzero(impossible.any(axis=0)).tolist()), 3)
        raise InputError(
            f"The values are not betas: they run from {low:.3g} to {high:.3g}, in {shown}. The clock takes betas from "
            f"0 to 1. These may be {like}."
        )
    return impossible


def unlike_methylation(likeness: Floats, values: Floats) -> tuple[Flags, list[str]]:
    """The failed arrays, and a caution. One minus beta lies from 0 to 1 as well, and only its profile gives it away."""
    usual = float(pd.Series(likeness).median())
    if usual < -CLEAR_LIKENESS:
        raise InputError(
            f"The values are not betas: they fall where human methylation rises (r = {usual:.2f}). They may be the "
            "unmethylated share, one minus beta."
        )
    failed = (likeness < -CLEAR_LIKENESS) | ((likeness < LEAST_LIKENESS) & (usual > CLEAR_LIKENESS))
    failed |= (np.fmax.reduce(values, axis=1) == 0) & ~np.isnan(likeness)
    caution = f"The CpGs are unlike those of human tissue (r = {usual:.2f}). Check the probes' names."
    return failed, [caution] * (usual < LEAST_LIKENESS)


def _has_lost_its_sign(table: pd.DataFrame, scaling: Scaling, usual: Floats, shifts: Floats) -> Flags:
    """A positive marker that was logged or standardised."""
    is_skewed = scaling.means - usual > CLEAR_SKEW * scaling.sds
    negative = (table < 0).sum().to_numpy()
    lost: Flags = (
        (usual > 0)
        & (3 * negative > np.maximum(table.count().to_numpy(), FEWEST_FOR_A_SPREAD))
        & (is_skewed | (shifts > POSITIVE_SDS))
    )
    return lost


def _in_another_unit(table: pd.DataFrame, usual: Floats, sds: Floats, shifts: Floats) -> Flags:
    counts = table.count().to_numpy()
    levels, spreads = ratio(table.median().to_numpy(), usual), ratio(table.std().to_numpy(), sds)
    larger = (levels > UNIT_FACTOR) & ~(spreads < UNIT_FACTOR)
    smaller = (levels < 1 / UNIT_FACTOR) & ~(spreads > 1 / UNIT_FACTOR)
    clear = (counts >= FEWEST_FOR_A_SPREAD) | (shifts * np.sqrt(counts) > MOST_SHIFT)
    rescaled: Flags = (larger | smaller) & clear & (usual > 0) & (table.min().to_numpy() >= 0)
    return rescaled


def unlike_training(
    values: Floats, formula: Formula, names: Sequence[str], n_trained: float, *, refusing: bool
) -> Flags:
    """The values that nobody like the training samples could have."""
    scaling, sizes, table = formula.scaling, formula.rule.sizes, pd.DataFrame(values)
    usual = scaling.means if scaling.medians is None else scaling.medians
    is_narrow, enough = len(sizes) <= NARROW, np.linalg.norm(sizes) / 2
    middles, counts = table.median().to_numpy(), table.count().to_numpy()
    shifts = ratio(np.abs(middles - usual), scaling.sds)
    # The median of one or two people may be a patient's.
    limits = np.where(counts > 2, MOST_SHIFT, np.where(middles < usual, MOST_BELOW, MOST_ABOVE))
    rescaled = _in_another_unit(table, usual, scaling.sds, shifts) & ((counts > 2) | (middles < usual))
    odd = ((shifts > limits) | rescaled | _has_lost_its_sign(table, scaling, usual, shifts)) & (sizes > 0)
    if sizes[odd].sum() < MOST_ODD_WEIGHT * sizes.sum() and not is_narrow:
        odd &= sizes * shifts > enough
    if odd.any() and refusing:
        found = (
            f"'{names[k]}' has a median of {middles[k]:.4g}, against {usual[k]:.4g} (SD {scaling.sds[k]:.3g})"
            for k in np.flatnonzero(odd)[np.argsort(-shifts[odd], kind="stable")]
        )
        raise InputError(
            f"The values are not on the scale that the clock was trained on: {listing(found, 3)}. Give them in the "
            f"training data's unit and scale, or pass {option('accept', 'scales')} if these people do differ so much."
        )
    z = ratio(values - usual, scaling.sds) * ~odd
    # A value in a much larger unit lies near 0, which may be only a few SDs away.
    has_a_tail = (usual > scaling.sds) & (scaling.means - usual > 2 * scaling.sds / np.sqrt(n_trained))
    is_far_from_0 = has_a_tail | (usual > MOST_BELOW / 2 * scaling.sds)
    impossible: Flags = ((is_far_from_0 & (FAR_BELOW * values < usual)) | (z < -MOST_BELOW) | (z > MOST_ABOVE)) & (
        sizes * np.abs(z) > (0 if is_narrow else enough)
    )
    return impossible


def check_coding(labels: "pd.Series[str]", formulas: Sequence[Formula], column: str) -> None:
    """Where codes stand for groups, one that the clock knows may mean another group in a file with other codes."""
    known, found = [label_key(formula.group) for formula in formulas], set(labels.dropna())
    if len(set(known)) < len(known):
        raise InputError(
            f"The clock was fitted apart on spellings of one {column}: "
            f"{listing(formula.group for formula in formulas)}. Fit it again."
        )
    are_codes = any(label.lstrip("-").isdecimal() for label in known)
    if found - set(known) and set(known) - found and (are_codes or found.isdisjoint(known)):
        raise InputError(
            f"'{labels.name}' is coded otherwise than in the training data: it holds {listing(sorted(found))}, and the "
            f"clock knows {joined(known)}. Give it the training data's codes."
        )


def check_not_swapped(values: Sequence[Floats], formulas: Sequence[Formula], column: str) -> None:
    """Two groups' markers must differ in the direction in which they did in training."""
    if len(formulas) != 2 or min(map(len, values)) < FEWEST_FOR_A_SPREAD:
        return
    first, second = (formula.scaling for formula in formulas)
    sds = np.hypot(first.sds, second.sds)
    direction = ratio(first.means - second.means, sds**2)
    one, two = (np.nan_to_num(own - (first.means + second.means) / 2) @ direction for own in values)
    error, trained = np.sqrt(one.var() / len(one) + two.var() / len(two)), (first.means - second.means) @ direction
    if two.mean() - one.mean() > max(SWAPPED_Z * error, trained / 2):
        raise InputError(
            f"The codes of '{column}' look swapped: the markers of {formulas[0].group} are like those of "
            f"{formulas[1].group} in the training data, and the reverse. Give it the training data's codes, or pass "
            f"{option('accept', 'scales')} if it has them."
        )
