"""Every person's result under every clock, from models that did not see that person."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from agesift.clocks._methods import METHODS, OUTCOME_TRAINED
from agesift.clocks._mortality import Divergence
from agesift.clocks._people import People
from agesift.clocks._training import Settings, Training, UntrainableError
from agesift.clocks.kernels._cox import CoxModel
from agesift.parallel._chunks import Progress, in_threads
from agesift.stats._arrays import Flags, Floats, Indices, ratio

FOLDS = 5
# The splits are repeated until another seed would move an estimate by this share of its standard error.
STEADY = 0.1
FEWEST_REPEATS, MOST_REPEATS = 2, 30
# Fewer are allowed where the repeats times the cost of a Gram matrix would pass this.
MOST_WORK = 1e11
# With fewer values, threads would mostly wait for Python.
WORTH_THREADS = 200_000

# For each method: its notes, or why it could not be trained.
_Remarks = dict[str, tuple[str, ...] | str]


@dataclass(frozen=True)
class Built:
    """`inflation` is the share by which a log hazard ratio's variance exceeds the Cox model's."""

    results: Floats
    inflation: float = 0.0
    n_splits: int = 0


class _Repeats:
    """One method's results under each split, and their divergences."""

    def __init__(self, people: People, learns_from_outcome: bool) -> None:
        self._people, self._learns_from_outcome = people, learns_from_outcome
        self._results: list[Floats] = []
        self._divergences: list[Floats] = []
        self._log_hrs: list[float] = []

    def _standardised(self, results: Floats, strata: Indices) -> tuple[Floats, float]:
        rows, found, sd = ~np.isnan(results), np.full(len(results), np.nan), 0.0
        if rows.any():
            divergences, sds = Divergence(self._people.age[rows], strata[rows]).with_sds(results[rows, None])
            found[rows], sd = divergences[:, 0], float(sds[0])
        return found, sd

    def add(self, results: Floats, folds: Indices) -> None:
        """A fold's own line on age depends on the other folds' deaths, so it is taken out."""
        strata = self._people.groups * FOLDS + folds * self._learns_from_outcome
        self._results.append(results)
        self._divergences.append(self._standardised(results, strata)[0])

    @property
    def _scatter(self) -> float:
        """The variance of a person's divergence between splits, over that between people."""
        divergences = np.ma.masked_invalid(self._divergences)
        if len(divergences) < FEWEST_REPEATS or (divergences.count(axis=0) > 1).sum() < FOLDS:
            return 0.0
        return float(ratio(divergences.var(axis=0, ddof=1).mean(), divergences.mean(axis=0).var()))

    @property
    def _inflation(self) -> float:
        """Folds that learn from each other's deaths count each pair of people twice.

        That adds the share of the divergence that is noise of training, which the jackknife finds from the scatter.
        """
        return (FOLDS - 1) * self._scatter * self._learns_from_outcome

    def is_steady(self, model: CoxModel) -> bool:
        """By the scatter of the splits' log hazard ratios, in standard errors. A few splits may agree by chance."""
        fits = model.fit(np.nan_to_num(self._divergences[-1])[:, None])
        self._log_hrs.append(fits.log_hr[0])
        if (count := len(self._log_hrs)) <= FEWEST_REPEATS:
            return False
        variance = np.fmax(np.var(self._log_hrs, ddof=1) / fits.se[0] ** 2 * (count + 1) / (count - 1), self._scatter)
        return bool(variance <= count * STEADY**2 * (1 + self._inflation))

    def built(self) -> Built:
        mean, divergence = (
            np.ma.masked_invalid(own).mean(axis=0).filled(np.nan) for own in (self._results, self._divergences)
        )
        if self._learns_from_outcome:
            for rows in (self._people.groups == group for group in range(len(self._people.group_names))):
                (own, sd), (wanted, _) = (
                    self._standardised(np.where(rows, values, np.nan), self._people.groups)
                    for values in (mean, divergence)
                )
                mean[rows] += sd * (wanted - own)[rows]
        return Built(mean, self._inflation, len(self._results))


