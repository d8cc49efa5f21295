"""Exact complete-linkage clustering without the matrix of distances, so that memory grows with the points alone.

It follows chains of nearest neighbours (Murtagh 1983), and bounds spare it nearly all distances.
"""

import math

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from agesift.stats._arrays import Floats, Indices
from agesift.stats._compiled import compiled

# The leading principal axes, on which candidates are screened.
SCREEN_AXES = 8
# Bounds give way by this much, so that rounding cannot make one exceed its distance.
SLACK = 1e-9


def principal_coordinates(points: Floats) -> Floats:
    """The same distances in fewer columns, those with the most spread first."""
    centred = points - points.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    return np.ascontiguousarray(centred @ axes[:, variances >= 1e-14 * variances[-1]][:, ::-1])


def complete_linkage(points: Floats, k: int) -> Indices:
    """A label for each row, when the tree of Euclidean distances is cut into k clusters."""
    coordinates = principal_coordinates(points)
    coordinates = np.pad(coordinates, ((0, 0), (0, max(SCREEN_AXES - coordinates.shape[1], 0))))
    pairs, heights = _merges(coordinates / (np.abs(coordinates).max() or 1.0))
    first, second = pairs[np.argsort(heights, kind="stable")[: len(points) - k]].T
    graph = coo_array((np.ones(len(first)), (first, second)), shape=(len(points), len(points)))
    labels: Indices = connected_components(graph, directed=False)[1]
    return labels


@compiled(reordered=True, inline="always")
def _squared_distance(left: Floats, i: int, right: Floats, j: int) -> float:
    total = 0.0
    for axis in range(left.shape[1]):
        total += (left[i, axis] - right[j, axis]) ** 2
    return total


@compiled(reordered=True)
def _farthest(
    points: Floats, following: Indices, centres: Floats, a: int, b: int, enough: float, radii: Floats, middle: Floats
) -> float:
    """The greatest squared distance between two clusters, or any one that reaches `enough`.

    A cluster is a list that starts at its own number and runs through `following`.
    """
    greatest = _squared_distance(points, a, points, b)
    if greatest >= enough or (following[a] < 0 and following[b] < 0):
        return greatest
    for axis in range(points.shape[1]):
        middle[0, axis] = (centres[a, axis] + centres[b, axis]) / 2
    outer = a
    for start in (b, a):
        i, outer, reach = start, start, radii[outer]
        while i >= 0:
            radii[i] = math.sqrt(_squared_distance(points, i, middle, 0)) * (1 + SLACK)
            outer = i if radii[i] > radii[outer] else outer
            i = following[i]
    # Two points lie at most the sum of their radii apart. The outermost goes first, to raise the bar early.
    i, pending, bar = outer, a, math.sqrt(greatest)
    while i >= 0:
        j = b if radii[i] + reach > bar else -1
        while j >= 0:
            if radii[i] + radii[j] > bar:
                distance = _squared_distance(points, i, points, j)
                if distance >= enough:
                    return distance
                if distance > greatest:
                    greatest, bar = distance, math.sqrt(distance)
            j = following[j]
        i, pending = pending, following[pending] if pending >= 0 else -1
    return greatest


@compiled(reordered=True)
def _merges(points: Floats) -> tuple[Indices, Floats]:
    """A member from each side of every merge, and the merge's squared height."""
    n, width = points.shape
    following, last, sizes, centres = np.full(n, -1), np.arange(n), np.ones(n), points.copy()
    # The clusters still alive fill the first places: each one's number, leading coordinates and mean squared radius.
    alive, place, screen, spread = np.arange(n), np.arange(n), np.empty((SCREEN_AXES, n)), np.zeros(n)
    for i in range(n):
        for axis in range(SCREEN_AXES):
            screen[axis, i] = points[i, axis]
    bounds, radii, middle = np.empty(n), np.zeros(n), np.empty((1, width))
    pairs, heights = np.empty((n - 1, 2), dtype=np.intp), np.empty(n - 1)
    chain, links, length = np.empty(n, dtype=np.intp), np.empty(n), 0
    for count in range(n, 1, -1):
        if not length:
            chain[0], links[0], length = alive[count - 1], np.inf, 1
        while True:
            a = chain[length - 1]
            # The farthest pair is at least as far apart as the average pair.
            for other in range(count):
                bound = spread[other]
                for axis in range(SCREEN_AXES):
                    bound += (screen[axis, other] - centres[a, axis]) ** 2
                bounds[other] = bound
            bounds[place[a]] = np.inf
            nearest, least = chain[length - 2] if length > 1 else -1, links[length - 1]
            previous, own = nearest, spread[place[a]]
            limit = least * (1 + SLACK) + SLACK**2 - own
            for other in range(count):
                if bounds[other] < limit and alive[other] != previous:
                    distance = _farthest(points, following, centres, a, alive[other], least, radii, middle)
                    if distance < least * (1 - SLACK**1.5):
                        nearest, least = alive[other], distance
                        limit = least * (1 + SLACK) + SLACK**2 - own
            if nearest == previous:
                break
            chain[length], links[length] = nearest, least
            length += 1

        b, length = nearest, length - 2
        pairs[n - count, 0], pairs[n - count, 1], heights[n - count] = a, b, least
        share = sizes[b] / (sizes[a] + sizes[b])
        between = share * (1 - share) * _squared_distance(centres, a, centres, b)
        spread[place[a]] += share * (spread[place[b]] - spread[place[a]]) + between
        for axis in range(width):
            centres[a, axis] += share * (centres[b, axis] - centres[a, axis])
        following[last[a]], last[a], sizes[a] = b, last[b], sizes[a] + sizes[b]
        moved, vacant = alive[count - 1], place[b]
        alive[vacant], place[moved], spread[vacant] = moved, vacant, spread[count - 1]
        for axis in range(SCREEN_AXES):
            screen[axis, vacant] = centres[moved, axis]
            screen[axis, place[a]] = centres[a, axis]
    return pairs, heights
