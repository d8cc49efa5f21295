import sys
from unittest.mock import MagicMock

import numpy as np
import pandas as pd
import pytest

from agesift import InputError, apply_clocks, clock_reliability, list_clocks, load_clock, read_for_clocks
from agesift.cli import main
from agesift.clocks.published import _files as files

THEIR_NAMES = dict(
    pair.split("=")
    for pair in [
        "horvath2013=Horvathv1",
        "hannum=Hannum",
        "dnam-phenoage=PhenoAge",
        "skin-blood=Horvathv2",
        "lin=Lin",
        "pedbe=PEDBE",
        "dunedinpace=DunedinPACE",
        "dunedinpoam=DunedinPoAm38",
        "grimage=GrimAgeV1",
        "grimage2=GrimAgeV2",
        "hrs-phenoage=HRSInCHPhenoAge",
        "zhang2017=Zhang_10",
        "vidal-bralo=VidalBralo",
        "weidner=Weidner",
        "garagnani=Garagnani",
        "bocklandt=Bocklandt",
        "epitoc=EpiTOC1",
        "dnam-telomere=DNAmTL",
        "epitoc2=EpiTOC2",
        "causage=YingCausAge",
        "damage=YingDamAge",
        "adaptage=YingAdaptAge",
        "stoc-h=StocH",
        "stoc-p=StocP",
        "stoc-z=StocZ",
        "cortical=DNAmClockCortical",
        "knight=Knight",
        "lee-control=LeeControl",
        "lee-robust=LeeRobust",
        "lee-refined=LeeRefinedRobust",
        "mayne=Mayne",
        "smoking=SmokingMcCartney",
        "alcohol=AlcoholMcCartney",
        "bmi=BMI_McCartney",
    ]
)
PEOPLE = pd.DataFrame({"age": np.linspace(30, 80, 12), "sex": ["F", "M"] * 6}, [f"s{k}" for k in range(12)])