class Scores:
    def __init__(self, people: People, settings: Settings) -> None:
        self._people, self._settings = people, settings
        self.notes: dict[str, list[str]] = defaultdict(list)
        self.failures: dict[str, str] = {}

    def build(self, methods: Sequence[str], progress: Progress | None) -> dict[str, Built]:
        people, (n, p) = self._people, self._people.values.shape
        unsplit = {
            method: np.full(n, np.nan)
            for method in methods
            if self._settings.in_sample and method not in OUTCOME_TRAINED
        }
        for group in range(len(people.group_names) if unsplit else 0):
            self._note(self._score(unsplit, people.groups == group, people.groups == group, self._settings))
        repeats = {method: _Repeats(people, method in OUTCOME_TRAINED) for method in methods if method not in unsplit}
        most, live, model = 1, list(repeats), None
        if live and (outcome := people.outcome):
            most = int(np.clip(MOST_WORK / (n * p * min(n, p)), FEWEST_REPEATS, MOST_REPEATS))
            model = CoxModel(people.age, people.age + outcome.time, outcome.event, np.empty((n, 0)), people.groups)
        for repeat in range(most):
            if not live:
                break
            results, folds = self._split(live, repeat, progress)
            for method in live:
                repeats[method].add(results[method], folds)
            live = [method for method in live if model and not repeats[method].is_steady(model)]
        return {method: repeats[method].built() if method in repeats else Built(unsplit[method]) for method in methods}

    def _split(self, methods: list[str], repeat: int, progress: Progress | None) -> tuple[dict[str, Floats], Indices]:
        people, rng = self._people, np.random.default_rng([self._settings.seed, 2, repeat])
        # Dealt within the groups, so that each has every fold.
        folds = np.argsort(np.lexsort((rng.permutation(len(people.age)), people.groups))) % FOLDS
        results = {method: np.full(len(folds), np.nan) for method in methods}
        n, p = people.values.shape
        jobs = self._settings.jobs if n * p >= WORTH_THREADS else 1
        # A decomposition takes one thread, so the folds run side by side. Wide ones would fill the memory.
        at_once = min(jobs, FOLDS) if n >= p else 1
        settings = replace(self._settings, seed=int(rng.integers(2**31)), jobs=jobs // at_once)

        def score(part: tuple[int, int]) -> _Remarks:
            in_fold, in_group = folds == part[0], people.groups == part[1]
            return self._score(results, in_group & ~in_fold, in_group & in_fold, settings)

        parts = list(product(range(FOLDS), range(len(people.group_names))))
        for done, remarks in enumerate(in_threads(score, parts, at_once), start=1):
            self._note(remarks)
            if progress:
                progress(f"Training clocks, split {repeat + 1}", done, len(parts))
        return results, folds

    def _note(self, remarks: _Remarks) -> None:
        for method, remark in remarks.items():
            if isinstance(remark, str):
                self.failures[method] = remark
            else:
                self.notes[method] = self.notes[method] or list(remark)

    def _score(self, results: dict[str, Floats], learning: Flags, scored: Flags, settings: Settings) -> _Remarks:
        people = self._people
        outcome = people.outcome[learning] if people.outcome else None
        try:
            training = Training(
                people.values, people.age[learning], outcome, settings, rows=learning, with_medians=people.n_imputed > 0
            )
        except UntrainableError as error:
            return dict.fromkeys(results, str(error))
        standardised = replace(training.standardised, rows=np.flatnonzero(scored)).among(np.arange(training.p))
        remarks: _Remarks = {}
        for method, own in results.items():
            try:
                rule = METHODS[method].train(training)
            except UntrainableError as error:
                remarks[method] = str(error)
                continue
            own[scored], remarks[method] = rule(standardised, people.age[scored]), rule.notes
        return remarks
