"""Every published clock by its name, with its paper, tissue, unit and terms of use."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from agesift.clocks._model import Clock
from agesift.clocks._rule import Link
from agesift.clocks.applying._definition import Source
from agesift.clocks.published._cells import cell_share
from agesift.clocks.published._clinical import metabohealth, phenoage
from agesift.clocks.published._files import CELL_TABLES
from agesift.clocks.published._methylation import DunedinPace, epitoc2, grimage, linear
from agesift.clocks.published._organs import organ

# The terms are as biolearn and methylCIPHER record them.
UNSTATED, RESTRICTED = "no licence on record", "commercial use is restricted"
# The unit of a biological age. Any other makes a score.
YEARS = "years"
# Clocks in years that are far from a person's age by design.
RELATIVE = "years from an arbitrary zero"
GESTATION = "weeks of gestation"


@dataclass(frozen=True)
class Entry:
    """A `family` is a name for several clocks, of which those that a file covers are applied."""

    build: Callable[[], Clock]
    family: str
    source: Source
    unit: str


def _methylation(
    build: Callable[[], Clock], paper: str, tissue: str = "blood", unit: str = YEARS, terms: str = UNSTATED
) -> Entry:
    return Entry(build, "methylation", Source(paper, tissue, terms), unit)


def _table(name: str, intercept: float | None = None, link: Link = "none") -> Callable[[], Clock]:
    return partial(linear, f"{name}.csv", intercept, link)


YING, TONG = "Ying et al. 2024, Nat Aging 4:231", "Tong et al. 2024, Nat Aging 4:886"
LEE, MCCARTNEY = "Lee et al. 2019, Aging 11:4238", "McCartney et al. 2018, Genome Biol 19:136"
LEVINE = "Levine et al. 2018, Aging 10:573"
_METHYLATION = {
    "horvath2013": _methylation(
        _table("Horvath1", 0.696, "horvath"), "Horvath 2013, Genome Biol 14:R115", "many", terms="CC BY 2.0"
    ),
    "hannum": _methylation(_table("Hannum"), "Hannum et al. 2013, Mol Cell 49:359"),
    "dnam-phenoage": _methylation(_table("PhenoAge"), LEVINE, terms=RESTRICTED),
    "skin-blood": _methylation(
        _table("Horvath2", -0.447119319, "horvath"),
        "Horvath et al. 2018, Aging 10:1758",
        "skin, blood",
        terms=RESTRICTED,
    ),
    "dunedinpace": _methylation(
        partial(linear, "DunedinPACE.csv", kind=DunedinPace),
        "Belsky et al. 2022, eLife 11:e73420",
        unit="years per year",
        terms="research use only",
    ),
    "dunedinpoam": _methylation(
        _table("DunedinPoAm38"), "Belsky et al. 2020, eLife 9:e54870", unit="years per year", terms="GPL-2"
    ),
    "grimage": _methylation(partial(grimage, "GrimAgeV1.csv"), "Lu et al. 2019, Aging 11:303", terms=RESTRICTED),
    "grimage2": _methylation(partial(grimage, "GrimAgeV2.csv"), "Lu et al. 2022, Aging 14:9484", terms=RESTRICTED),
    "hrs-phenoage": _methylation(
        _table("HRSInCHPhenoAge"), "Higgins-Chen et al. 2022, Nat Aging 2:644", terms="may be redistributed"
    ),
    "zhang2017": _methylation(_table("Zhang_10"), "Zhang et al. 2017, Nat Commun 8:14617", unit="mortality score"),
    "lin": _methylation(_table("Lin"), "Lin et al. 2016, Aging 8:394"),
    "vidal-bralo": _methylation(_table("VidalBralo", 84.7), "Vidal-Bralo et al. 2016, Front Genet 7:126"),
    "weidner": _methylation(_table("Weidner", 38.0), "Weidner et al. 2014, Genome Biol 15:R24"),
    "garagnani": _methylation(_table("Garagnani"), "Garagnani et al. 2012, Aging Cell 11:1132", unit="beta"),
    "bocklandt": _methylation(_table("Bocklandt"), "Bocklandt et al. 2011, PLoS One 6:e14821", "saliva", "beta"),
    # biolearn's table has the intercept's sign turned, which gives negative lengths.
    "dnam-telomere": _methylation(
        _table("DNAmTL", 7.924780053), "Lu et al. 2019, Aging 11:5895", unit="kilobases", terms=RESTRICTED
    ),
    "epitoc": _methylation(_table("EpiTOC1"), "Yang et al. 2016, Genome Biol 17:205", "many", "mean beta"),
    "epitoc2": _methylation(
        epitoc2, "Teschendorff 2020, Genome Med 12:56", "many", "stem cell divisions", "GPL-3, CC BY 4.0"
    ),
    "causage": _methylation(_table("YingCausAge"), YING),
    "damage": _methylation(_table("YingDamAge"), YING, unit=RELATIVE),
    "adaptage": _methylation(_table("YingAdaptAge"), YING, unit=RELATIVE),
    "stoc-h": _methylation(_table("StocH", 59.8015666314217), TONG, terms="GPL-3"),
    "stoc-p": _methylation(_table("StocP", 92.8310813279039), TONG, terms="GPL-3"),
    "stoc-z": _methylation(_table("StocZ", 64.8077188694894), TONG, terms="GPL-3"),
    "pedbe": _methylation(_table("PEDBE", -2.1, "horvath"), "McEwen et al. 2020, PNAS 117:23329", "children's cheek"),
    "cortical": _methylation(
        _table("DNAmClockCortical", 0.577682570446177, "horvath"), "Shireby et al. 2020, Brain 143:3763", "cortex"
    ),
    "knight": _methylation(_table("Knight"), "Knight et al. 2016, Genome Biol 17:206", "cord blood", GESTATION, "MIT"),
    "lee-control": _methylation(_table("LeeControl"), LEE, "placenta", GESTATION),
    "lee-robust": _methylation(_table("LeeRobust"), LEE, "placenta", GESTATION),
    "lee-refined": _methylation(_table("LeeRefinedRobust"), LEE, "placenta", GESTATION),
    "mayne": _methylation(
        _table("Mayne", 24.99026), "Mayne et al. 2017, Epigenomics 9:279", "placenta", GESTATION, "CC BY-NC-ND 4.0"
    ),
    "smoking": _methylation(_table("Smoking"), MCCARTNEY, unit="smoking score"),
    "alcohol": _methylation(_table("Alcohol"), MCCARTNEY, unit="alcohol score"),
    "bmi": _methylation(_table("BMI_McCartney", link="logistic"), MCCARTNEY, unit="BMI score from 0 to 1"),
}

_SIX = {
    "neutrophil": "neutrophil",
    "nk": "nk_cell",
    "b": "b_cell",
    "cd4t": "cd4_t_cell",
    "cd8t": "cd8_t_cell",
    "monocyte": "monocyte",
}
_TWELVE = {
    kind.lower(): kind
    for kind in ["Bas", "Bmem", "Bnv", "CD4mem", "CD4nv", "CD8mem", "CD8nv", "Eos", "Mono", "NK", "Neu", "Treg"]
}
_CELLS = {
    f"{family}-{name}": Entry(partial(cell_share, file, kind), family, Source(paper, "blood", "free to use"), "share")
    for family, file, kinds, paper in (
        ("blood-cells", CELL_TABLES["blood-cells"], _SIX, "Reinius et al. 2012, PLoS One 7:e41361"),
        ("epic-cells", CELL_TABLES["epic-cells"], _SIX, "Salas et al. 2018, Genome Biol 19:64"),
        ("twelve-cells", "twelve_cell_deconv.csv", _TWELVE, "Salas et al. 2022, Nat Commun 13:761"),
    )
    for name, kind in kinds.items()
}

_TISSUES = [
    "Conventional",
    "Organismal",
    "Multi-organ",
    "Adipose",
    "Adrenal",
    "Artery",
    "Brain",
    "Esophagus",
    "Female",
    "Heart",
    "Immune",
    "Intestine",
    "Kidney",
    "Liver",
    "Lung",
    "Male",
    "Muscle",
    "Pancreas",
    "Pituitary",
    "Salivary",
    "Skin",
    "Stomach",
    "Thyroid",
]
_GOEMINNE = "Goeminne et al. 2025, Cell Metab 37:205"
_ORGANS = {
    f"{family}-{tissue.lower()}": Entry(
        partial(organ, f"OrganAge{file}.csv", tissue),
        family,
        Source(_GOEMINNE, f"plasma, Olink Explore {panel}", UNSTATED),
        unit,
    )
    for family, file, panel, unit in (
        ("organ-age", "Chronological", 3072, RELATIVE),
        ("organ-mortality", "Mortality", 3072, "log hazard"),
        ("organ1536-age", "1500Chronological", 1536, RELATIVE),
        ("organ1536-mortality", "1500Mortality", 1536, "log hazard"),
    )
    for tissue in _TISSUES
    if (tissue, panel) != ("Thyroid", 1536)
}

CATALOGUE = {
    "phenoage": Entry(phenoage, "", Source(LEVINE, "blood chemistry", UNSTATED), YEARS),
    "metabohealth": Entry(
        metabohealth, "", Source("Deelen et al. 2019, Nat Commun 10:3346", "blood NMR", UNSTATED), "log hazard"
    ),
    **_METHYLATION,
    **_CELLS,
    **_ORGANS,
}


def normalised(name: object) -> str:
    return str(name).strip().lower().replace("_", "-")


def members(family: object) -> list[str]:
    return [name for name, entry in CATALOGUE.items() if entry.family and entry.family == normalised(family)]


def published(name: str) -> Clock:
    entry = CATALOGUE[name]
    output = "biological_age" if entry.unit == YEARS else "score"
    return replace(entry.build(), method=name, output=output, source=entry.source, score_unit=entry.unit)


def list_clocks() -> pd.DataFrame:
    """List the published clocks.

    Returns
    -------
    DataFrame
        Each one's name, its family, and its paper, tissue, unit and terms of use. A family's name stands for those of
        its clocks that a file covers.

    Examples
    --------
    >>> import agesift
    >>> agesift.list_clocks().set_index("clock").loc["dunedinpace", "unit"]
    'years per year'
    """
    rows = [
        (name, entry.family, entry.source.paper, entry.source.tissue, entry.unit, entry.source.terms)
        for name, entry in CATALOGUE.items()
    ]
    return pd.DataFrame(rows, columns=["clock", "family", "paper", "tissue", "unit", "terms"])
