"""What all public functions have in common."""

import doctest
import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from numpydoc.docscrape import NumpyDocString

import agesift
from agesift import InputError
from agesift.simulate import ClockScenario, PaceScenario, Scenario

PUBLIC = {
    name: getattr(package, name) for package in (agesift, agesift.simulate, agesift.clocks) for name in package.__all__
}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if inspect.isfunction(value)}
POSITIONAL = {"deswan": 3, "audit_clocks": 2, "fit_clock": 2, "convert": 2, "replicate": 2, "demo": 0}
POSITIONAL |= {"apply_clocks": 2, "clock_effects": 2, "read_for_clocks": 2, "list_clocks": 0}
LINES = Scenario(n_samples=40, n_features=8, slope_sd=0.1).draw(0).cohort
# Each gives something that its seed changes.
SEEDED = {
    "find_waves": lambda cohort=LINES, **run: agesift.find_waves(cohort, **run),
    "deswan": lambda cohort=LINES, **run: agesift.deswan(cohort, n_resamples=19, **run),
    "clusters": lambda cohort=LINES, **run: agesift.cluster_trajectories(cohort, k=2, n_resamples=0, **run),
    "pace": lambda cohort=None, **run: agesift.pace(
        PaceScenario(n_samples=40, n_features=4).draw(0).cohort if cohort is None else cohort, **run
    ),
    "audit": lambda cohort=LINES, **run: agesift.audit_clocks(cohort, "ridge", **run),
    "check_method": lambda cohort=LINES, **run: agesift.check_method(
        lambda _: 0.5, scenarios=cohort, n_cohorts=1, **run
    ),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_documents_each_parameter_and_takes_options_by_keyword(name):
    sections, parameters = (
        NumpyDocString(inspect.getdoc(FUNCTIONS[name])),
        inspect.signature(FUNCTIONS[name]).parameters,
    )
    assert [entry.name.lstrip("*") for entry in sections["Parameters"]] == list(parameters)
    assert all(entry.desc and (entry.type or "*" in entry.name) for entry in sections["Parameters"])
    assert (sections["Returns"] or sections["Yields"]) and sections["Examples"]
    by_position = [one for one in parameters.values() if one.kind is one.POSITIONAL_OR_KEYWORD]
    assert len(by_position) == POSITIONAL.get(name, 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if ">>>" in (value.__doc__ or "")])
def test_the_examples_of_a_docstring_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted and not failed


@pytest.mark.parametrize("name", SEEDED)
@pytest.mark.parametrize("seed", [None, np.random.default_rng(1)])
def test_any_seed_is_recorded_as_a_number_that_repeats_the_result(name, seed):
    first = SEEDED[name](seed=seed, jobs=1 if name == "check_method" else -1)
    again = SEEDED[name](seed=first.seed)
    assert type(first.seed) is int
    tables = [key for key, value in vars(first).items() if isinstance(value, pd.DataFrame)]
    assert tables and all(getattr(first, key).equals(getattr(again, key)) for key in tables)


@pytest.mark.parametrize(
    "call",
    [
        *SEEDED.values(),
        agesift.loess,
        agesift.power,
        lambda given: agesift.fit_clock(given, "ridge"),
        lambda given: agesift.reproduce("waves-6", cohort=given),
        agesift.load_clock("metabohealth").predict,
    ],
)
def test_a_table_or_a_path_in_place_of_a_cohort_is_sent_to_read(call, tmp_path):
    for given in (LINES.to_frame(), tmp_path / "cohort.csv", "cohort.csv"):
        with pytest.raises(InputError, match=r"agesift\.read"):
            call(given)


@pytest.mark.parametrize("run", [{"seed": -1}, {"seed": 1.5}, {"seed": "0"}, {"jobs": 0}, {"jobs": "2"}])
@pytest.mark.parametrize("name", SEEDED)
def test_a_bad_seed_or_job_count_is_named(name, run):
    with pytest.raises(InputError, match=f"`{next(iter(run))}` must be"):
        SEEDED[name](**run)


@pytest.mark.parametrize("keyword", list(inspect.signature(agesift.read).parameters)[1:])
def test_none_is_the_default_of_every_reading_option(keyword, table):
    assert agesift.read(table, **{keyword: None}).to_frame().equals(agesift.read(table).to_frame())


@pytest.mark.parametrize("code", [-999, -999.0, "-999", [-999, 9999], np.array([-999.0])])
def test_a_code_for_gaps_may_be_a_number(code, table, saved):
    coded = table.fillna(-999)
    for source in (coded, saved(coded)):
        assert np.isnan(agesift.read(source, missing=code).chunk(slice(None))).sum() == 2


@pytest.mark.parametrize(
    ("call", "keyword"),
    [
        (lambda cohort: agesift.fit_clock(cohort, "ridge", l1_ratio=0.2), "l1_ratio"),
        (lambda cohort: agesift.fit_clock(cohort, "mlr", components=2), "components"),
        (lambda cohort: agesift.audit_clocks(cohort, "kdm,cox", reference_age=40), "reference_age"),
        (lambda cohort: agesift.audit_clocks(cohort, "kdm", preselect=True), "preselect"),
        (lambda cohort: agesift.fit_clock(cohort, "cox", life_table="absent.csv"), "life_table"),
        (lambda cohort: agesift.deswan(cohort, degree=1), "degree"),
        (lambda cohort: agesift.power(cohort, n_features=5), "n_features"),
        (lambda cohort: agesift.reproduce(quick=True, runs=3), "runs"),
        (lambda cohort: agesift.simulate.simulate("linear", effect=2), "effect"),
        (lambda cohort: agesift.load_clock("phenoage").read(cohort.to_frame(), covariates="age"), "covariates"),
    ],
)
def test_an_option_that_would_be_ignored_is_refused(call, keyword):
    with pytest.raises(InputError, match=f"`{keyword}` has no effect"):
        call(ClockScenario(n_samples=50, n_features=3).draw(0).cohort)


def test_an_error_keeps_its_words_on_the_way_back_from_a_worker(table):
    with pytest.raises(InputError) as raised:
        agesift.read(table, age="years")
    assert str(pickle.loads(pickle.dumps(raised.value))) == raised.value.args[0] == str(raised.value)
    assert "`age`" in str(raised.value)
