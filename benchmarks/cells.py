"""The simulated designs of the calibration benchmark."""

from dataclasses import fields, replace

from agesift.simulate import Scenario

TRENDS = ("middle", "ends", "late", "early")
CORRELATED = {"factors": 2, "factor_share": 0.8}


def cell(n_samples, n_features, **settings):
    return Scenario(n_samples=n_samples, n_features=n_features, **settings)


# Each is run as pure noise, as straight lines, and with a tenth of the features curved.
NULL_CELLS = [
    cell(12, 1000, ages="tied"),
    cell(16, 300, variance="mixed"),
    cell(20, 1000, ages="tied", variance="late", noise="exponential"),
    cell(32, 1),
    cell(32, 1, variance="ends", noise="lognormal"),
    cell(32, 10, ages="gaussian", variance="late"),
    cell(32, 1000, ages="tied", covariates=True),
    cell(32, 1000, ages="bimodal", variance="mixed"),
    cell(32, 1000, ages="gaussian", outliers=3),
    cell(32, 500, variance="middle", noise="exponential", **CORRELATED),
    cell(32, 500, gaps=0.1, gaps_in_old=True),
    *(cell(32, 10_000, variance=trend, noise="lognormal") for trend in (*TRENDS, "mixed")),
    cell(32, 10_000, variance="middle", noise="exponential"),
    cell(36, 10_000, factors=5),
    cell(100, 1, ages="gaussian", variance="late"),
    cell(100, 10, ages="bimodal", noise="lognormal", gaps=0.1),
    cell(100, 100, ages="tied", variance="early"),
    cell(100, 1000),
    cell(100, 1000, ages="gaussian", variance="mixed"),
    cell(100, 1000, ages="bimodal", variance="ends"),
    cell(100, 500, outliers=5),
    cell(100, 500, ages="gaussian", **CORRELATED),
    cell(100, 200, variance="middle", covariates=True, gaps=0.1, gaps_in_old=True),
    *(cell(100, 10_000, variance=trend, noise="lognormal") for trend in TRENDS),
    cell(300, 10_000, variance="middle", noise="lognormal"),
    cell(300, 1000, variance="mixed", noise="lognormal"),
    cell(200, 2000, variance="mixed", noise="lognormal", most_visits=3),
    cell(1500, 1000, variance="mixed", noise="lognormal"),
    cell(300, 100, most_visits=10, factors=5),
    cell(1000, 1, ages="bimodal", variance="middle"),
    cell(1000, 10, variance="mixed", noise="lognormal"),
    cell(1000, 100, ages="tied", variance="late", outliers=5),
    cell(1000, 100, ages="gaussian", covariates=True, gaps=0.1, gaps_in_old=True),
    cell(1000, 200, variance="early", noise="exponential", **CORRELATED),
    cell(1000, 2000, ages="gaussian", variance="ends"),
]

CURVE_CELLS = [
    cell(n_samples, n_features, trajectory=shape, effect=3, slope_sd=0.01, **settings)
    for shape in ("quadratic", "exponential", "plateau", "hinge")
    for n_samples, n_features, settings in (
        (300, 500, {"ages": "bimodal", "factors": 5}),
        (5000, 50, {"ages": "gaussian", "covariates": shape == "hinge"}),
    )
]
CURVE_CELLS.append(cell(32, 3000, trajectory="hinge", effect=3, ages="gaussian", variance="early"))

PLANTED = cell(300, 1000, ages="gaussian", trajectory="wave", factors=5)
WAVE_CELLS = [
    PLANTED,
    replace(PLANTED, n_samples=100),
    replace(PLANTED, slope_sd=0.02),
    replace(PLANTED, ages="uniform", trajectory="two-waves"),
    replace(PLANTED, effect=0.5),
]

# The effects give the plain F test about 90% power.
F_TEST_CELLS = [
    cell(100, 1000, trajectory="quadratic", share=0.1, effect=1.39),
    cell(100, 1000, trajectory="quadratic", share=0.1, effect=3.65, ages="gaussian"),
    cell(100, 1000, trajectory="wave", share=0.1, effect=2.25, ages="gaussian"),
    cell(100, 1, trajectory="quadratic", effect=1.39),
]


def label(scenario):
    """The settings that differ from the defaults."""
    default = type(scenario)()
    changed = {
        field.name: getattr(scenario, field.name)
        for field in fields(scenario)[2:]
        if getattr(scenario, field.name) != getattr(default, field.name)
    }
    parts = [name if value is True else f"{name}={value}" for name, value in changed.items()]
    return ", ".join([f"{scenario.n_samples:,} x {scenario.n_features:,}", *parts])
