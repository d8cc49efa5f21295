"""The result of `loess`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from agesift._errors import InputError
from agesift._level import LEVEL
from agesift._result import Result, plotting
from agesift._wording import counted, listing
from agesift.cohort._cohort import Cohort
from agesift.cohort._design import load
from agesift.smoothing._smoother import Smoother, Smoothing

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class LoessResult(Result):
    """Smooth curves over age.

    Attributes
    ----------
    fit, se : DataFrame
        Grid x features, NaN beyond a feature's own ages.
    span, df : Series of float
        Each feature's span and residual degrees of freedom, NaN if it has too few values for a curve.
    """

    REPORT = "smoothing"

    fit: pd.DataFrame
    se: pd.DataFrame
    span: "pd.Series[float]"
    df: "pd.Series[float]"
    smoothing: Smoothing
    cohort: Cohort

    @property
    def sentence(self) -> str:
        return (
            f"{counted(self.n_features, 'feature')} smoothed with {self.smoothing}. The curves describe the data and "
            "test nothing: noise has curves too."
        )

    def position(self, feature: str | int) -> int:
        if isinstance(feature, str) and feature not in self.fit.columns:
            raise InputError(f"There is no feature '{feature}'. There are {listing(self.fit.columns)}.")
        return list(self.fit.columns).index(feature) if isinstance(feature, str) else feature

    def band(self, feature: str | int = 0) -> pd.DataFrame:
        """Give one feature's curve with its 95% interval.

        Parameters
        ----------
        feature : str or int, default 0
            Its name or position.

        Returns
        -------
        DataFrame
            The `fit`, `low` and `high` at each age.
        """
        j = self.position(feature)
        df = np.minimum(self.df.iloc[j], self.record.n_subjects - 1)
        fit, reach = self.fit.iloc[:, j], self.se.iloc[:, j] * float(stdtrit(df, 1 - LEVEL / 2))
        return pd.DataFrame({"fit": fit, "low": fit - reach, "high": fit + reach}).sort_index()

    def samples(self, feature: str | int = 0) -> "pd.Series[float]":
        """The values that a feature's curve was fitted to, by age."""
        values = load(self.cohort, np.array([self.position(feature)]))
        smoother = Smoother(self.cohort, np.empty(0), Smoothing(self.smoothing.spans[-1:]))
        series = pd.Series((smoother.adjusted(values.shifted, values.mask) + values.origin)[:, 0], self.cohort.age)
        return series if values.mask is None else series[values.mask[:, 0] > 0]

    @plotting(feature=("str or int, default 0", "Its name or position."))
    def plot(self, feature: str | int = 0, ax: "Axes | None" = None) -> "Axes":
        """One feature, by name or position: its values, curve and band."""
        return self._plot("feature", ax, feature)
