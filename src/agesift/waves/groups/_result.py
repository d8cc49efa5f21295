"""What was found of a cohort's groups."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from agesift._level import LEVEL
from agesift._wording import counted, format_p, joined, listing

Row = dict[Hashable, Any]
# Up to this many features, a sentence gives each one's difference.
MOST_SPELT_OUT = 3


@dataclass(frozen=True)
class Groups:
    """docs/designs.md describes the tables.

    `p_groups` is against one trajectory for all groups, each at a level of its own, over the ages in `shared`. It is
    NaN unless two groups or more have a range of ages, and all of those overlap.
    """

    name: str
    reference: str
    p_groups: float
    shared: tuple[float, float] | None
    rates: pd.DataFrame
    features: pd.DataFrame
    verdicts: pd.DataFrame
    crests: pd.DataFrame
    crest_shifts: pd.DataFrame
    drivers: pd.DataFrame
    effects: pd.DataFrame
    differences: pd.DataFrame
    reversal: pd.DataFrame

    @property
    def sentence(self) -> str:
        """Each group's verdict, and the differences that are significant."""
        tellers = self._difference, self._uncompared, self._spread
        found = [tell(row) for row in self.differences.to_dict("records") for tell in tellers]
        found += [self._reversal(row) for row in self.reversal.to_dict("records")]
        found += [self._shift(row) for row in self.crest_shifts.to_dict("records") if row["p"] <= LEVEL]
        return " ".join(filter(None, [self._verdicts(), self._trajectories(), *found]))

    def _verdicts(self) -> str:
        parts = []
        for label, verdict in self.verdicts[["group", "verdict"]].to_numpy():
            ages = [f"{age:.3g}" for age in self.crests["age"][self.crests["group"] == label]]
            parts.append(f"'{label}' {verdict}" + (f" (cresting at {joined(ages)})" if ages else ""))
        return f"By {self.name}, the verdicts are: {'; '.join(parts)}."

    def _trajectories(self) -> str:
        if self.shared is None:
            return (
                "The groups share too few ages to compare the shapes of their trajectories."
                if len(self.verdicts) > 1
                else ""
            )
        where = f"between ages {self.shared[0]:.3g} and {self.shared[1]:.3g} ({format_p(self.p_groups)})"
        if self.p_groups <= LEVEL:
            return f"The trajectories differ by {self.name} {where}."
        return f"No evidence that the trajectories differ by {self.name} in shape {where}, whatever their own verdicts."

    def _sizes(self, row: Row, kind: str, higher: int, lower: int) -> str:
        effects = self.effects[(self.effects["group"] == row["group"]) & (self.effects[f"q_{kind}"] <= LEVEL)]
        if not 0 < len(effects) <= MOST_SPELT_OUT:
            return f"higher in {higher:,} features and lower in {lower:,}" if len(effects) else "in no single feature"
        columns = ["feature", f"{kind}_difference", f"{kind}_low", f"{kind}_high"]
        return joined(
            [
                f"{name} {size:+.3g} (95% interval {low:+.3g} to {high:+.3g})"
                for name, size, low, high in effects[columns].to_numpy()
            ]
        )

    def _difference(self, row: Row) -> str:
        against = f"'{row['group']}' differs from '{self.reference}'"
        if not row["n_compared"] > 1:
            return f"'{row['group']}' has too few samples near the ages of '{self.reference}' to be compared with it."
        if row["n_outside"]:
            outside = counted(row["n_outside"], "sample")
            against = f"'{row['group']}', without its {outside} at other ages, differs from '{self.reference}'"
        if np.isnan(row["p_level"]):
            cause = f"'{row['adjusted_for']}'" if row["adjusted_for"] else "the covariates"
            return f"Whether {against} cannot be told from {cause}."
        parts = []
        if row["p_level"] <= LEVEL:
            sizes = self._sizes(row, "level", row["n_higher"], row["n_lower"])
            parts.append(
                f"in level{'' if np.isnan(row['p_slope']) else ', on average over its ages'} "
                f"({format_p(row['p_level'])}): {sizes}"
            )
        if row["p_slope"] <= LEVEL:
            sizes = self._sizes(row, "slope", row["n_slope_higher"], row["n_slope_lower"])
            parts.append(f"in slope ({format_p(row['p_slope'])}): {sizes}")
        if not parts:
            return f"No evidence that {against} in level{'' if np.isnan(row['p_slope']) else ' or slope'}."
        return f"{against} {'; and '.join(parts)}."

    def _spread(self, row: Row) -> str:
        explained = row["only_spread"].split(", ") if row["only_spread"] else []
        if row["n_only_spread"]:
            explained.append(counted(row["n_only_spread"], "further feature"))
        if not explained:
            return ""
        return (
            f"What seems a difference in {joined(explained)} could come from a detection limit, "
            "which lifts the mean of whichever group scatters more."
        )

    def _uncompared(self, row: Row) -> str:
        effects = self.effects[self.effects["group"] == row["group"]]
        left_out = effects["feature"][effects["p_level"].isna()]
        if np.isnan(row["p_level"]) or left_out.empty:
            return ""
        return (
            f"That leaves out {counted(len(left_out), 'feature')} with too few values, or no variation: "
            f"{listing(left_out)}. If one group has too little to detect, that is itself a difference."
        )

    def _reversal(self, row: Row) -> str:
        """A study of treated old animals asks just this, so it is told even of no reversal."""
        if np.isnan(row["p"]) or not (row["p"] * len(self.reversal) <= LEVEL or row["measured_by"] == "level"):
            return ""
        label, share, low, high = row["group"], row["reversal"], row["low"], row["high"]
        change = f"the change with age in '{self.reference}'"
        if row["p"] * len(self.reversal) > LEVEL:
            return (
                f"No evidence that '{label}' lacks any of {change} ({share:.0%}, 95% interval {low:.0%} to {high:.0%})."
            )
        if share > 0:
            return f"'{label}' lacks {share:.0%} (95% interval {low:.0%} to {high:.0%}) of {change}."
        return f"'{label}' exceeds {change} by {-share:.0%} (95% interval {-high:.0%} to {-low:.0%})."

    def _shift(self, row: Row) -> str:
        low, high = sorted(np.abs([row["low"], row["high"]]))
        return (
            f"The crest of '{row['group']}' comes {abs(row['difference']):.3g} (95% interval {low:.2g} to {high:.2g}) "
            f"{'later' if row['difference'] > 0 else 'earlier'} than that of '{self.reference}'."
        )
