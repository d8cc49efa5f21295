import gzip
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

from agesift import InputError, convert, read
from agesift.cli import main
from agesift.cohort import _matrix as matrix
from agesift.io.formats import _delimited as delimited
from agesift.io.formats import _parquet as parquet

FILES = Path(__file__).parents[1] / "formats"
TABLE = pd.read_csv(FILES / "cohort.csv", dtype={"Unnamed: 0": str}).rename(columns={"Unnamed: 0": "sample"})
DESIGN = ["sample", "age", "sex"]


def as_excel(table, folder):
    with pd.ExcelWriter(folder / "cohort.xlsx", engine="openpyxl") as book:
        pd.DataFrame({"notes": ["by age"]}).to_excel(book, sheet_name="About")
        table.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Plasma study"
    return folder / "cohort.xlsx", {}


def as_parquet(table, folder):
    table.set_index("sample").rename_axis(None).to_parquet(folder / "cohort.parquet", row_group_size=5)
    return folder / "cohort.parquet", {}


def as_h5ad(table, folder):
    convert(table, folder / "cohort.h5ad")
    return folder / "cohort.h5ad", {}


def sheet_of(table, folder):
    design = table.select_dtypes(exclude="number").join(table.filter(regex="(?i)^age$"))
    design.sample(frac=1, random_state=0).to_csv(folder / "sheet.csv", index=False, sep=";", decimal=",")
    return table.drop(columns=design.columns[1:]).set_index("sample"), {"sample_sheet": folder / "sheet.csv"}


def as_genes_in_rows(table, folder):
    values, options = sheet_of(table, folder)
    values.T.iloc[:, ::-1].to_csv(folder / "genes.tsv.gz", sep="\t")
    return folder / "genes.tsv.gz", options


def as_samples_in_rows(table, folder):
    values, options = sheet_of(table, folder)
    values.rename_axis("animal tag").to_csv(folder / "values.csv")
    return folder / "values.csv", options


def as_genes_in_parquet(table, folder):
    values, options = sheet_of(table, folder)
    values.T.rename_axis("gene").reset_index().to_parquet(folder / "genes.parquet")
    return folder / "genes.parquet", options


def as_converted_genes(table, folder):
    path, options = as_genes_in_rows(table, folder)
    convert(path, folder / "cohort.h5ad", **options)
    return folder / "cohort.h5ad", {}


def as_long(table, folder):
    design = [name for name in table if name.lower() in (*DESIGN, "cohort")]
    table.melt(design, var_name="Assay", value_name="NPX").sample(frac=1, random_state=0).to_csv(
        folder / "long.csv", index=False
    )
    return folder / "long.csv", {}


def as_anndata(table, folder):
    values, _ = sheet_of(table, folder)
    obs = table.set_index("sample").drop(columns=values.columns)
    return AnnData(sparse.csr_array(values.to_numpy()), obs, values.T[[]]), {}


def as_series_matrix(table, folder):
    values, _ = sheet_of(table, folder)
    tags = [[f"{name}: {value}" for value in table[name]] for name in table if name not in (*values, "sample")]
    # GEO does not keep a characteristic on one row.
    tags[0][1], tags[1][1] = tags[1][1], tags[0][1]
    rows = [("!Series_title", ["A study"]), ("!Sample_geo_accession", table["sample"])]
    rows += [("!Sample_characteristics_ch1", row) for row in tags]
    head = "".join(tag + "".join(f'\t"{cell}"' for cell in cells) + "\n" for tag, cells in rows)
    body = values.T.rename_axis("ID_REF").to_csv(sep="\t", na_rep="null")
    text = f"{head}!series_matrix_table_begin\n{body}!series_matrix_table_end\n"
    (folder / "GSE1.txt.gz").write_bytes(gzip.compress(text.encode()))
    return folder / "GSE1.txt.gz", {}


WRITERS = [as_excel, as_parquet, as_h5ad, as_genes_in_rows, as_samples_in_rows, as_genes_in_parquet]
WRITERS += [as_converted_genes, as_long, as_anndata, as_series_matrix]


