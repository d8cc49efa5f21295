"""The groups of a cohort, each on its own and against the reference."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr

from agesift._errors import InputError, about_file, option
from agesift._level import CRITICAL_Z, LEVEL
from agesift._wording import listing
from agesift.cohort._cohort import Cohort
from agesift.cohort._labels import control_among, label_meant
from agesift.cohort._requirements import check_small_design
from agesift.waves._assessment import Assessment
from agesift.waves._crests import crest_table
from agesift.waves._drivers import find_drivers
from agesift.waves._question import q_values
from agesift.waves._rate import rate_table
from agesift.waves._study import Study
from agesift.waves.groups._ages import comparable, nearness
from agesift.waves.groups._pair import EFFECTS, KINDS, Pair
from agesift.waves.groups._result import Groups
from agesift.waves.groups._trajectories import compare_trajectories
from agesift.waves.rivals._catalogue import Kind
from agesift.waves.rivals._design import technical_regressors
from agesift.waves.rivals._ladder import Ladder

MOST_GROUPS = 12
FEWEST_AT_ONE_AGE = 2


def _labels(cohort: Cohort) -> tuple[list[str], list[str]]:
    """All groups, numbers in their order; and those that have more than about one age."""
    assert cohort.group is not None
    spans = pd.Series(cohort.axis).groupby(cohort.group).agg(np.ptp)
    numbers = pd.to_numeric(spans.index.to_series(), errors="coerce")
    labels = list(numbers.sort_values(kind="stable").index)
    return labels, [label for label in labels if spans[label] > nearness(cohort.axis)]


def _reference(cohort: Cohort, given: str | None, aging: Sequence[str]) -> str:
    if given is None:
        return control_among(aging)
    if (label := label_meant(given, aging)) is not None:
        return label
    raise InputError(
        f"{option('reference')} must be a group of '{cohort.group_name}' that has more than one age: "
        f"{listing(aging, MOST_GROUPS)}. It is '{given}'."
    )


def check_groups(cohort: Cohort, reference: str | None) -> str:
    """Returns the reference's label. A group may have a single age, as treated old animals do."""
    assert cohort.group is not None
    labels, aging = _labels(cohort)
    if not 2 <= len(labels) <= MOST_GROUPS:
        raise InputError(
            f"{option('by')} takes 2 to {MOST_GROUPS} groups, and '{cohort.group_name}' has {listing(labels)}."
        )
    if not aging:
        raise InputError(
            f"Each group of '{cohort.group_name}' has about one age, so groups cannot be told from ages. Give the "
            "young and the old controls the same label."
        )
    for label in labels:
        with about_file(f"{cohort.group_name} '{label}'"):
            own = cohort.only(np.equal(cohort.group, label))
            if label in aging:
                check_small_design(own)
            elif own.units.count < FEWEST_AT_ONE_AGE:
                raise InputError(f"Too few samples: a group needs at least {FEWEST_AT_ONE_AGE} independent ones.")
    return _reference(cohort, reference, aging)


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["group"]).reset_index(level="group").reset_index(drop=True)


