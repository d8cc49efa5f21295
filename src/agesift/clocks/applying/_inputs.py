"""Every row of a cohort's input, as clocks read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._options import check_choice
from agesift._wording import listing
from agesift.clocks.applying._applied import UncoveredError
from agesift.clocks.applying._matching import Finder
from agesift.clocks.published import _files as files
from agesift.cohort._choices import YEARS
from agesift.cohort._cohort import Cohort
from agesift.cohort._faults import impossible_years
from agesift.cohort._labels import folded, label_key
from agesift.cohort._roles import PROBE, is_sex
from agesift.cohort._units import OLDEST_HUMAN
from agesift.stats._arrays import Flags, Floats, ratio

FEWEST_IN_A_PROFILE, MOST_IN_A_PROFILE = 30, 2000
SEXES = {"female": ("f", "female", "woman", "women", "w"), "male": ("m", "male", "man", "men")}


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What a user has said of applying clocks. `by_group` lets the cohort's groups stand for a clock's own."""

    columns: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    impute: str | None = None
    female: str | None = None
    by_group: bool = False

    def __post_init__(self) -> None:
        check_choice("impute", self.impute, (None, "median", "mean"))
        for keyword, meant in (("columns", "column"), ("units", "unit")):
            if not isinstance(getattr(self, keyword), Mapping):
                raise InputError(f"{option(keyword)} must map each marker to its {meant}.")


class Inputs:
    def __init__(self, cohort: Cohort) -> None:
        self.cohort, self.finder = cohort.sample_by_sample(), Finder(list(cohort.features))
        self.rows, self._described = cohort.every_row()
        self.age: Floats = self.rows["age"].to_numpy()

    def values(self, places: Sequence[Sequence[int]]) -> Floats:
        """Rows x markers: the mean of each one's columns, or NaN if it has none."""
        counts = np.array([len(own) for own in places])
        read = self.cohort.every_value(np.fromiter(chain.from_iterable(places), np.intp))
        if (counts == 1).all():
            return read
        values, starts = np.full((len(read), len(places)), np.nan), (np.cumsum(counts) - counts)[counts > 0]
        if starts.size:
            measured = np.add.reduceat(1.0 * ~np.isnan(read), starts, axis=1)
            means = ratio(np.add.reduceat(np.nan_to_num(read), starts, axis=1), measured)
            values[:, counts > 0] = np.where(measured > 0, means, np.nan)
        return values

    @cached_property
    def likeness(self) -> Floats:
        """Each row's correlation with human methylation over some of the file's CpGs; NaN if they are too few."""
        probes = {
            k: match[1].lower()
            for k, name in enumerate(self.finder.names[:MOST_IN_A_PROFILE])
            if (match := PROBE.fullmatch(name))
        }
        if len(probes) < FEWEST_IN_A_PROFILE or files.folder() is None:
            return np.full(len(self.age), np.nan)
        usual = files.blood_betas(pd.Index(probes.values())).to_numpy()
        betas = self.values([[k] for k in probes])
        both = np.ma.masked_array(
            [betas, np.broadcast_to(usual, betas.shape)], [np.isnan(betas + usual) | (np.abs(betas) > 2)] * 2
        )
        own, other = (both - both.mean(axis=2, keepdims=True)).filled(0.0).round(12)
        found = ratio(np.vecdot(own, other), np.linalg.norm(own, axis=1) * np.linalg.norm(other, axis=1))
        return np.where(both[0].count(axis=1) >= FEWEST_IN_A_PROFILE, found, np.nan)

    def ages(self, unit: str | None) -> tuple[Floats, Flags]:
        """In a clock's unit, which they are taken to have unless another is declared; and those that nobody has."""
        impossible, known = np.zeros(len(self.age), dtype=bool), ~np.isnan(self.age)
        if unit is None:
            impossible[known] = impossible_years(self.age[known]) if known.any() else False
            return np.where(impossible, np.nan, self.age), impossible
        years = self.age * YEARS[self.cohort.declared_age_unit or unit]
        impossible = (years > OLDEST_HUMAN) | (years <= -1)
        if 2 * impossible.sum() > known.sum():
            raise InputError(
                f"The ages reach {np.nanmax(years):,.0f} years. If they are not in {unit}, pass {option('age_unit')}."
            )
        return np.where(impossible, np.nan, years / YEARS[unit]), impossible

    def _labels(self, names: Sequence[str], by_group: bool) -> "pd.Series[str] | None":
        group = [self.cohort.group_name] if self.cohort.group_name and (by_group or not names) else []
        for name in [*group, *names][:1]:
            labels: pd.Series[str] = self._described[name].astype(object).map(label_key, na_action="ignore")
            return labels
        return None

    def groups(self, column: str, choices: Choices) -> "pd.Series[str]":
        labels = self._labels(
            [name for name in self._described.columns if folded(name) == folded(column)], choices.by_group
        )
        if labels is None:
            raise InputError(f"This clock was fitted per {column}. Name that column with {option('by')}.")
        return labels

    def sexes(self, choices: Choices) -> "pd.Series[str]":
        """'female' or 'male'. Numbers are never guessed at, since every coding is in use."""
        labels = self._labels(list(filter(is_sex, self._described.columns)), choices.by_group)
        if labels is None:
            raise UncoveredError("This clock needs each person's sex, in a column called sex or gender.")
        found, name = sorted(labels.dropna().unique()), folded(str(labels.name))
        words = {word: sex for sex, own in SEXES.items() for word in own}
        if choices.female is not None:
            female = label_key(choices.female)
            # A file of men alone lacks the code, but has one of its kind.
            is_a_code = female in found or all(label.isdecimal() for label in (*found, female))
            if len({*found, female}) > len(SEXES) or not is_a_code:
                raise InputError(
                    f"'{labels.name}' holds {listing(found)}, not '{female}' and one other. Correct {option('female')}."
                )
            return labels.map({label: "female" if label == female else "male" for label in found})
        if name in SEXES:
            other = next(sex for sex in SEXES if sex != name)
            words = dict.fromkeys(("1", "true", "yes"), name) | dict.fromkeys(("0", "false", "no"), other)
        if found and not words.keys() & found:
            raise InputError(
                f"'{labels.name}' holds {listing(found)}. Say which of them means female with {option('female')}."
            )
        return labels.map(words)
