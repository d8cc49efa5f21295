"""The result of `replicate`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from agesift._level import LEVEL
from agesift._result import Result, plotting
from agesift._wording import counted, format_p, joined
from agesift.cohort._record import Record
from agesift.replication._agreement import Agreement
from agesift.waves._claim import Verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ENOUGH_POWER = 0.8


@dataclass(frozen=True, repr=False, eq=False)
class ReplicationResult(Result):
    """Whether a second cohort shows what a first one did. docs/findings.md describes every column.

    Attributes
    ----------
    verdict : str
        The strongest claim that both cohorts support.
    verdict_discovery, verdict_replication : str
        That of each cohort alone, on the shared features and ages.
    decisive_features : list of str
        The handful without which the first cohort would not show the verdict, if it rests on one.
    p_slopes, p_curvature : float
        Whether the second cohort's slopes, and its departures from lines, agree with the first's.
    slopes, curvature : Agreement
        Those tests, with the `size` of the second cohort's pattern over the first's, and the `power`.
    crests : DataFrame
        The test of each crest of the first cohort.
    features : DataFrame
        The test of each shared feature.
    """

    REPORT = "replication"

    verdict: Verdict
    verdict_discovery: Verdict
    verdict_replication: Verdict
    weakened: list[str]
    decisive_features: list[str]
    slopes: Agreement
    curvature: Agreement
    crests: pd.DataFrame
    features: pd.DataFrame
    shared_ages: tuple[float, float]
    discovery_record: Record

    @property
    def p_slopes(self) -> float:
        return self.slopes.p

    @property
    def p_curvature(self) -> float:
        return self.curvature.p

    @property
    def sentence(self) -> str:
        """What replicates, and whether what does not could have."""
        low, high = self.shared_ages
        where = f"on the {counted(len(self.features), 'feature')} and the ages {low:g} to {high:g} that both have"
        if self.verdict == "confounded":
            return " ".join(["In one cohort, aging cannot be told from the study's design.", *self.weakened])
        parts = [f"The first cohort's verdict is '{self.verdict_discovery}', {where}."]
        if self.verdict_discovery == "no-change":
            return f"{parts[0]} So it has no claim to replicate."
        parts.append(_outcome("slopes replicate", self.slopes.p <= LEVEL, self.slopes))
        if self.verdict_discovery in ("nonlinear", "waves"):
            holds = self.verdict in ("nonlinear", "waves")
            parts.append(_outcome("curvature replicates", holds, self.curvature))
        for age, holds, p, power, own_age in self.crests.to_numpy():
            if p <= LEVEL and not holds and self.verdict in ("nonlinear", "waves"):
                parts.append(
                    f"The features of its crest at {age:.3g} crest in the second cohort too, but at about "
                    f"{own_age:.3g}."
                )
            else:
                parts.append(_outcome(f"crest at {age:.3g} replicates", holds, Agreement(p, np.nan, power)))
        return " ".join([*parts, self._features()])

    def _features(self) -> str:
        found = self.features.dropna(subset="q_replicated")
        if found.empty:
            return "No single discovery of the first cohort could be tested."
        return (
            f"Of its {counted(len(found), 'changing feature')}, {(found['q_replicated'] <= LEVEL).sum():,} replicate "
            f"at a false discovery rate of 5%; the second cohort had {ENOUGH_POWER:.0%} power for "
            f"{(found['power'] >= ENOUGH_POWER).sum():,}."
        )

    @property
    def finding(self) -> str:
        return f"Verdict: {self.verdict}. {self.sentence}"

    @property
    def cautions(self) -> list[str]:
        """On a narrow base for the verdict."""
        if not (names := self.decisive_features):
            return []
        return [
            f"The verdict rests on {counted(len(names), 'feature')}: the first cohort does not show it without "
            f"{joined(names)}."
        ]

    @plotting()
    def plot_slopes(self, ax: "Axes | None" = None) -> "Axes":
        """Each feature's slope in the second cohort against that in the first."""
        return self._plot("slopes", ax)


def _outcome(claim: str, holds: bool, agreement: Agreement) -> str:
    if np.isnan(agreement.p):
        return f"The second cohort has too few ages to show whether its {claim}."
    evidence = format_p(agreement.p)
    if holds:
        return f"Its {claim} ({evidence})" + (
            "." if np.isnan(agreement.size) else f", at about {agreement.size:.0%} of the size."
        )
    if agreement.p <= LEVEL:
        return f"No claim that its {claim} ({evidence}), since the step before it does not."
    if agreement.p_first <= LEVEL:
        return f"Its {claim} as given, but a rival such as the scale or a mixture explains that ({evidence})."
    if agreement.p_first > 1 - LEVEL / 2 and agreement.size < 0:
        reverse = format_p(2 - 2 * agreement.p_first)
        return f"No evidence that its {claim}: the second cohort shows the reverse ({reverse})."
    power = min(np.nan_to_num(agreement.power), 0.99)
    had = "though the second cohort had" if power >= ENOUGH_POWER else "but the second cohort had only"
    return f"No evidence that its {claim} ({evidence}), {had} {power:.0%} power to show it."
