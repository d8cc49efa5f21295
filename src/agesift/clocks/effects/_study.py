"""The design that all clocks share, and each one's effects under it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from agesift._errors import InputError, option
from agesift._level import CRITICAL_Z, LEVEL
from agesift._options import refuse_unused
from agesift._wording import counted, listing
from agesift.clocks._measures import Measure
from agesift.clocks._replicates import replicate_codes
from agesift.clocks._visits import Visits
from agesift.clocks.effects._adjustments import bends_of_age, goes_with_true_age, technical_columns
from agesift.clocks.effects._exposure import LEAST_OVERLAP, Exposure
from agesift.clocks.effects._models import FEWEST_UNITS, Fits, Layout, Regression
from agesift.cohort._cohort import Cohort
from agesift.cohort._design import columns_of, regressors
from agesift.cohort._record import LeftOut
from agesift.cohort._requirements import top_coding
from agesift.cohort._roles import is_arm
from agesift.parallel._chunks import Runner
from agesift.stats._arrays import Flags, Floats, Indices, column_squares, ratio
from agesift.stats._linear import orthonormal
from agesift.stats._subjects import Subjects


def _tests(fits: Sequence[Fits]) -> dict[str, Floats]:
    """Of one measure."""
    effect, se, df = (
        np.concatenate([getattr(own, name)[:, 0] for own in fits]) for name in ("effects", "errors", "df")
    )
    se = np.where(np.isnan(effect), np.nan, se)
    half = se * stdtrit(df, 1 - LEVEL / 2)
    p = 2 * stdtr(df, -np.abs(ratio(effect, se)))
    return {
        "effect": effect,
        "se": se,
        "low": effect - half,
        "high": effect + half,
        "p": np.where(se > 0, p, np.nan),
        "df": df,
    }


class Study:
    def __init__(
        self,
        cohort: Cohort,
        column: "pd.Series[Any]",
        reference: str | None,
        measures: Sequence[Measure],
        visit: str | None,
        trial: bool | None,
        *,
        exact_ages: bool,
    ) -> None:
        self._cohort, self.cautions = cohort, list[str]()
        column = self._carried(column, trial)
        self.labels = column.to_numpy()
        units = self._units(str(column.name), measures)
        self.exposure = exposure = Exposure.of(column, reference, units.codes, accepts_codes="codes" in cohort.accepted)
        self.known = column.notna().to_numpy()
        self.left_out = (
            [] if self.known.all() else [LeftOut("sample", f"no {exposure.name}", tuple(cohort.samples[~self.known]))]
        )
        regressed = np.nan_to_num(exposure.columns)
        is_trial = is_arm(exposure.name, exposure.reference) if trial is None else trial
        times, at_baseline = self._visits(visit, trial, is_trial=is_trial)
        self.layout = Layout(
            regressed, cohort.subjects, units, cohort.sampling, times, at_baseline, is_trial and times is not None
        )

        # One sample of each person is enough to tell what goes with what, and more would overstate it.
        firsts = self.known & np.isin(np.arange(cohort.n_samples), cohort.subjects.first_samples)
        if not exact_ages:
            self._weigh_top_coding(regressed, firsts)
            firsts &= self.known
        self.covariates = {
            str(name): regressors(own) for name, own in cohort.covariates.items() if name != exposure.name
        }
        technical = technical_columns(cohort, regressed, exposure.name, self.known & at_baseline)
        if times is not None:
            technical |= technical_columns(cohort, regressed, exposure.name, self.known & ~at_baseline)
        null = np.column_stack(
            [np.ones(len(firsts)), cohort.age - cohort.age.mean(), *self.covariates.values(), *technical.values()]
        )
        bends = bends_of_age(cohort, regressed, null, measures, firsts)
        self._beside = np.hstack([null[:, 1:], bends])
        self.also_adjusted_for = [*technical, *(["a curve of age"] if bends.size else [])]
        self._regressions: dict[tuple[bytes, bool], list[Regression]] = {}

    def _weigh_top_coding(self, regressed: Floats, firsts: Flags) -> None:
        cohort, name = self._cohort, self.exposure.name
        if (found := top_coding(cohort)) is None:
            return
        if not goes_with_true_age(cohort, found.capped, regressed, firsts):
            self.cautions.append(f"{found.evidence} '{name}' shows no clear link to age, so they were kept.")
            return
        self.cautions.append(f"{found.evidence} '{name}' goes with age, so they were left out.")
        self.left_out.append(LeftOut("sample", "a top-coded age", tuple(cohort.samples[found.capped & self.known])))
        self.known = self.known & ~found.capped

    def _units(self, exposure: str, measures: Sequence[Measure]) -> Subjects:
        """Relatives and replicates count as one, whether or not they were declared."""
        cohort = self._cohort
        related: dict[str, Indices] = {
            f"share a {name}": pd.factorize(own)[0]
            for name, own in columns_of(cohort, "related").items()
            if name != exposure
        }
        related["are named like replicates"] = replicate_codes(
            cohort, np.column_stack([own.values for own in measures])
        )
        units = cohort.units
        for cause, codes in () if cohort.declared_independent or cohort.sampling else related.items():
            if (wider := units.joined(codes)).count < units.count:
                self.cautions.append(f"Samples that {cause} count as one, which leaves {wider.count:,}.")
                units = wider
        return units

    def _carried(self, column: "pd.Series[Any]", trial: bool | None) -> "pd.Series[Any]":
        """A trial's arm is often given on a subject's first row alone."""
        by_subject = column.groupby(self._cohort.subjects.codes)
        if not (is_arm(str(column.name), None) if trial is None else trial) or by_subject.nunique().max() > 1:
            return column
        carried = by_subject.transform("first")
        if count := carried.count() - column.count():
            self.cautions.append(f"{counted(count, 'sample')} without '{column.name}' took that of their subject.")
        return carried

    def _visits(self, visit: str | None, trial: bool | None, *, is_trial: bool) -> tuple[Floats | None, Flags]:
        """Their times, if the change between them is to be compared; and which are the baseline."""
        cohort, name, everyone = self._cohort, self.exposure.name, np.ones(len(self.known), dtype=bool)
        subjects, way_out = cohort.subjects, f"To compare levels, pass {option('trial', False)}."
        varying = (pd.DataFrame(self.exposure.columns).groupby(subjects.codes).nunique() > 1).any(axis=1).to_numpy()
        # In a crossover, nearly all change arms.
        if is_trial and 0 < varying.sum() < np.count_nonzero(subjects.sizes > 1) / 4:
            who = listing(np.array(cohort.subject_names)[varying])
            raise InputError(
                f"'{name}' changes within {counted(int(varying.sum()), 'subject')}: {who}. Correct it. {way_out}"
            )
        if not subjects.repeated or varying.any():
            refuse_unused("unless subjects were followed, each with one exposure", visit=visit, trial=trial or None)
            self.cautions += [f"'{name}' varies within subjects, so its effect is from all visits."] * bool(
                varying.any()
            )
            return None, everyone
        visits = Visits.of(cohort, visit)
        at_baseline = visits.baseline(is_common=is_trial)
        began, ended = (subjects.totals(1.0 * rows) > 0 for rows in (at_baseline, ~at_baseline))
        if (followed := int((began & ended).sum())) < FEWEST_UNITS:
            if is_trial:
                raise InputError(
                    f"'{name}' looks like a trial's arm, but only {counted(followed, 'subject')} can be seen to have a "
                    f"later visit. Name the column of the visits with {option('visit')}. {way_out}"
                )
            self.cautions.append("No change is tested: a subject's samples were taken as replicates.")
            return None, everyone
        taken = "This was taken as a trial, so only the change from baseline is tested. " * is_trial
        self.cautions.append(f"{taken}Visits are in the order of {visits}.")
        if not began.all():
            self.left_out.append(
                LeftOut("sample", "its subject has no baseline", tuple(cohort.samples[~began[subjects.codes]]))
            )
        return visits.elapsed(cohort.age), at_baseline

    def _fits(self, values: Floats, rows: Flags, shares: Floats | None = None) -> list[Fits]:
        if (key := (rows.tobytes(), shares is None)) not in self._regressions:
            beside = self._beside if shares is None else np.hstack([self._beside, shares])
            self._regressions[key] = self.layout.regressions(rows, beside)
        return [regression.fit(values) for regression in self._regressions[key]]

    def _rows(self, measure: Measure) -> Flags:
        rows: Flags = self.known & ~np.isnan(measure.values)
        return rows

    def effects(self, measure: Measure, shares: pd.DataFrame) -> tuple[pd.DataFrame, Floats]:
        """The measure's rows of the table, and their scores as columns."""
        rows, values, cohort, kinds = self._rows(measure), measure.values[:, None], self._cohort, self.layout.kinds
        fits, terms = self._fits(values, rows), self.exposure.terms
        overlap = np.tile(self.exposure.overlap(cohort.age, rows) if rows.any() else [np.nan] * len(terms), len(kinds))
        table = pd.DataFrame(
            {
                "clock": measure.name,
                "term": [term if kind == "level" else f"{term}: {kind}" for kind in kinds for term in terms],
                **_tests(fits),
                "unit": measure.unit,
                "level": self.exposure.levels * len(kinds),
                "kind": np.repeat(kinds, len(terms)),
                "overlap": overlap,
                "ages_overlap": overlap >= LEAST_OVERLAP,
                "n": np.repeat([own.n_samples for own in fits], len(terms)),
            }
        )
        if rows.sum() > FEWEST_UNITS:
            table["effect_in_sds"] = ratio(table["effect"].to_numpy(), self._beyond_age(values[rows], rows).std())
        if shares.size and measure.unit != "share":
            adjusted = _tests(self._fits(values, rows & shares.notna().all(axis=1).to_numpy(), shares.to_numpy(float)))
            table = table.assign(**{f"{name}_cells": adjusted[name] for name in ("effect", "se", "low", "high", "p")})
        return table, np.hstack([own.scores[:, :, 0].T for own in fits])

    def _beyond_age(self, values: Floats, rows: Flags) -> Floats:
        age = self._cohort.age[rows]
        line = orthonormal(np.column_stack([np.ones(len(age)), age - age.mean()]))
        residuals: Floats = values - line @ (line.T @ values)
        return residuals

    def _signed(self, measure: Measure, markers: Floats) -> Floats:
        """The markers in SDs, each rising with age. Where this cohort cannot show its sign, that is the clock's."""
        assert measure.clock is not None
        rows, formula = self._rows(measure), measure.clock.formulas[0]
        own = np.nan_to_num(markers[rows] - pd.DataFrame(markers[rows]).mean().to_numpy())
        own *= ratio(1.0, own.std(axis=0))
        others = orthonormal(np.column_stack([np.ones(len(own)), self.layout.exposure[rows]]))
        age = orthonormal(self._beside[rows, :1], against=others)
        slopes = (age.T @ own).sum(axis=0)
        noise = ratio(
            column_squares(own) - column_squares(others.T @ own) - slopes**2, len(own) - others.shape[1] - 1.0
        )
        weights = formula.rule.weights.reshape(len(slopes), -1)[:, 0]
        # Telomeres shorten: a clock that falls with age has its signs turned.
        direction = -1.0 if (age.T @ measure.values[rows]).sum() < 0 else 1.0
        signed = np.zeros(markers.shape)
        signed[rows] = own * np.sign(np.where(slopes**2 > CRITICAL_Z**2 * noise, slopes, direction * weights))
        return signed

    def share_random(
        self, measure: Measure, markers: Floats, table: pd.DataFrame, count: int, seed: int, jobs: int
    ) -> Floats:
        """The share of uniform random weights whose effect is at least as many standard errors from 0."""
        t = np.abs(table["effect"] / table["se"]).to_numpy()
        if np.isnan(t).all() or measure.unit == "share" or markers.shape[1] < 2:
            return np.full(len(t), np.nan)
        signed, rows = self._signed(measure, markers), self._rows(measure)
        weights = np.random.default_rng([seed, 3]).random((markers.shape[1], count))

        def beaten(draws: slice) -> Floats:
            fits = self._fits(signed @ weights[:, draws], rows)
            own = np.vstack([np.abs(ratio(fit.effects, fit.errors)) for fit in fits])
            return np.asarray((own >= t[:, None] * (1 - 1e-9)).sum(axis=1))

        runner = Runner(count, len(t) * len(markers), jobs)
        return np.where(np.isnan(t), np.nan, np.sum(list(runner.each(beaten, runner.chunks())), axis=0) / count)
