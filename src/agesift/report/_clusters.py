"""The report of `cluster_trajectories`, and its figures."""

import math
from dataclasses import asdict

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from agesift._errors import InputError
from agesift._level import LEVEL
from agesift._wording import counted, format_p
from agesift.clusters._result import DISSOLVED, ClustersResult, Shapes
from agesift.report._frame import Listing, Picture, Report, Section, methods_opening
from agesift.report._style import BLUE, GREY, INK, house_style, label_age, legend_above, sheet

UNITS = {"features": "SDs from the mean", "curves": "SDs of the curve", "none": "Distance from the mean"}
PANELS_IN_A_ROW = 4


def _draw_shape(ax: Axes, shapes: Shapes, cluster: int, colour: str) -> None:
    ax.axhline(0, color=GREY, lw=0.6)
    ax.fill_between(shapes.low.index, shapes.low[cluster], shapes.high[cluster], color=colour, alpha=0.2, lw=0)
    ax.plot(shapes.centroids[cluster], color=colour, lw=1.8)


def draw_cluster(result: ClustersResult, ax: Axes, cluster: int = 1) -> None:
    if cluster not in result.centroids:
        raise InputError(f"There is no cluster {cluster}. They are numbered from 1 to {len(result.clusters)}.")
    _draw_shape(ax, result.shapes, cluster, BLUE if cluster in result.supported else INK)
    tested = f", {format_p(result.clusters['p'][cluster - 1])}" if result.n_resamples else ""
    ax.set_title(f"Cluster {cluster}\nn = {result.shapes.sizes[cluster - 1]:,}{tested}")
    ax.set_ylabel(UNITS[result.clustering.scale])
    label_age(result, ax)


def draw_centroids(result: ClustersResult, ax: Axes) -> None:
    supported = result.centroids.columns.isin(result.supported)
    for curves, colour, width, label in (
        (result.noise_centroids, GREY, 1.0, "Shuffled ages"),
        (result.centroids.loc[:, ~supported], INK, 1.2, "Not beyond noise" if result.n_resamples else "Not tested"),
        (result.centroids.loc[:, supported], BLUE, 2.0, "Stronger than noise"),
    ):
        if curves.size:
            ax.plot(curves, color=colour, lw=width)[0].set_label(label)
    for cluster, end in result.centroids.iloc[-1].items():
        ax.annotate(str(cluster), (result.centroids.index[-1], end), (3, -3), textcoords="offset points", fontsize=8)
    ax.set_ylabel(UNITS[result.clustering.scale])
    legend_above(ax)
    label_age(result, ax)


DRAWINGS = {"cluster": draw_cluster, "centroids": draw_centroids}


def _panels_figure(result: ClustersResult) -> Figure:
    """Real clusters in the left half, those of noise in the right, all on one scale."""
    noise, half = result.noise_shapes, PANELS_IN_A_ROW // 2
    rows = math.ceil(max(len(result.clusters), len(noise.sizes) if noise else 0) / half)
    figure = sheet(1.75 * rows + 0.4, left=0.65, top=0.45)
    axes = figure.subplots(rows, PANELS_IN_A_ROW, squeeze=False, gridspec_kw={"hspace": 0.7, "wspace": 0.1})
    for cluster, ax in zip(result.centroids.columns, axes[:, :half].flat, strict=False):
        draw_cluster(result, ax, int(cluster))
    if noise:
        for (number, size), ax in zip(enumerate(noise.sizes, start=1), axes[:, half:].flat, strict=False):
            _draw_shape(ax, noise, number, GREY)
            ax.set_title(f"Shuffled ages\nn = {size:,}", color="#56626e")
            label_age(result, ax)
    used = [ax for ax in axes.flat if ax.has_data()]
    limits = min(ax.get_ylim()[0] for ax in used), max(ax.get_ylim()[1] for ax in used)
    for ax in axes.flat:
        ax.set(visible=ax.has_data(), ylim=limits)
        ax.label_outer()
        ax.tick_params(labelbottom=True)
    return figure


