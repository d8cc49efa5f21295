"""The report of `clock_reliability`."""

from matplotlib.axes import Axes

from agesift._version import __version__
from agesift._wording import counted
from agesift.clocks._reliability import ReliabilityResult
from agesift.report._clock_sources import cited, shown, sources
from agesift.report._frame import Listing, Picture, Report, Section
from agesift.report._style import BLUE, ORANGE, house_style, legend_above, sheet, shortened

# Koo and Li (2016) call an ICC from here on excellent.
EXCELLENT = 0.9


def draw_icc(result: ReliabilityResult, ax: Axes) -> None:
    table = result.reliability
    for ending, shift, colour, label in (
        ("", -0.15, BLUE, "The clock"),
        ("_divergence", 0.15, ORANGE, "Its divergence"),
    ):
        ax.hlines(table.index + shift, table[f"low{ending}"], table[f"high{ending}"], color=colour, lw=1.4)
        ax.plot(table[f"icc{ending}"], table.index + shift, "o", color=colour, ms=4.5, label=label)
    ax.set_yticks(table.index, [shortened(name, 26) for name in table["clock"]])
    ax.set(ylim=(len(table) - 0.4, -0.6), xlabel="Intraclass correlation")
    ax.set_xlim(right=1.0)
    legend_above(ax)


DRAWINGS = {"icc": draw_icc}


def _table(result: ReliabilityResult) -> Listing:
    rows = [
        (
            row["clock"],
            *(shown(row[name], ".3f") for name in ("icc", "icc_divergence")),
            f"{shown(row['smallest_change'], '.3g')} {row['unit']}",
            shown(row["change"], ".3g"),
            *(shown(row[name], ",.0f") for name in ("n_per_arm", "n_per_arm_once")),
        )
        for _, row in result.reliability.iterrows()
    ]
    header = ("Clock", "ICC", "Of the divergence", "Smallest change", "Trial's effect", "Per arm", "Without a baseline")
    caption = (
        "Smallest change: two results of one person differ by more in 5% of pairs, from noise alone. Per arm: the "
        "people that give 80% power for the trial's effect, on change from baseline. That is a lower limit, since "
        "people also change by themselves."
    )
    return Listing(header, rows, caption)


def build(result: ReliabilityResult) -> Report:
    table, record = result.reliability, result.record
    with house_style():
        figure = sheet(1.1 + 0.3 * len(table), left=1.8)
        draw_icc(result, figure.add_subplot())
    opening = (
        "A clock's ICC is high wherever people differ in age. Studies use its divergence from age, which repeats less "
        "well."
    )
    scores = [name for name in table["clock"] if name not in set(result.clocks["clock"])]
    methods = [
        f"We measured the reliability of clocks in {record.n_samples:,} samples from {record.n_subjects:,} subjects "
        f"with agesift {__version__}.",
        cited(result.clocks, scores),
        "Samples of one subject at one age were replicates. We give the one-way intraclass correlation of single "
        "measurements with its F interval, for each clock and for its residual on age"
        f"{' and the covariates' * bool(record.covariates)}. The smallest change is 1.96 times the SD of the "
        "difference between two replicates.",
    ]
    excellent = int((table["icc_divergence"] >= EXCELLENT).sum())
    return Report(
        title="Reliability of clocks",
        headline=f"For {excellent} of {counted(len(table), 'clock')}, the divergence has an ICC of {EXCELLENT} or more",
        verdict=result.sentence,
        answers=[],
        cautions=result.cautions,
        sections=[
            Section(
                "How well results repeat", [opening, Picture("icc", figure, "With 95% intervals."), _table(result)]
            ),
            *sources(result.clocks),
        ],
        methods=" ".join([*methods, result.sentence, *result.cautions]),
        tables={"reliability": table, "clocks": result.clocks},
        summary={"sentence": result.sentence},
        settings={},
        record=record,
        seed=result.seed,
    )
