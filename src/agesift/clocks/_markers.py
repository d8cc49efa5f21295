"""Each marker's association with age beside its association with death, and the scenario that this resembles."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr, stdtrit

from agesift._level import CRITICAL_Z, LEVEL
from agesift.clocks._mortality import Mortality
from agesift.clocks._people import People
from agesift.clocks._training import Settings, Training
from agesift.stats._arrays import ratio
from agesift.stats._fdr import benjamini_hochberg

COLUMNS = ["marker", "age_r", "age_effect", "age_low", "age_high", "log_hr", "se", "low", "high", "p", "q", "note"]
FEWEST_MARKERS = 3
# Each scenario of the clocks paper, from the least agreement that it takes.
SCENARIOS = {"identical": 0.9, "partial": 0.3, "unrelated": -0.3, "inverse": -1.0}


def marker_table(people: People, mortality: Mortality | None, settings: Settings) -> pd.DataFrame:
    """Both effects are in SDs of what age leaves of the marker. Identical associations make them proportional."""
    if not people.values.size:
        return pd.DataFrame(columns=COLUMNS)
    everyone = Training(people.values, people.age, None, settings, with_medians=people.n_imputed > 0)
    fisher = np.arctanh(np.clip(everyone.correlations, -1 + 1e-12, 1 - 1e-12))
    reach = CRITICAL_Z / np.sqrt(everyone.n - 3)
    log_hr, se = (
        mortality.each(everyone.standardised.columns, everyone.p) if mortality else np.full((2, everyone.p), np.nan)
    )
    df = mortality.df() if mortality else np.inf
    p, half = 2 * stdtr(df, -np.abs(log_hr / se)), stdtrit(df, 1 - LEVEL / 2) * se
    by_age = everyone.correlations, np.sinh(fisher), np.sinh(fisher - reach), np.sinh(fisher + reach)
    by_death = log_hr, se, log_hr - half, log_hr + half, p, benjamini_hochberg(p)
    notes = np.where(np.isnan(se) & (mortality is not None), "the Cox fit did not converge", "")
    return pd.DataFrame(dict(zip(COLUMNS, [people.markers, *by_age, *by_death, notes], strict=True)))


def scenario(markers: pd.DataFrame, n_samples: int) -> tuple[str | None, float]:
    """The scenario, and the cosine between the two effects once their sampling noise is taken out.

    None unless markers are shown to go with both age and death.
    """
    fitted = markers.dropna(subset="log_hr")
    if len(fitted) < FEWEST_MARKERS:
        return None, np.nan
    age, death, se = fitted[["age_effect", "log_hr", "se"]].to_numpy().T
    age_p = 2 * ndtr(-np.abs(np.arcsinh(age)) * np.sqrt(n_samples - 3))
    sizes = (age**2 - (1 + age**2) / (n_samples - 3)).sum(), (death**2 - se**2).sum()
    if min(sizes) <= 0 or max(fitted["q"].min(), age_p.min() * len(fitted)) > LEVEL:
        return None, np.nan
    agreement = float(np.clip(ratio(age @ death, np.sqrt(sizes[0] * sizes[1])), -1, 1))
    return next(name for name, least in SCENARIOS.items() if agreement >= least), agreement