def assert_holds(cohort, table):
    found = cohort.to_frame().set_index("sample").sort_index()
    expected = table.set_index("sample").sort_index()
    pd.testing.assert_frame_equal(
        found.astype({"sex": str}), expected, check_like=True, check_dtype=False, check_index_type=False, rtol=1e-14
    )


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("seed", range(3))
def test_a_random_cohort_comes_back_from_every_format(write, seed, tmp_path, monkeypatch):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(13, 40), rng.integers(3, 60)
    values = pd.DataFrame(rng.normal(size=(n, p)) * 10.0 ** rng.integers(-12, 12, p)).add_prefix("=IL-6, (pg/mL) é")
    design = {"sample": [f"{k:03d}" for k in range(n)], "age": rng.uniform(1, 90, n), "sex": rng.choice(["f", "m"], n)}
    table = pd.DataFrame(design).join(values.mask(rng.random((n, p)) < 0.1))
    if write is as_excel:
        # The writer would store these names as formulas.
        table = table.rename(columns=lambda name: name.lstrip("="))
    if seed:
        monkeypatch.setattr(matrix, "BLOCK_CELLS", 7 * n)
        monkeypatch.setattr(matrix, "CHUNK_CELLS", 3 * n)
        monkeypatch.setattr(delimited, "MOST_BLOCK_CELLS", 200)
    source, options = write(table, tmp_path)
    cohort = pickle.loads(pickle.dumps(read(source, covariates="sex", **options)))
    assert_holds(cohort, table)
    some = rng.integers(0, p, 9)
    np.testing.assert_array_equal(cohort.chunk(some), cohort.chunk(slice(None))[:, some])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("cohort.csv", {}),
        ("cohort.rds", {}),
        ("tibble.rds", {}),
        ("genes.rds", {"sample_sheet": TABLE[DESIGN]}),
        ("genes.txt", {"sample_sheet": TABLE[DESIGN]}),
        ("both.rda", {"object": "genes", "sample_sheet": TABLE[DESIGN]}),
        ("cohort.h5ad", {}),
        ("cohort.h5ad", {"layer": "by_row"}),
        ("cohort.h5ad", {"layer": "by_column"}),
        ("format1.h5ad", {}),
        ("format2.h5ad", {}),
    ],
)
def test_files_that_other_programs_and_earlier_releases_wrote(name, options):
    assert_holds(read(FILES / name, covariates="sex", **options), TABLE)


def test_plasma_gives_one_result_in_every_format(real_data, tmp_path):
    def analysed(source, options):
        """All that an analysis sees, in its order."""
        return read(source, covariates="Sex,Cohort", **options).to_frame().drop(columns="sample")

    table = pd.read_csv(real_data / "plasma.csv").copy()
    expected = analysed(real_data / "plasma.csv", {})
    table.insert(0, "sample", [f"S{k}" for k in range(len(table))])
    pd.testing.assert_frame_equal(analysed(real_data / "plasma.rda", {}), expected, check_like=True)
    # Writing them all would take most of the time.
    table = table.drop(columns=expected.columns[200:])
    table.to_csv(tmp_path / "fewer.csv", index=False)
    expected = analysed(tmp_path / "fewer.csv", {})
    for write in (as_excel, as_parquet, as_h5ad, as_genes_in_rows, as_long):
        pd.testing.assert_frame_equal(analysed(*write(table, tmp_path)), expected, check_like=True)


def test_the_vendors_and_repositories_own_files(real_data, tmp_path):
    geo = read(real_data / "GSE41169_series_matrix.txt", covariates="gender").to_frame().set_index("sample")
    assert geo.loc["GSM1009662", ["age", "gender", "cg00000029"]].tolist() == [65, "male", 0.3756035]
    soma = read(real_data / "somascan.adat")
    assert (soma.n_samples, soma.to_frame().set_index("sample").loc["2", ["Age", "RAF1 (10001-7)"]].tolist()) == (
        9,
        [55, 293.5],
    )
    urine = read(real_data / "sacurine" / "matrix.tsv", sample_sheet=real_data / "sacurine" / "samples.tsv")
    assert (urine.n_samples, urine.n_features, urine.to_frame().set_index("sample").loc["HU_014"].tolist()[:2]) == (
        183,
        109,
        [59, 3.81433889],
    )

    npx, sheet = real_data / "olink" / "npx.csv", real_data / "olink" / "samples.csv"
    with pytest.raises(InputError, match=r"binned.*\(60,80\]"):
        read(npx, sample_sheet=sheet)
    numbered = pd.read_csv(sheet).assign(Age=lambda table: table["Age"].str[1:3].astype(int))
    olink, long = read(npx, sample_sheet=numbered, subject="Individual_ID"), pd.read_csv(npx)
    assert (olink.n_samples, olink.subjects.count, olink.n_features) == (
        63,
        57,
        long.groupby(["Assay", "Panel"]).ngroups,
    )
    assert np.nansum(olink.chunk(slice(None))) == pytest.approx(long["NPX"].sum())