@pytest.fixture(scope="module")
def biolearn():
    """Its own code as the oracle. None of these clocks uses PyTorch or seaborn, which it imports undeclared."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("torch", "torch.nn", "torch.nn.functional", "seaborn"):
            patch.setitem(sys.modules, name, MagicMock(Tensor=type("Tensor", (), {})))
        from biolearn.data_library import GeoData
        from biolearn.model_gallery import ModelGallery

    def predict(name, betas=None, proteins=None):
        people = PEOPLE.assign(sex=1 * (PEOPLE["sex"] == "M"))
        data = GeoData(people, None if betas is None else betas.T.copy(), protein_olink=proteins)
        return ModelGallery().get(name, imputation_method="none").predict(data)

    return predict


@pytest.fixture(scope="module")
def betas():
    clocks = [load_clock(name) for name in THEIR_NAMES]
    probes = pd.Index(sorted({probe for clock in clocks for probe in (*clock.markers, *clock.further_markers)}))
    noise = np.random.default_rng(0).normal(0, 0.03, (12, len(probes)))
    # Rounding makes ties, which DunedinPACE's ranks must share.
    return pd.DataFrame(
        (files.blood_betas(probes).fillna(0.5).to_numpy() + noise).clip(0, 1).round(4), PEOPLE.index, probes
    )


@pytest.fixture(scope="module")
def lehne(shared):
    return pd.read_csv(shared / "data" / "lehne_replicates.csv.gz")


def scored(table, clocks, **options):
    return apply_clocks(read_for_clocks(table, clocks), clocks, **options)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_every_methylation_clock_equals_biolearns(biolearn, betas):
    assert set(THEIR_NAMES) == set(list_clocks().query("family == 'methylation'")["clock"])
    ours = scored(PEOPLE.join(betas), "methylation").scores
    for name, theirs in THEIR_NAMES.items():
        if name != "dunedinpace":
            expected = biolearn(theirs, betas)
            expected = expected["DNAmGrimAge" if "grim" in name else "Predicted"] + 2 * 7.924780053 * (
                name == "dnam-telomere"
            )
            np.testing.assert_allclose(ours[name], expected, rtol=1e-9, err_msg=name)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_dunedinpace_equals_biolearns_with_ties_and_absent_probes(biolearn, betas, monkeypatch):
    import biolearn.dunedin_pace as theirs

    # It writes into an array that pandas 3 protects.
    normalise = theirs.quantile_normalize_using_target
    monkeypatch.setattr(theirs, "quantile_normalize_using_target", lambda data, target: normalise(data.copy(), target))
    some = betas.iloc[:, np.arange(betas.shape[1]) % 15 > 0]
    found = scored(PEOPLE.join(some), "dunedinpace")
    np.testing.assert_allclose(found.scores["dunedinpace"], biolearn("DunedinPACE", some)["Predicted"], rtol=1e-9)
    assert "background probes filled" in found.scores["note"][0]
    with pytest.raises(InputError, match="whole array"):
        scored(PEOPLE.join(betas[load_clock("dunedinpace").markers]), "dunedinpace")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("family", "theirs", "file"),
    [
        ("blood-cells", "DeconvoluteBlood450K", files.CELL_TABLES["blood-cells"]),
        ("epic-cells", "DeconvoluteBloodEPIC", files.CELL_TABLES["epic-cells"]),
        ("twelve-cells", "TwelveCellDeconvoluteBloodEPIC", "twelve_cell_deconv.csv"),
    ],
)
def test_cell_shares_equal_biolearns(family, theirs, file, biolearn):
    rng, profiles = np.random.default_rng(0), files.table(file)
    mixed = rng.dirichlet(np.full(profiles.shape[1], 0.5), 12) @ profiles.T + rng.normal(0, 0.02, (12, len(profiles)))
    mixed = mixed.set_axis(PEOPLE.index).clip(0, 1).iloc[:, 10:]
    found = scored(PEOPLE.join(mixed), family)
    np.testing.assert_allclose(found.scores[found.clocks["clock"]], biolearn(theirs, mixed), atol=1e-4)
    mixed.iloc[0] = rng.random(mixed.shape[1])
    assert "no mixture of blood cells" in scored(PEOPLE.join(mixed), family).scores["note"][0]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("family", "theirs"),
    [
        ("organ-age", "Chronological"),
        ("organ-mortality", "Mortality"),
        ("organ1536-age", "1500Chronological"),
        ("organ1536-mortality", "1500Mortality"),
    ],
)
def test_organ_clocks_equal_biolearns(family, theirs, biolearn):
    names = files.table(f"OrganAge{theirs}.csv")["Protein"].drop_duplicates()
    proteins = pd.DataFrame(np.random.default_rng(0).normal(size=(12, len(names))), PEOPLE.index, names.rename(None))
    expected, ours = biolearn(f"OrganAge{theirs}", proteins=proteins), scored(PEOPLE.join(proteins), family).scores
    np.testing.assert_allclose(ours[[f"{family}-{organ.lower()}" for organ in expected]], expected, atol=1e-9)
    with pytest.raises(InputError, match="NPX"):
        scored(PEOPLE.join(1000 * 2**proteins), f"{family}-brain")


def test_lehnes_replicates_give_the_references_scores_and_iccs(lehne, shared):
    expected = pd.read_csv(shared / "reference" / "biolearn_lehne.csv")
    names = {name: theirs for name, theirs in THEIR_NAMES.items() if theirs in expected}
    assert len(names) == 14
    cohort = read_for_clocks(lehne, list(names), subject="subject")
    np.testing.assert_allclose(
        apply_clocks(cohort, list(names), impute="mean").scores[list(names)], expected[names.values()], atol=1e-6
    )
    table = clock_reliability(cohort, clocks="horvath2013,hannum,dnam-phenoage").reliability
    np.testing.assert_allclose(table["icc"], [0.9445, 0.9784, 0.9168], atol=2e-4)


def test_the_stated_error_of_filling_covers_the_real_one(lehne):
    rng, covered = np.random.default_rng(0), []
    for name in ("horvath2013", "hannum", "dnam-phenoage"):
        clock = load_clock(name)
        table = lehne[["age", *clock.markers]].dropna()
        whole = scored(table, clock).scores[name]
        for _ in range(8):
            found = scored(
                table.drop(columns=rng.choice(clock.markers, len(clock.markers) // 16, replace=False)), clock
            )
            assert "may move it by" in found.scores["note"][0]
            assert 0.8 < found.clocks["coverage"][0] < 1
            covered.append(np.mean(np.abs(found.scores[name] - whole) <= found.clocks["fill_error"][0]))
    assert 0.85 < np.mean(covered) < 0.999


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda betas: np.log2((betas + 0.01) / (1.01 - betas)), "M-values"),
        (lambda betas: 100 * betas, "percentages"),
        (lambda betas: 1 - betas, "unmethylated"),
        (lambda betas: betas.iloc[:, ::2], "of its weight"),
    ],
)
def test_what_is_not_a_whole_clock_of_betas_is_refused(change, cause, betas):
    with pytest.raises(InputError, match=cause):
        scored(PEOPLE.join(change(betas[load_clock("horvath2013").markers])), "horvath2013")


@pytest.mark.parametrize("ending", [".csv", ".parquet"])
@pytest.mark.parametrize("in_rows", [False, True])
def test_an_array_gives_the_same_in_either_direction_with_suffixes_and_repeats(ending, in_rows, betas, tmp_path):
    own = betas[load_clock("hannum").markers]
    expected = scored(PEOPLE.join(own), "hannum").scores["hannum"]
    array = pd.concat(
        [
            (own + 0.01).add_suffix("_TC21"),
            betas.drop(columns=own.columns).iloc[:, :50],
            (own - 0.01).add_suffix("_BC11"),
        ],
        axis=1,
    )
    array, path = array.T if in_rows else array, tmp_path / f"betas{ending}"
    array.to_csv(path) if ending == ".csv" else array.to_parquet(path)
    assert main(["clock", "predict", "hannum", str(path), "--out", str(tmp_path / "out.csv"), "--quiet"]) == 0
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv")["biological_age"], expected)


def test_grimage_never_guesses_which_code_means_female(betas):
    table = PEOPLE.join(betas[load_clock("grimage").markers])
    expected, coded = scored(table, "grimage").scores["grimage"], table.assign(sex=[2, 1] * 6)
    with pytest.raises(InputError, match="means female"):
        scored(coded, "grimage")
    np.testing.assert_allclose(scored(coded, "grimage", female=2).scores["grimage"], expected)
    named = table.assign(sex=[1, 0] * 6).rename(columns={"sex": "Female"})
    np.testing.assert_allclose(scored(named, "grimage").scores["grimage"], expected)


def test_without_the_extra_or_with_another_table_the_message_gives_the_command(monkeypatch, tmp_path, capsys):
    (tmp_path / "Hannum.csv").write_bytes((files.folder() / "Hannum.csv").read_bytes().replace(b"-15.7", b"-15.8"))
    for folder, cause in ((tmp_path, "checksum"), (None, "not installed")):
        monkeypatch.setattr(files, "folder", lambda folder=folder: folder)
        with pytest.raises(InputError, match=rf"{cause}.*agesift\[clocks\]"):
            load_clock("hannum")
    assert main(["clock", "list"]) == 0
    assert "Horvath 2013, Genome Biol" in capsys.readouterr().out


def test_a_failed_array_gets_no_number_and_one_person_in_a_column_keeps_the_header(betas, saved):
    own = betas[load_clock("horvath2013").markers + load_clock("garagnani").markers].copy()
    expected = scored(own, "horvath2013").scores["horvath2013"]
    own.iloc[0], own.iloc[1], own.iloc[2] = 0.0, 1 - own.iloc[1], own.iloc[2].to_numpy()[::-1]
    found = scored(own, "horvath2013,garagnani").scores
    assert found[["horvath2013", "garagnani"]][:3].isna().all(axis=None)
    np.testing.assert_allclose(found["horvath2013"][3:], expected[3:])
    clock = load_clock("horvath2013")
    alone = clock.predict(clock.read(saved(own[3:4].T.to_csv(index_label="ID_REF"))))
    assert (alone["sample"][0], alone["biological_age"][0]) == ("s3", pytest.approx(expected[3]))
