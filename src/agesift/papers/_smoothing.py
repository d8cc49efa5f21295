"""The waves paper on LOESS: clusters and waves from smoothed noise."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from agesift._level import LEVEL
from agesift._wording import format_p
from agesift.clusters._analysis import cluster_trajectories
from agesift.clusters._linkage import complete_linkage
from agesift.cohort._cohort import Cohort
from agesift.papers._experiment import Bench, Finding, Panel, Series
from agesift.papers._windows import COUNT, HALF_WIDTH, Runs, averaged, mean_curve, our_answer, repeated
from agesift.simulate import _ages as ages
from agesift.simulate._scenarios import Scenario
from agesift.smoothing._analysis import loess
from agesift.stats._arrays import Floats, Indices
from agesift.windows._analysis import deswan
from agesift.windows._result import DeswanResult

SPAN = 0.6
NOMINAL_COUNT = "Features with nominal q < 0.05"
# The two local maxima of the transcriptome's counts in Shen et al. (2024).
REPORTED_CRESTS = (43.0, 61.0)
IPOP_SAMPLES, IPOP_TRANSCRIPTS = 97, 8556
CLUSTERS = 6


def _designs(bench: Bench) -> dict[str, Scenario]:
    noise = partial(Scenario, n_samples=200)
    return {
        "uniform": noise(ages="uniform:20:80"),
        "Gaussian": noise(ages="normal:50:8"),
        "bimodal": noise(ages="normal:35:6:0.5+normal:65:6:0.5"),
        "given" if bench.ages else "iPOP-like": _ipop(bench),
    }


def _ipop(bench: Bench) -> Scenario:
    """The same ages in every run, as a real cohort's are."""
    return Scenario(ages=bench.ages or ages.draw("ipop", bench.rng("iPOP"), IPOP_SAMPLES).tolist())


def _ages_stand_in(bench: Bench) -> str:
    return "" if bench.ages else "The iPOP-like ages are drawn from a distribution fitted to iPOP's published ones."


def _between_share(points: Floats, labels: Indices) -> float:
    """Of the points' variance, what lies between the clusters."""
    table = pd.DataFrame(points)
    return float(table.groupby(labels).transform("mean").var().sum() / table.var().sum())


def _clustered(bench: Bench, cohort: Cohort, k: int, title: str) -> tuple[Panel, float, float]:
    """The centroids, the share of the curves' variance that they explain, and `p_structure`."""
    settings = {"span": SPAN, "seed": bench.seed, "jobs": bench.jobs, "scale": "none", "n_bootstraps": 0}
    result = cluster_trajectories(cohort, k=k, n_resamples=199, **settings)  # type: ignore[arg-type]
    curves = loess(cohort, grid=result.centroids.index, span=SPAN).fit - cohort.chunk(slice(None)).mean(axis=0)
    series = [Series("", centroid.index, centroid) for _, centroid in result.centroids.items()]
    panel = Panel(f"{title}\nagainst noise, {format_p(result.p_structure)}", "Age", "Centroid", series)
    return panel, _between_share(curves.to_numpy().T, result.labels.to_numpy()), result.p_structure


def clusters_from_noise(bench: Bench) -> Finding:
    panels, histograms, raw, smoothed, p = [], [], [], [], []
    for name, scenario in _designs(bench).items():
        cohort = scenario.draw(bench.rng(f"clusters {name}")).cohort
        panel, share, p_structure = _clustered(bench, cohort, CLUSTERS, f"{name} ages")
        values, (counts, edges) = cohort.chunk(slice(None)).T, np.histogram(cohort.age, 15)
        panels.append(panel)
        histograms.append(
            Panel("", "Age", "Samples", [Series("", (edges[1:] + edges[:-1]) / 2, counts, kind="bars", role="faint")])
        )
        raw.append(_between_share(values, complete_linkage(values, CLUSTERS)))
        smoothed.append(share)
        p.append(p_structure)
    return Finding(
        title="Clusters from noise",
        claim="Smoothing gives pure noise clear clusters, with shapes like published aging trajectories.",
        measured=f"{CLUSTERS} clusters hold at most {max(raw):.0%} of the raw variance, and {min(smoothed):.0%} to "
        f"{max(smoothed):.0%} after LOESS. Our test calls {sum(one <= LEVEL for one in p)} of the {len(p)} "
        "structures real.",
        holds=min(smoothed) > 5 * max(raw),
        setting="1,000 features of noise; span 0.6; complete linkage.",
        rows=[panels, histograms],
        stand_in=_ages_stand_in(bench),
    )