def test_unmatched_samples_are_named_and_a_sheets_numbers_are_no_features(saved):
    sheet = TABLE[DESIGN].assign(bmi=TABLE["age"] / 3).replace({"sample": {"007": "7"}})
    cohort = read(FILES / "genes.txt", sample_sheet=saved(sheet))
    assert {entry.names for entry in cohort.left_out} == {("007",), ("7",), ("sex",), ("bmi",)}
    assert list(read(FILES / "genes.txt", sample_sheet=sheet, features="bmi,crp").features) == ["bmi", "CRP"]


LONG = TABLE.melt(DESIGN, var_name="Assay", value_name="NPX")


def test_one_protein_on_two_panels_stays_two_features(saved):
    cohort = read(saved(pd.concat([LONG.assign(Panel="Inf"), LONG.query("Assay == 'CRP'").assign(Panel="CVD")])))
    assert list(cohort.features) == ["CRP (CVD)", "CRP (Inf)", "Größe", "IL-6"]
    unusual = saved(LONG.rename(columns={"Assay": "what", "NPX": "how much"}))
    assert read(unusual, long="what,how much").n_features == 3


@pytest.mark.parametrize(
    ("source", "options", "cause"),
    [
        (
            FILES / "genes.txt",
            {"sample_sheet": TABLE.assign(sample="X" + TABLE["sample"])},
            "has X001.* columns are 001",
        ),
        (FILES / "genes.txt", {"sample_sheet": pd.concat([TABLE, TABLE[:1]])}, "'001' is repeated in the sample sheet"),
        (FILES / "genes.txt", {"sample_sheet": FILES / "absent.csv"}, "its sample sheet .* cannot be read"),
        (FILES / "genes.txt", {}, "no column 'age'.*`sample_sheet`"),
        (TABLE.assign(age=1), {"sample_sheet": TABLE[DESIGN]}, "both have 'age', with different values"),
        (
            pd.DataFrame(np.eye(14), [*TABLE["sample"]], [*TABLE["sample"]]),
            {"sample_sheet": TABLE[DESIGN]},
            "both the rows and the columns",
        ),
        (pd.concat([LONG, LONG[:1]]), {}, "'001' has 'IL-6' twice, in rows 1 and 43"),
        (LONG.assign(age=np.arange(42)), {}, "'age' differs between the rows"),
        (FILES / "both.rda", {}, "`object`. The file has samples, genes"),
        (FILES / "cohort.h5ad", {"layer": "counts"}, "`layer`. The file has X, by_"),
        (FILES / "cohort.csv", {"layer": "counts"}, "does not apply"),
        (TABLE.replace({"age": {TABLE["age"][3]: "90+"}}), {}, r"top-coded.*missing=\['90\+'"),
        (TABLE.assign(age="60-69"), {}, "binned"),
        (TABLE.assign(age=["3 months", "2 years"] * 7), {}, "has the text '3 months'"),
    ],
)
def test_refusals(source, options, cause):
    with pytest.raises(InputError, match=cause):
        read(source, **options)


