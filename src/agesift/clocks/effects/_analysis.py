"""`clock_effects`: does an exposure move these clocks?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from agesift._errors import InputError
from agesift._options import whole_number
from agesift._wording import joined
from agesift.clocks._audit import MOST_RANDOM
from agesift.clocks._measures import Measure, Measures, column_named
from agesift.clocks._panel import Models
from agesift.clocks.applying._inputs import Choices
from agesift.clocks.effects._adjustments import cell_shares
from agesift.clocks.effects._family import step_down
from agesift.clocks.effects._models import FEWEST_UNITS
from agesift.clocks.effects._result import COLUMNS, EffectsResult
from agesift.clocks.effects._study import Study
from agesift.cohort._cohort import Cohort
from agesift.cohort._requirements import check_plain, working_on
from agesift.parallel._chunks import Progress
from agesift.parallel._settings import Seed, checked_jobs, checked_seed
from agesift.stats._arrays import Floats


def clock_effects(
    cohort: Cohort,
    exposure: str,
    *,
    clocks: Models | None = None,
    scores: Any = None,
    reference: str | None = None,
    cells: str | Sequence[str] | None = None,
    visit: str | None = None,
    trial: bool | None = None,
    n_random: int = 1000,
    exact_ages: bool = False,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    impute: str | None = None,
    female: str | None = None,
    seed: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> EffectsResult:
    """Test an exposure, a case status or a trial's arm against each clock, with one family-wise answer.

    Age and the covariates are in each model. Errors are robust to unequal variance and to related samples, or follow
    the survey's design. If subjects with a constant exposure were followed, their change from baseline is compared.

    Parameters
    ----------
    cohort : Cohort
        With the exposure among its covariates.
    exposure : str
        Its name. A number has an effect per unit, and each category has one against the reference.
    clocks : str, path, Clock or a list of them, optional
        Published names or families, saved clocks, or tables of weights.
    scores : str or list of str, optional
        Columns that hold clocks computed elsewhere. By default all of the cohort's scores.
    reference : str, optional
        The category that the others are compared with. By default one named like a control, or else the first by name.
    cells : str or list of str, optional
        Columns of cell shares, or "none". By default those named like blood cells, or shares estimated from the CpGs.
    visit : str, optional
        The column that orders each subject's visits, if the ages do not.
    trial : bool, optional
        Test only the change from baseline. By default, if the exposure is called arm, treatment or the like.
    n_random : int, default 1000
        Draws of random weights for each clock.
    exact_ages : bool, default False
        Accept the oldest age as real. By default a top-coded age is left out if the exposure goes with age.
    columns : dict, optional
        The feature that holds each marker, where the names differ.
    units : dict, optional
        The unit of each of PhenoAge's markers.
    impute : {'median', 'mean'}, optional
        Fills gaps. By default only a few CpGs are filled, from a reference.
    female : str, optional
        The code that means female, for a clock that needs the sex.
    seed : int, Generator or None, default 0
        Fixes the random weights.
    jobs : int, optional
        Threads; by default, or with -1, one per core.
    progress : callable, optional
        Called with the name of the stage, the steps done and the steps in all.

    Returns
    -------
    EffectsResult
        Each clock's effect in its own unit, and `p_any` for them all.

    Examples
    --------
    >>> import agesift, numpy as np, pandas as pd
    >>> rng, smokes = np.random.default_rng(0), np.arange(200) % 2
    >>> age = rng.uniform(30, 80, 200)
    >>> table = pd.DataFrame({"age": age, "smokes": smokes, "grim": age + 3 * smokes + rng.normal(0, 4, 200)})
    >>> agesift.clock_effects(agesift.read(table, covariates="smokes", score="grim"), "smokes").moved
    ['grim']
    """
    seed, jobs, n_random = checked_seed(seed), checked_jobs(jobs), whole_number("n_random", n_random, 0, MOST_RANDOM)
    choices = Choices(columns=columns or {}, units=units or {}, impute=impute, female=female)
    with working_on(cohort):
        check_plain(cohort, takes_survey=True)
        if cohort.group is not None and cohort.group_name != exposure:
            cohort = cohort.adjusted_for_group()
        measured = Measures(cohort, clocks, scores, choices)
        measured.require_any()
        pairs = list(measured)
        measures = [measure for measure, _ in pairs]
        column = column_named(cohort, str(exposure), "exposure")
        study = Study(cohort, column, reference, measures, visit, trial, exact_ages=exact_ages)
        shares, cells_source = cell_shares(cohort, cells, measures, study.exposure.name)
        tables, parts = [], []
        for done, (measure, markers) in enumerate(pairs, start=1):
            table, own_scores = study.effects(measure, shares)
            if markers is not None and n_random:
                table["share_random"] = study.share_random(measure, markers, table, n_random, seed, jobs)
            tables.append(table)
            parts.append(own_scores)
            if progress:
                progress("Testing the clocks", done, len(pairs))
        effects = _with_family(pd.concat(tables, ignore_index=True), np.hstack(parts), study)
        record = cohort.record(left_out=[*study.left_out, *measured.left_out], rows=np.flatnonzero(study.known))
        others = {name: kind for name, kind in record.covariates.items() if name != study.exposure.name}
        return EffectsResult(
            effects=effects,
            clocks=measured.about,
            scores=_in_input_order(cohort, study, measures),
            exposure=study.exposure.name,
            reference=study.exposure.reference,
            also_adjusted_for=study.also_adjusted_for,
            cells=cells_source,
            n_units=len(np.unique(study.layout.units.codes[study.known])),
            n_random=n_random,
            data_cautions=[*study.cautions, *measured.cautions],
            record=replace(record, covariates=others),
            seed=seed,
        )


def _in_input_order(cohort: Cohort, study: Study, measures: Sequence[Measure]) -> pd.DataFrame:
    columns = {"sample": cohort.samples, "age": cohort.age, "exposure": study.labels}
    columns |= {f"{own.name} (score)" if own.name in columns else own.name: own.values for own in measures}
    return pd.DataFrame(columns).iloc[np.argsort(cohort.input_rows)].reset_index(drop=True)


def _with_family(effects: pd.DataFrame, scores: Floats, study: Study) -> pd.DataFrame:
    if effects["p"].isna().all():
        others = joined(["age", *study.covariates, *study.also_adjusted_for])
        raise InputError(
            f"The effect of '{study.exposure.name}' cannot be told from that of {others}, or the clocks have too few "
            f"results that vary: it takes {FEWEST_UNITS} independent samples, and more with covariates."
        )
    tested = (effects["p"].notna() & effects["ages_overlap"]).to_numpy()
    effects["p_adjusted"] = np.nan
    if tested.any():
        effects.loc[tested, "p_adjusted"] = step_down(
            effects["p"].to_numpy()[tested], scores[:, tested], effects["df"].to_numpy()[tested]
        )
    return effects.reindex(columns=COLUMNS)
