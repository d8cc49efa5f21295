"""LOESS as a linear operator, with the numbers of R's `loess` (Cleveland and Grosse 1991).

Every `x` and `points` here is sorted. A curve is `blend @ (local @ y)`: `local` fits at a few anchors, and
`blend` carries those fits to the points.
"""

import math

import numpy as np

from agesift.stats._arrays import Flags, Floats, Indices
from agesift.stats._compiled import compiled

# R splits cells until they hold at most this share of a neighbourhood, inside a box this much wider than x.
CELL_SHARE = 0.2
BOX_MARGIN = 0.005
FEWEST_NEIGHBOURS = 5
SINGULAR = 1e-12


@compiled(reordered=True)
def _fit_locally(x: Floats, anchor: float, span: float, degree: int, value: Floats, slope: Floats) -> bool:
    """Fills the weights of y in the local polynomial's value and slope. False if too few distinct x weigh in."""
    size = min(len(x), int(len(x) * span + 1e-5))
    start, last_start = 0, len(x) - size
    while start < last_start:
        middle = (start + last_start) // 2
        if anchor - x[middle] > x[middle + size] - anchor:
            start = middle + 1
        else:
            last_start = middle
    radius = max(anchor - x[start], x[start + size - 1] - anchor) * math.sqrt(max(span, 1.0))
    if radius <= 0:
        return False
    x, weights, slope = x[start : start + size], value[start : start + size], slope[start : start + size]
    scale = 1 / radius

    # Polynomials that are orthogonal under the weights stay accurate where normal equations would not.
    total = mean = 0.0
    for i in range(size):
        z = (x[i] - anchor) * scale
        weights[i] = max(1 - abs(z * z * z), 0.0) ** 3
        total += weights[i]
        mean += weights[i] * z
    mean /= total
    linear_norm = skew = 0.0
    for i in range(size):
        slope[i] = (x[i] - anchor) * scale - mean
        linear_norm += weights[i] * slope[i] ** 2
        skew += weights[i] * slope[i] ** 3
    if not (total > SINGULAR and linear_norm > SINGULAR * total):
        return False
    skew, variance = skew / linear_norm, linear_norm / total
    bend_value = bend_slope = 0.0
    if degree == 2:
        square_norm = 0.0
        for i in range(size):
            square_norm += weights[i] * (slope[i] * (slope[i] - skew) - variance) ** 2
        if not square_norm > SINGULAR * linear_norm * variance:
            return False
        bend_value, bend_slope = (mean * (mean + skew) - variance) / square_norm, -(2 * mean + skew) / square_norm
    level, tilt = 1 / total, 1 / linear_norm
    for i in range(size):
        linear = slope[i]
        square = linear * (linear - skew) - variance
        slope[i] = weights[i] * (linear * tilt + square * bend_slope) * scale
        weights[i] *= level - linear * mean * tilt + square * bend_value
    return True