def build(result: ClustersResult) -> Report:
    caption = (
        "Left: this cohort's clusters, blue if stronger than noise. Right: the same analysis after one shuffle of the "
        "ages, where nothing is real. Each line is a centroid, and its band holds 80% of the members' curves."
    )
    with house_style():
        picture = Picture("clusters", _panels_figure(result), caption)
    scalars = ("p_structure", "p_shuffle", "p_flips", "p_means", "supported", "sentence")
    settings = {"n_resamples": result.n_resamples, "n_bootstraps": result.n_bootstraps}
    return Report(
        title="Clusters of trajectories",
        headline=_headline(result),
        verdict=result.sentence,
        answers=_answers(result),
        cautions=result.cautions,
        sections=[Section("Beside clusters from noise", [picture]), _table(result)],
        methods=_methods(result),
        tables={
            "clusters": result.clusters,
            "labels": result.labels.reset_index(),
            "features": result.features,
            "centroids": result.centroids.reset_index(),
            "noise_centroids": result.noise_centroids.reset_index(),
        },
        summary={name: getattr(result, name) for name in scalars},
        settings=asdict(result.clustering) | asdict(result.smoothing) | settings,
        record=result.record,
        seed=result.seed,
    )


def _headline(result: ClustersResult) -> str:
    if not result.n_resamples:
        return "Clusters without their null"
    if result.supported:
        return f"{len(result.supported)} of {counted(len(result.clusters), 'cluster')} beyond noise"
    return "Change with age, but no cluster beyond noise" if result.p_structure <= LEVEL else "No evidence beyond noise"


def _answers(result: ClustersResult) -> list[tuple[str, str, str]]:
    count, answers = len(result.clusters), []
    if result.n_resamples:
        structure = "Yes" if result.p_structure <= LEVEL else "No evidence"
        answers.append(("Do the curves hold more than noise?", structure, format_p(result.p_structure)))
        answers.append(
            ("Clusters stronger than noise", f"{len(result.supported)} of {count}", "family-wise p up to 0.05")
        )
    if result.n_bootstraps:
        stable = (result.clusters["stability"] >= DISSOLVED).sum()
        answers.append(("Clusters that survive resampling", f"{stable} of {count}", f"stability from {DISSOLVED}"))
    return answers


def _table(result: ClustersResult) -> Section:
    def shown(number: float, form: str) -> str:
        return "" if math.isnan(number) else format(number, form)

    rows = [
        (f"{cluster:.0f}", f"{size:,.0f}", f"{strength:.1%}", shown(p, ".2g"), shown(stability, ".2f"))
        for cluster, size, p, strength, stability in result.clusters.to_numpy()
    ]
    caption = (
        "Strength: about the share of the members' variance that their curves explain. Stability: the overlap (Jaccard "
        "index) with the best match when the subjects are resampled. Each feature's cluster is in features.csv."
    )
    meaning = (
        "A cluster is compared with the strongest equally many curves in noise, so a small p says that some of its "
        "members change with age. The test is strict: a cluster of weak changes can fail it. Whether change is "
        "nonlinear, or crests, is for agesift waves to say."
    )
    header = ("Cluster", "Features", "Strength", "Family-wise p", "Stability")
    return Section("The clusters", [Listing(header, rows, caption), meaning])


def _methods(result: ClustersResult) -> str:
    clustering = result.clustering
    scaled = {"features": "scaled to SD 1, ", "curves": "", "none": "centred, "}[clustering.scale]
    method = f"fuzzy c-means (m = {clustering.fuzzifier:.3g})" if clustering.fuzzifier else "complete linkage"
    sentences = [
        methods_opening(result),
        f"Each feature was {scaled}smoothed with {result.smoothing} and predicted at {len(result.centroids):,} ages"
        f"{'; each curve was then scaled to SD 1' * (clustering.scale == 'curves')}.",
        f"The curves were grouped into {counted(clustering.k, 'cluster')} by {method} on Euclidean distances.",
        "Each cluster's mean squared curve was compared with that of the strongest equally many features in "
        f"{result.n_resamples:,} shuffles of the ages before smoothing, and in as many sign flips of the subjects' "
        "values, simultaneously over all cluster sizes. We report the largest of those two p-values and the one from "
        "a test of any change with age that allows for unequal variance and skew." * bool(result.n_resamples),
        f"Stability is the mean Jaccard index over {result.n_bootstraps:,} bootstrap resamples of the subjects."
        * bool(result.n_bootstraps),
        result.sentence,
        *result.cautions,
    ]
    return " ".join(filter(None, sentences))