def _crest_shifts(own: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """For crests that are each other's nearest. The errors follow from the two intervals."""
    rows, distances = [], np.abs(own["age"].to_numpy()[:, None] - reference["age"].to_numpy())
    for k in range(len(own) if len(reference) else 0):
        if distances[:, (nearest := distances[k].argmin())].argmin() == k:
            (age, low, high), (other, other_low, other_high) = own.to_numpy()[k, :3], reference.to_numpy()[nearest, :3]
            shift, down, up = (
                age - other,
                np.hypot(age - low, other_high - other),
                np.hypot(high - age, other - other_low),
            )
            p = 2 * ndtr(-CRITICAL_Z * abs(shift) / (down if shift > 0 else up))
            rows.append((age, other, shift, shift - down, shift + up, p))
    return pd.DataFrame(rows, columns=["age", "reference_age", "difference", "low", "high", "p"], dtype=float)


def _counts(effects: pd.DataFrame) -> dict[str, int]:
    names = {"level": ("n_higher", "n_lower"), "slope": ("n_slope_higher", "n_slope_lower")}
    return {
        name: int(((effects[f"q_{kind}"] <= LEVEL) & (sign * effects[f"{kind}_difference"] > 0)).sum())
        for kind in KINDS
        for name, sign in zip(names[kind], (1, -1), strict=True)
    }


def _against(cohort: Cohort, ladder: Ladder, reference: str, rivals: Collection[str]) -> dict[str, pd.DataFrame]:
    """Each other group's differences from the reference."""
    assert cohort.group is not None
    frame, labels = ladder.thorough_frames(Kind.ANY_CHANGE)[-1], [own for own in _labels(cohort)[0] if own != reference]
    technical = technical_regressors(cohort, frame.study) if "technical" in rivals else {}
    effects, differences, reversals = {}, [], []
    in_reference = np.equal(cohort.group, reference)
    within = comparable(cohort.axis, cohort.axis[in_reference])
    for label in labels:
        members = np.equal(cohort.group, label)
        about = {
            "group": label,
            "n_compared": int((members & within).sum()),
            "n_outside": int((members & ~within).sum()),
        }
        overall, table = {"p_level": np.nan, "p_slope": np.nan}, pd.DataFrame(np.nan, range(cohort.n_features), EFFECTS)
        reversal, kind, adjusted_for, explained, n_explained = (np.nan,) * 4, "", "", [], 0
        if len(np.unique(frame.study.units.codes[members & within])) >= FEWEST_AT_ONE_AGE:
            pair = Pair(frame, members & within, in_reference, technical)
            answers = pair.answers(challenged="spread" in rivals)
            overall, table = pair.differences(answers, len(labels))
            explained = [own for own, answer in answers.items() if answer.explained(len(labels))]
            taken = [answer.explained_features(len(labels)) for answer in answers.values()]
            n_explained = int(np.any(taken, axis=0).sum())
            kind, adjusted_for = "level" if pair.is_late else "slope", ", ".join(pair.adjusted_for)
            reversal = reversal if np.isnan(overall[f"p_{kind}"]) or kind in explained else pair.reversal()
        effects[label] = pd.concat([pd.DataFrame({"feature": cohort.features}), table], axis=1)
        challenges = {"adjusted_for": adjusted_for, "only_spread": ", ".join(explained), "n_only_spread": n_explained}
        differences.append({**about, **overall, **_counts(table), **challenges})
        reversals.append((label, *reversal, kind))
    stacked = _stacked(effects)
    return {
        "effects": stacked[["feature", *stacked.columns.drop("feature")]],
        "differences": pd.DataFrame(differences),
        "reversal": pd.DataFrame(reversals, columns=["group", "reversal", "low", "high", "p", "measured_by"]),
    }


def compare_groups(cohort: Cohort, ladder: Ladder, reference: str, rivals: Collection[str]) -> Groups:
    """The cohort has the group among its covariates."""
    assert cohort.group is not None
    aging, runner = _labels(cohort)[1], ladder.given.runner
    frame = ladder.thorough_frames(Kind.ANY_CHANGE)[-1]
    answer, shared = compare_trajectories(cohort, frame, np.isin(cohort.group, aging), challenged="spread" in rivals)
    p_groups, p = answer.p_all, answer.p_features
    verdicts, rates, crests, drivers = [], {}, {}, {}
    for label in aging:
        alone = cohort.only(cohort.group == label)
        own = Ladder(alone, Assessment(Study.of(alone), runner.jobs, runner.progress), rivals)
        claim = own.claim.among(len(aging))
        verdicts.append((label, claim.verdict, claim.p_age, claim.p_nonlinear, " ".join(own.weakened)))
        rates[label] = cohort.in_ages(rate_table((own.cresting if claim.crests else own.shown).curves))
        crests[label] = cohort.in_ages(crest_table(claim.crests), "age", "age_low", "age_high")
        drivers[label] = cohort.in_ages(find_drivers(own, cohort.features, claim.crests), "crest_age")
    shifts = {
        label: _crest_shifts(crests[label][: 0 if label == reference else None], crests[reference]) for label in aging
    }
    return Groups(
        name=str(cohort.group_name),
        reference=reference,
        p_groups=p_groups,
        shared=shared,
        rates=_stacked(rates),
        features=pd.DataFrame({"feature": cohort.features, "p_groups": p, "q_groups": q_values(p, p_groups)}),
        verdicts=pd.DataFrame(verdicts, columns=["group", "verdict", "p_age", "p_nonlinear", "weakened"]),
        crests=_stacked(crests),
        crest_shifts=_stacked(shifts),
        drivers=_stacked(drivers),
        **_against(cohort, ladder, reference, rivals),
    )
