"""The contrasts of local slopes that best show the two sides of a crest."""

import numpy as np

from agesift.stats._arrays import Flags, Floats


class Sides:
    """Each contrast is a positive mixture of steps between neighbouring ages, so it is valid on any background."""

    def __init__(self, operator: Floats) -> None:
        self._basis, self._root = np.linalg.qr(operator.T)
        self._steps = np.diff(np.eye(len(operator)), axis=0)

    def of(self, curve: Floats, peak: int, among: "Flags | bool" = True) -> Floats:
        """Those of the curve's rise up to the age `peak` and of its fall after it; zeros for a side without steps."""
        # SciPy's optimisers are slow to load, and only curved cohorts need them.
        from scipy.optimize import nnls

        before, seen = np.arange(len(self._steps)) < peak, self._basis.T @ curve
        contrasts = np.zeros((2, self._steps.shape[1]))
        for row, steps in enumerate((self._steps[among & before], -self._steps[among & ~before])):
            if len(steps):
                contrasts[row] = nnls(self._root @ steps.T, seen)[0] @ steps
        return contrasts