def more_clusters(bench: Bench) -> Finding:
    cohort, counts = _ipop(bench).draw(bench.rng("more clusters")).cohort, (2, 4, 8, 16)
    panels, shares, _ = zip(*(_clustered(bench, cohort, k, f"k = {k}") for k in counts), strict=True)
    spreads = [float(np.mean([np.ptp(np.asarray(series.y)) for series in panel.series])) for panel in panels]
    return Finding(
        title="More clusters, stronger shapes",
        claim="With more clusters, the centroids of noise look more interpretable.",
        measured=f"From 2 to 16 clusters, the mean range of a centroid grows from {spreads[0]:.2f} to "
        f"{spreads[-1]:.2f} "
        f"SDs, and the variance explained from {shares[0]:.0%} to {shares[-1]:.0%}.",
        holds=spreads[-1] > spreads[0],
        setting="The same 1,000 features of noise in each panel.",
        rows=[panels],
        stand_in=_ages_stand_in(bench),
    )


def single_gene(bench: Bench) -> Finding:
    cohort = _designs(bench)["Gaussian"].draw(bench.rng("single gene")).cohort
    run = partial(deswan, cohort, "35:65:1", HALF_WIDTH, test="wilcoxon", n_resamples=0)
    raw, smoothed = run().tests, run(smooth="loess").tests.rename(columns={"p_nominal": "p"})
    band, first = loess(cohort, span=SPAN).band(0), cohort.features[0]
    data = [
        Series("Samples", cohort.age, cohort.chunk(slice(1))[:, 0], kind="points", role="faint"),
        Series("LOESS", band.index, band["fit"], band["low"], band["high"], role="misleading"),
    ]
    evidence = [
        Series(label, own["center"], -np.log10(own["p"]), role=role)  # type: ignore[arg-type]
        for label, role, tests in (("After LOESS", "misleading", smoothed), ("Raw", "valid", raw))
        for own in [tests[tests["feature"] == first]]
    ]
    shares = [float((tests["p"].dropna() < LEVEL).mean()) for tests in (raw, smoothed)]
    return Finding(
        title="One gene of noise",
        claim="Testing points on a LOESS curve makes a gene with no relation to age highly significant.",
        measured=f"Over 1,000 such genes, p < 0.05 in {shares[0]:.1%} of windows raw, and in {shares[1]:.0%} "
        "after LOESS.",
        holds=shares[0] < 0.07 and shares[1] > 0.5,
        setting="200 Gaussian ages. The figure shows the first gene drawn.",
        rows=[
            [
                Panel("The gene", "Age", "Value", data),
                Panel("Its Wilcoxon tests", "Window centre", "-log10 nominal p", evidence, True),
            ]
        ],
    )


def _on_noise(bench: Bench, name: str) -> Runs:
    return repeated(bench, f"Noise, {name} ages", _designs(bench)[name], smooth=True)


def _noise_row(name: str, runs: Runs, *marks: Series) -> list[Panel]:
    counts = [averaged("After LOESS", runs.smoothed, "misleading"), averaged("Raw", runs.counts, "valid"), *marks]
    return [
        Panel(f"DE-SWAN: {name} ages", "Window centre", NOMINAL_COUNT, counts, True),
        runs.size_panel("Samples"),
        runs.rate_panel(),
    ]


def waves_from_noise(bench: Bench) -> Finding:
    cases = {name: _on_noise(bench, name) for name in _designs(bench)}
    smoothed = pd.concat([mean_curve(runs.smoothed) for runs in cases.values()])
    raw = max(mean_curve(runs.counts).max() for runs in cases.values())
    return Finding(
        title="False waves from noise",
        claim="On noise, LOESS + DE-SWAN calls most features significant at every centre, and plain DE-SWAN "
        "almost none.",
        measured=f"Of 1,000 features, the mean count is {smoothed.min():.0f} to {smoothed.max():.0f} after "
        "LOESS, and at "
        f"most {raw:.1f} without. {our_answer(cases)}",
        holds=bool(smoothed.min() > 500 and raw < 10),
        setting="Span 0.6, grid step 0.5, half-width 10, Wilcoxon. Bands are one SD over the runs.",
        rows=[_noise_row(name, runs) for name, runs in cases.items()],
        stand_in=_ages_stand_in(bench),
    )


def reported_crests(bench: Bench) -> Finding:
    name = list(_designs(bench))[-1]
    runs = _on_noise(bench, name)
    counts, (early, late) = mean_curve(runs.smoothed).dropna(), REPORTED_CRESTS
    between = counts.loc[early:late]
    if between.empty:
        between = counts
    trough = between.idxmin()
    r = counts.corr(mean_curve(runs.smaller_half))
    row = _noise_row(name, runs, Series("Reported crests", REPORTED_CRESTS, kind="mark", role="reference"))
    row[0] = replace(row[0], series=[row[0].series[0], row[0].series[2]], from_zero=False)
    return Finding(
        title="The reported crests, from noise",
        claim="At iPOP's ages, noise gives a count that is high in the early 40s and the early 60s, and "
        "follows the windows' sizes.",
        measured=f"The mean count is {between.iloc[0]:.0f} at {between.index[0]:g} and {between.iloc[-1]:.0f} at "
        f"{between.index[-1]:g}, and between them lowest at {trough:g}, with {between.min():.0f}. "
        f"Its correlation with the smaller half-window is {r:.2f}. {our_answer({name: runs})}",
        holds=bool(between.index[0] < trough < between.index[-1] and abs(r) > 0.5),
        setting="As in the figure before. The lines mark the transcriptome's crests in Shen et al. (2024).",
        rows=[row],
        stand_in=_ages_stand_in(bench),
    )


