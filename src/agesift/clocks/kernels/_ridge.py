"""Ridge regression with its penalty chosen by cross-validation."""

import numpy as np

from agesift.clocks.kernels._components import Components
from agesift.parallel._chunks import Runner
from agesift.stats._arrays import Flags, Floats, Indices, column_squares

PENALTIES_PER_DECADE = 6
# Each fold costs an eigendecomposition. Past this many components, generalised cross-validation stands in.
MOST_COMPONENTS_FOR_FOLDS = 1500


def gram_without(values: Floats, gram: Floats, held_out: Flags) -> Floats:
    """From the Gram matrix of centred values, that of the other rows, centred afresh."""
    rows = values[held_out]
    totals = rows.sum(axis=0)
    rest: Floats = gram - rows.T @ rows - np.outer(totals, totals / (len(values) - len(rows)))
    return rest


def ridge(
    components: Components, target: Floats, folds: Indices, runner: Runner, least_penalty: float = 0.0
) -> tuple[Floats, Floats | None]:
    """The weights for a centred target, and the folds' held-out predictions at the chosen penalty."""
    squares, moments = components.squares, components.moments(target)
    lowest, highest = least_penalty or 1e-3 * min(squares[-1], len(target)), 1e3 * squares[0]
    penalties = np.geomspace(lowest, highest, int(PENALTIES_PER_DECADE * np.log10(highest / lowest)) + 2)
    if len(squares) > MOST_COMPONENTS_FOR_FOLDS:
        shrunk = penalties / (squares[:, None] + penalties)
        explained = moments**2 / squares
        rss = max(target @ target - explained.sum(), 0.0) + explained @ shrunk**2
        best = np.argmin(rss / (len(target) - 1 - len(squares) + shrunk.sum(axis=0)) ** 2)
        return components.weights(moments / (squares + penalties[best])), None

    scores = components.scores()
    predictions = np.empty((len(target), len(penalties)))

    def predict(fold: int) -> None:
        held_out = folds == fold
        rows, others = scores[held_out], np.count_nonzero(~held_out)
        means, level = -rows.sum(axis=0) / others, target[~held_out].mean()
        values, vectors = np.linalg.eigh(gram_without(scores, np.diag(squares), held_out))
        own = (moments - target[held_out] @ rows - others * level * means) @ vectors
        predictions[held_out] = level + ((rows - means) @ vectors) @ (own[:, None] / (values[:, None] + penalties))

    list(runner.each(predict, range(folds.max() + 1)))
    best = np.argmin(column_squares(predictions - target[:, None]))
    return components.weights(moments / (squares + penalties[best])), predictions[:, best]
