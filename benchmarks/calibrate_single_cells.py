"""Error rates on single cells with strong donor effects, as a table of docs/calibration.md."""

import sys

from measures import LEVEL, false_discovery_proportion
from rates import on_few_cohorts, print_table
from single_cells import cells

from agesift import find_waves, read

COLUMNS = {
    "p_age": ("False change", 0, 0.07),
    "a_type": ("In any type", 0, 0.07),
    "p_shares": ("Shares change", 0, 0.07),
    "fdr": ("FDR", 0, 0.07),
    "power": ("Genes found", 0, 1),
}
DONORS, GENES = 60, 200


def analysed(rng, **settings):
    cohort = read(cells(rng, DONORS, 100, GENES, **settings), pseudobulk="donor", by="cell_type", jobs=1)
    return find_waves(cohort, exact_ages=True, jobs=1)


def on_noise(shift, rng):
    result = analysed(rng, shift=shift)
    types = result.cell_types
    claims = {"p_age": result.p_age <= LEVEL, "a_type": (types.verdicts["p_age"] <= LEVEL).any()}
    return claims if shift else claims | {"p_shares": types.p_shares <= LEVEL}


@on_few_cohorts
def on_change(shift, rng):
    features = analysed(rng, shift=shift, change=1.0).features
    truly = features["feature"].isin([f"T: Gene{k}" for k in range(GENES // 10)]).to_numpy()
    return {
        "fdr": false_discovery_proportion(features["q_age"], truly),
        "power": (features["q_age"][truly] <= LEVEL).mean(),
    }


def jobs():
    for shift, words in ((0.0, "steady shares"), (1.5, "a type that grows with age")):
        yield f"{DONORS} donors x {GENES}, {words}", [(on_noise, shift, 0), (on_change, shift, 0)]


if __name__ == "__main__":
    sys.exit(print_table(__doc__, COLUMNS, jobs(), cohorts=200))