@compiled()
def _cell(x: Floats, point: float, most_inside: int) -> tuple[float, float]:
    """The ends of the k-d tree's cell around a point. Cuts fall at the median, or at the nearest break in ties."""
    first, last = 0, len(x) - 1
    margin = BOX_MARGIN * max(x[last] - x[first], 1e-10 * max(abs(x[first]), abs(x[last])) + 1e-30)
    left, right = x[first] - margin, x[last] + margin
    while last - first + 1 > most_inside:
        below = median = (first + last) // 2
        for step in range(len(x)):
            trial = median + ((step + 1) // 2 if step % 2 else -step // 2)
            if not first <= trial < last:
                break
            if x[trial] != x[trial + 1]:
                below = trial
                break
        if x[below] == left or x[below] == right:
            break
        cut = x[below]
        if point <= cut:
            last, right = below, cut
        else:
            first, left = below + 1, cut
    return left, right


@compiled()
def operator(x: Floats, points: Floats, span: float, degree: int, direct: bool) -> tuple[Floats, Floats, bool]:
    """`blend`, `local`, and whether the span is wide enough. `blend` is 0 at points outside the range of x."""
    usable = len(x) * span + 1e-5 >= FEWEST_NEIGHBOURS and len(x) > degree
    anchors, n_anchors = np.empty(2 * len(points)), 0
    upper = np.full(len(points), -1)
    for k in range(len(points) * usable):
        if not x[0] <= points[k] <= x[-1]:
            continue
        if not n_anchors or points[k] > anchors[n_anchors - 1]:
            left = right = points[k]
            if not direct:
                left, right = _cell(x, points[k], max(int(len(x) * (span * CELL_SHARE)), 1))
                if not n_anchors or left != anchors[n_anchors - 1]:
                    anchors[n_anchors] = left
                    n_anchors += 1
            anchors[n_anchors] = right
            n_anchors += 1
        upper[k] = n_anchors - 1

    # The values at the anchors come first, then the slopes, which the direct surface does without.
    local = np.zeros((n_anchors * (1 if direct else 2), len(x)))
    spare = np.empty(len(x))
    for a in range(n_anchors):
        usable &= _fit_locally(x, anchors[a], span, degree, local[a], spare if direct else local[n_anchors + a])
    blend = np.zeros((len(points), len(local)))
    for k in range(len(points)):
        a = upper[k]
        if a >= 0 and direct:
            blend[k, a] = 1.0
        elif a >= 0:
            width = anchors[a] - anchors[a - 1]
            u = (points[k] - anchors[a - 1]) / width
            blend[k, a - 1], blend[k, a] = (1 - u) ** 2 * (1 + 2 * u), u**2 * (3 - 2 * u)
            blend[k, n_anchors + a - 1], blend[k, n_anchors + a] = width * u * (1 - u) ** 2, width * u**2 * (u - 1)
    return blend, local, usable


@compiled()
def held_out_errors(x: Floats, groups: Indices, span: float, degree: int, direct: bool) -> tuple[Floats, bool]:
    """The matrix from y to each sample's error when the curve is fitted without its group, and whether it exists.

    A sample that only extrapolation could predict has no error.
    """
    n = len(x)
    errors, done = np.zeros((n, n)), np.zeros(n, dtype=np.bool_)
    # The samples kept fill these from the front, and those held out from the back, both in order of x.
    rows, ordered = np.empty(n, dtype=np.intp), np.empty(n)
    for first in range(n):
        if done[first]:
            continue
        kept = 0
        for i in range(n):
            if groups[i] != groups[first]:
                rows[kept], ordered[kept] = i, x[i]
                kept += 1
        place = kept
        for i in range(first, n):
            if groups[i] == groups[first]:
                rows[place], ordered[place], done[i] = i, x[i], True
                place += 1
        blend, local, usable = operator(ordered[:kept], ordered[kept:], span, degree, direct)
        if not usable:
            return errors, False
        for k in range(kept, n):
            if ordered[0] <= ordered[k] <= ordered[kept - 1]:
                errors[rows[k], rows[k]] = 1.0
                for a in range(len(local)):
                    for i in range(kept):
                        errors[rows[k], rows[i]] -= blend[k - kept, a] * local[a, i]
    return errors, True


@compiled(reordered=True)
def _times(matrix: Floats, vector: Floats) -> Floats:
    product = np.empty(len(matrix))
    for row in range(len(matrix)):
        total = 0.0
        for i in range(len(vector)):
            total += matrix[row, i] * vector[i]
        product[row] = total
    return product


@compiled()
def curves_with_gaps(
    x: Floats,
    groups: Indices,
    values: Floats,
    measured: Flags,
    points: Floats,
    spans: Floats,
    degree: int,
    direct: bool,
) -> tuple[Floats, Floats]:
    """Each row of `values` smoothed on its own samples, and its span: the one of least held-out error, or NaN."""
    curves, chosen = np.full((len(values), len(points)), np.nan), np.full(len(values), np.nan)
    own_x, own_y, own_groups = np.empty(len(x)), np.empty(len(x)), np.empty_like(groups)
    for j in range(len(values)):
        n = 0
        for i in range(len(x)):
            if measured[j, i]:
                own_x[n], own_y[n], own_groups[n] = x[i], values[j, i], groups[i]
                n += 1
        least = np.inf
        for span in spans:
            loss, usable = 0.0, True
            if len(spans) > 1:
                errors, usable = held_out_errors(own_x[:n], own_groups[:n], span, degree, direct)
                for error in _times(errors, own_y[:n]):
                    loss += error**2
            if usable and loss < least:
                blend, local, usable = operator(own_x[:n], points, span, degree, direct)
                if usable:
                    least, chosen[j] = loss, span
                    for k, fit in enumerate(_times(blend, _times(local, own_y[:n]))):
                        curves[j, k] = fit if own_x[0] <= points[k] <= own_x[n - 1] else np.nan
    return curves, chosen