def _shen(bench: Bench) -> tuple[Cohort, DeswanResult, str]:
    """Shen et al.'s analysis, with ages shuffled before smoothing, on the user's cohort or on a stand-in."""
    cohort = bench.cohort or replace(_ipop(bench), n_features=IPOP_TRANSCRIPTS).draw(bench.rng("transcriptome")).cohort
    run = partial(
        deswan,
        cohort,
        smooth="loess",
        span="cv",
        n_resamples=max(bench.runs, 19),
        seed=bench.seed,
        jobs=bench.jobs,
        progress=bench.progress,
    )
    test = "lm" if cohort.covariates.size else "wilcoxon"
    result = bench.once(
        "Shen et al.", partial(run, test=test, half_width=HALF_WIDTH if cohort.age_unit == "years" else None)
    )
    stand_in = (
        f"The iPOP transcriptome is not available. In its place is pure noise, {cohort.n_samples} x "
        f"8,556. {_ages_stand_in(bench)}"
    )
    return cohort, result, "" if bench.cohort else stand_in.strip()


def smoothed_against_raw(bench: Bench) -> Finding:
    _, result, stand_in = _shen(bench)
    curve = result.curve
    smoothed, raw = curve["n_significant"].max(), curve["n_unsmoothed"].max()
    return Finding(
        title="With and without smoothing",
        claim="The peaks of LOESS + DE-SWAN vanish when the same data are tested without smoothing.",
        measured=f"Of {result.n_features:,} features, the highest count is {smoothed:,.0f} after LOESS and "
        f"{raw:,.0f} without.",
        holds=bool(raw < smoothed / 10),
        setting=f"{result.plan.smoothing}, half-width {result.plan.half_widths[0]:g}.",
        rows=[
            [
                Panel(
                    "After LOESS",
                    "Window centre",
                    NOMINAL_COUNT,
                    [Series("Count", curve["center"], curve["n_significant"], role="misleading")],
                    True,
                ),
                Panel(
                    "Without smoothing",
                    "Window centre",
                    COUNT,
                    [Series("Count", curve["center"], curve["n_unsmoothed"], role="valid")],
                    True,
                ),
            ]
        ],
        stand_in=stand_in,
    )


def _shuffled_after_smoothing(
    curves: pd.DataFrame, result: DeswanResult, rng: np.random.Generator
) -> "pd.Series[float]":
    """The paper's Algorithm 2, which is invalid: points on a curve cannot trade places under any null."""
    plan, shuffled = result.plan, Cohort(curves.to_numpy(), rng.permutation(curves.index.to_numpy()))
    curve = deswan(shuffled, plan.centers, plan.half_widths[0], test=plan.test, n_resamples=0, jobs=1).curve
    return curve.set_index("center")["n_significant"]


def two_permutations(bench: Bench) -> Finding:
    cohort, result, stand_in = _shen(bench)
    curves, curve = loess(cohort, grid=result.plan.grid, span="cv").fit, result.curve
    after = pd.DataFrame(bench.repeat("Shuffling after LOESS", partial(_shuffled_after_smoothing, curves, result)))
    observed, before, erased = curve["n_significant"].mean(), curve["null_mean"].mean(), after.mean().mean()
    series = [
        Series("Observed", curve["center"], curve["n_significant"], role="reference"),
        Series(
            "1: shuffle, then smooth",
            curve["center"],
            curve["null_mean"],
            curve["null_low"],
            curve["null_high"],
            role="valid",
        ),
        averaged("2: smooth, then shuffle", after, "misleading"),
    ]
    return Finding(
        title="Two ways to permute",
        claim="Shuffling ages before smoothing keeps the peaks. Shuffling after it erases them, which only "
        "seems to validate them.",
        measured=f"The mean count is {observed:,.0f} observed, {before:,.0f} under Algorithm 1 and {erased:,.1f} under "
        f"Algorithm 2. Against Algorithm 1, the observed curve has {format_p(result.p_curve)}.",
        holds=bool(before > 0.75 * observed and erased < 0.05 * observed),
        setting=f"{result.plan.n_resamples} and {bench.runs} permutations. Algorithm 1's band is its 95% envelope.",
        rows=[
            [
                Panel("", "Window centre", NOMINAL_COUNT, series, True),
                Panel("Close up", "Window centre", NOMINAL_COUNT, series[:2]),
            ]
        ],
        stand_in=stand_in,
    )
