"""The section of the `find_waves` report on types of cells."""

from agesift._wording import format_p
from agesift.report._frame import Listing, Section, format_q
from agesift.waves._cell_types import CellTypes

METHODS = (
    "Each donor's cells were summed within each type, and filtered and normalised within it. The donors were the "
    "samples, and the false discovery rate was controlled over all types and genes. The types' shares of the cells "
    "were tested as centred log-ratios."
)


def section(types: CellTypes) -> Section:
    verdicts = [
        (row.group, row.verdict, format_p(row.p_age), f"{row.n_changing:,}", f"{row.n_nonlinear:,}")
        for row in types.verdicts.to_records()
    ]
    shares = [
        (row.group, f"{row.slope:+.3g} ({row.slope_low:+.3g} to {row.slope_high:+.3g})", format_q(row.q_age))
        for row in types.shares.to_records()
    ]
    expression = (
        "Expression within each type. The p-values allow for the number of types. All are in group_verdicts.csv."
    )
    relative = "Each type's share, as a base-2 log-ratio to the typical type's. If one grows, the others shrink."
    tables = [Listing(("Type", "Verdict", "Any change", "Genes that change", "Nonlinearly"), verdicts, expression)]
    if shares:
        tables.append(Listing(("Type", "Slope of its share (95% interval)", "q, any change"), shares, relative))
    return Section("Types of cells", [types.sentence, *tables])