@pytest.mark.parametrize(
    "write", [as_excel, as_parquet, as_h5ad, as_genes_in_rows, as_series_matrix, "cohort.rds", "cohort.h5ad"]
)
def test_a_damaged_file_gets_a_message(write, tmp_path):
    path, options = write(TABLE, tmp_path) if callable(write) else (FILES / write, {})
    whole, damaged, rng = path.read_bytes(), tmp_path / f"damaged {path.name}", np.random.default_rng(0)
    for length in (0, 10, len(whole) // 2, len(whole) - 9):
        damaged.write_bytes(whole[:length])
        with pytest.raises(InputError, match="damaged"):
            read(damaged, **options)
    for start in rng.integers(0, len(whole) - 8, 12):
        damaged.write_bytes(whole[:start] + bytes(8) + whole[start + 8 :])
        try:
            assert read(damaged, **options).n_features <= 5
        except InputError as error:
            assert "damaged" in str(error)


@pytest.mark.parametrize(("share", "decodings"), [(0.25, 0), (0.0, 1)])
def test_a_large_parquet_file_is_decoded_once_if_there_is_room(tmp_path, monkeypatch, share, decodings):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(20, 40))).add_prefix("gene").assign(age=np.arange(20.5, 60, 2))
    table["sample"] = [f"S{k}" for k in range(20)]
    monkeypatch.setattr(matrix, "BLOCK_CELLS", 100)
    monkeypatch.setattr("agesift.cohort._scratch.MOST_SHARE", share)
    cohort, reads, original = read(as_parquet(table, tmp_path)[0]), [], parquet._read
    monkeypatch.setattr(parquet, "_read", lambda *arguments: reads.append(1) or original(*arguments))
    some = rng.permutation(40)[:25]
    np.testing.assert_array_equal(cohort.chunk(some), table.iloc[:, some])
    assert min(len(reads), 1) == decodings
    monkeypatch.setattr("os.getpid", lambda: -1)
    reads.clear()
    np.testing.assert_array_equal(cohort.chunk(slice(None)), table.iloc[:, :40])
    assert reads


def test_a_file_that_changes_while_in_use_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(matrix, "BLOCK_CELLS", 14)
    monkeypatch.setattr("agesift.cohort._scratch.MOST_SHARE", 0)
    cohort = read(as_parquet(TABLE, tmp_path)[0])
    as_parquet(TABLE[:13], tmp_path)
    with pytest.raises(InputError, match="changed"):
        cohort.chunk(slice(None))


def test_convert_keeps_the_design_remembers_its_options_and_overwrites_only_its_own(saved, tmp_path):
    table = TABLE.rename(columns={"age": "years old"}).assign(**{"donor": np.arange(14) // 2, "mg/kg": ["a", "b"] * 7})
    source, out = saved(table), tmp_path / "cohort.h5ad"
    options = {"age": "years old", "subject": "donor", "transform": "log1p"}
    for _ in range(2):
        assert (
            main(["convert", str(source), "--out", str(out), *(f"--{name}={value}" for name, value in options.items())])
            == 0
        )
    pd.testing.assert_frame_equal(
        read(out, covariates="sex,mg/kg").to_frame(), read(source, covariates="sex,mg/kg", **options).to_frame()
    )
    foreign = saved((FILES / "cohort.h5ad").read_bytes(), "theirs.h5ad")
    for target in (foreign, out):
        assert main(["convert", str(out), "--out", str(target)]) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        ".cohort.h5ad.agesift.json",
        "cohort.csv",
        "cohort.h5ad",
        "theirs.h5ad",
    ]


@pytest.mark.parametrize("text_at", [None, 5, 1150])
@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ","), ("\t", ".")])
def test_a_wide_table_is_read_whole_wherever_its_text_and_gaps_lie(tmp_path, separator, decimal, text_at):
    rng = np.random.default_rng(0)
    values = np.where(rng.random((20, 1200)) < 0.05, np.nan, rng.normal(size=(20, 1200)).round(4))
    values[[0, -1], -1] = values[0, 98:101] = np.nan
    table = pd.DataFrame(values).add_prefix("g").assign(age=np.arange(20) * 2.5 + 20)
    if text_at:
        table.insert(text_at, "site", list("ab" * 10))
    lines = table.to_csv(index=False, sep=separator, decimal=decimal).splitlines()
    (tmp_path / "wide.csv").write_text("\n".join([*lines[:7], "", *lines[7:]]))
    np.testing.assert_array_equal(read(tmp_path / "wide.csv").chunk(slice(None)), values)
