"""Each assay's files, as its tools write them."""

import gzip

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from anndata import AnnData, read_h5ad
from scipy.special import logit

from agesift import Cohort, InputError, convert, find_waves, read

MICE = pd.DataFrame({"sample": [f"M{k}" for k in range(1, 13)], "age": np.repeat([3, 12, 24], 4)})
GENES = [f"Gene{k}" for k in range(300)]


def counts(seed=0):
    """Genes x mice."""
    rng = np.random.default_rng(seed)
    means = np.outer(rng.lognormal(4.5, 1.5, len(GENES)), rng.uniform(0.5, 2, 12))
    return pd.DataFrame(rng.poisson(means * rng.gamma(20, 0.05, means.shape)), GENES, MICE["sample"].rename(None))


def of_mice(source, **options):
    return read(source, sample_sheet=MICE, **options)


def assert_counts(source):
    found, expected = (of_mice(own, transform="logcpm").to_frame() for own in (source, counts()))
    pd.testing.assert_frame_equal(found, expected)


def test_composition_fakes_no_change_and_a_gene_of_one_age_is_kept():
    false = []
    for table in map(counts, range(5)):
        table.iloc[:20, 8:] *= 8
        table.iloc[20] = [400] * 4 + [0] * 8
        features = find_waves(of_mice(table, transform="logcpm")).features
        found = set(features["feature"][features["q_age"] <= 0.05])
        assert "Gene20" in found
        false.append(len(found - set(GENES[:21])) / len(found))
    assert np.mean(false) < 0.2


def test_featurecounts_with_its_tallies_and_paths(saved):
    exons = pd.DataFrame({"Chr": [";".join("1" * (1 + k % 40)) for k in range(300)], "Length": 900}, GENES)
    table = exons.join(counts().rename(columns="bam/{}.sorted.bam".format)).rename_axis("Geneid")
    assert_counts(saved('# Program:featureCounts v2; Command:"featureCounts"\n' + table.to_csv(sep="\t"), "counts.txt"))


def htseq(own):
    return own.to_csv(sep="\t", header=False) + "__no_feature\t90000\n__ambiguous\t5\n"


def star(own):
    return "N_unmapped\t9\t9\t9\n" + pd.concat([own + 1, own // 50, own], axis=1).to_csv(sep="\t", header=False)


def salmon(own):
    return pd.DataFrame({"Length": 9, "TPM": 0.5, "NumReads": own}).rename_axis("Name").to_csv(sep="\t")


@pytest.mark.parametrize(
    ("write", "name"), [(htseq, "{}.txt.gz"), (star, "{}_ReadsPerGene.out.tab"), (salmon, "{}_quant/quant.sf")]
)
def test_a_folder_with_a_file_for_each_sample(write, name, tmp_path):
    for mouse, own in counts().items():
        path, content = tmp_path / name.format(mouse), write(own[:: -1 if mouse == "M3" else 1]).encode()
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    MICE.to_csv(tmp_path / "mice.txt", sep="\t", index=False)
    assert_counts(tmp_path)
    path.write_bytes(gzip.compress(write(own[1:]).encode()) if name.endswith("gz") else write(own[1:]).encode())
    with pytest.raises(InputError, match=r"same features.*Gene0"):
        of_mice(tmp_path)


def test_estimated_counts_are_counts_and_logarithms_are_not():
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match="raw sequencing counts"):
        of_mice(counts() + rng.random((300, 12)).round(2) * (rng.random((300, 1)) < 0.5))
    assert of_mice((counts() + rng.random((300, 12))).round(1)).n_features == 300
    with pytest.raises(InputError, match="transformed already"):
        of_mice(np.log1p(counts()), transform="logcpm")


def test_clr_and_logit_follow_their_formulas():
    values = np.array([[0, 4, 16], [2, 2, 8], [6, 1, 3.0]])
    logs = np.log2(values + 0.5)
    np.testing.assert_allclose(
        Cohort(values, range(3), transform="clr").chunk(slice(None)), logs - logs.mean(1)[:, None]
    )
    betas = values / 20
    found = Cohort(betas, range(3), transform="logit").chunk(slice(None))
    np.testing.assert_allclose(found, logit(betas.clip(0.001)) / np.log(2))


def test_maxquant_keeps_its_annotation_and_loses_its_decoys(saved, tmp_path):
    intensities = 1e5 * (counts() + 1.5)
    intensities.iloc[:30] *= np.exp(0.1 * MICE["age"].to_numpy())
    intensities.iloc[40, 0] = 0
    about = pd.DataFrame({"Protein IDs": [f"P{k};Q{k}" for k in range(300)], "Gene names": GENES}, GENES)
    table = pd.concat(
        [about, 3 * intensities.add_prefix("Intensity ") + 7, intensities.add_prefix("LFQ intensity ")], axis=1
    )
    path = saved(
        table.assign(Reverse=[""] * 299 + ["+"], id=range(300)).to_csv(sep="\t", index=False), "proteinGroups.txt"
    )
    convert(path, tmp_path / "proteins.h5ad", sample_sheet=MICE, transform="log")
    for cohort in (of_mice(path, transform="log"), read(tmp_path / "proteins.h5ad")):
        assert (cohort.n_features, np.isnan(cohort.chunk(slice(None))).sum()) == (299, 1)
        result = find_waves(cohort, gene_sets={"symbols": GENES[:10], "accessions": [f"Q{k}" for k in range(7)]})
        assert result.features["Gene names"].tolist() == GENES[:299]
        assert sorted(result.gene_sets.sets["size"]) == [7, 10]
    assert "Gene1 (P1;Q1)" in result.record.about.labels(cohort.features)
    assert list(of_mice(path, feature_names="gene names").features) == GENES[:299]


def test_features_are_not_named_by_numbers_or_by_a_class(saved, tmp_path):
    table = np.log1p(counts()).assign(biotype="protein_coding").iloc[:, ::-1]
    table.rename_axis("gene_id").to_parquet(tmp_path / "genes.parquet")
    numbered = saved(table.assign(symbol=GENES).reset_index(drop=True).rename_axis("id").to_csv())
    data = AnnData(
        np.log1p(counts().T.to_numpy()), MICE.set_index("sample"), pd.DataFrame({"gene": GENES}).rename(index=str)
    )
    for cohort in (of_mice(tmp_path / "genes.parquet"), of_mice(numbered), read(data)):
        assert list(cohort.features) == GENES


def test_olink_controls_and_failures_are_left_out_and_warnings_reported():
    wide = np.log1p(counts()[:5]).rename_axis("Assay").reset_index()
    long = wide.melt("Assay", var_name="SampleID", value_name="NPX").assign(SampleType="SAMPLE", SampleQC="PASS")
    long["AssayType"] = np.where(long["Assay"] == "Gene4", "ext_ctrl", "assay")
    long.loc[long["SampleID"] == "M2", "SampleQC"] = "FAIL"
    long.loc[[10, 15], "SampleQC"] = "FAIL", "WARN"
    cohort = of_mice(pd.concat([long, *[long[:5].assign(SampleID="PC", SampleType="PLATE_CONTROL")] * 2]))
    assert (cohort.n_samples, cohort.n_features, np.isnan(cohort.chunk(slice(None))).sum()) == (11, 4, 1)
    assert {entry.names for entry in cohort.left_out} == {("PC",), ("Gene4",), ("M2",)}
    assert "Kept 1 sample with the vendor's warning: M4" in cohort.record().lines()


def test_the_vendors_own_files(real_data):
    soma = read(real_data / "somascan.adat")
    assert [len(entry.names) for entry in soma.left_out if entry.reason == "not a human protein"] == [305]
    assert any("214 reagents flagged" in line for line in soma.record().lines())
    sheet = pd.DataFrame({"sample": ["A1", "A2", "B79"], "age": [30, 40, 50]})
    olink = read(real_data / "olink" / "vendor_wide.xlsx", sample_sheet=sheet).to_frame()
    assert (olink.shape[1], olink["CHL1"][0]) == (2 + 184, pytest.approx(12.9561425886431))


@pytest.mark.parametrize("suffix", ["dta", "sav", "xpt"])
def test_stata_spss_and_sas(suffix, tmp_path):
    table = MICE.assign(crp=np.log1p(counts().iloc[0].to_numpy()), smoking=[1.0, 2.0, 3.0] * 4)
    path, labels = str(tmp_path / f"mice.{suffix}"), {"smoking": {1: "never", 2: "former", 3: "current"}}
    if suffix == "sav":
        pyreadstat.write_sav(
            table.replace(table["crp"][0], 77.0), path, variable_value_labels=labels, missing_ranges={"crp": [77]}
        )
    elif suffix == "dta":
        coded = table.astype({"crp": object}).replace(table["crp"][0], "a")
        pyreadstat.write_dta(coded, path, variable_value_labels=labels, missing_user_values={"crp": ["a"]})
    else:
        pyreadstat.write_xport(table.drop(columns="smoking").replace(table["crp"][0], np.nan), path)
    found = read(path).to_frame().set_index("sample").reindex(MICE["sample"])
    assert list(found) == ["age", "crp"]
    np.testing.assert_allclose(found["crp"], table["crp"].replace(table["crp"][0], np.nan))


def test_parquet_folders_and_categories(tmp_path):
    table = MICE.join(np.log1p(counts()[:4].T), on="sample").assign(site=["a", "b"] * 6)
    table.to_parquet(tmp_path / "parts", partition_cols=["site"])
    found, expected = (read(own, covariates="site").to_frame() for own in (tmp_path / "parts", table))
    pd.testing.assert_frame_equal(found, expected)
    table.assign(freezer=pd.Categorical([1, 2, 3] * 4)).to_parquet(tmp_path / "one.parquet")
    assert read(tmp_path / "one.parquet", covariates="freezer").record().covariates["freezer"].startswith("categories")


def test_a_series_without_a_table_is_a_sample_sheet(saved):
    rows = {
        "title": MICE["sample"],
        "geo_accession": "GSM" + MICE["sample"],
        "characteristics_ch1": "age: " + MICE["age"].astype(str),
        "characteristics_ch2": ["age: 6"] * 12,
        "description": ["one\rtwo"] * 12,
    }
    head = "".join(f"!Sample_{tag}" + "".join(f'\t"{cell}"' for cell in cells) + "\n" for tag, cells in rows.items())
    series = saved(
        f'!Series_title\t"x"\n{head}!series_matrix_table_begin\n"ID_REF"\n!series_matrix_table_end\n', "GSE.txt"
    )
    with pytest.raises(InputError, match=r"no table of values.*sample_sheet"):
        read(series)
    assert read(counts(), sample_sheet=series, age="age (ch1)", transform="logcpm").age.tolist() == MICE["age"].tolist()


def test_a_converted_files_settings_apply_once_however_it_is_opened(tmp_path):
    convert(
        counts(),
        tmp_path / "mice.h5ad",
        sample_sheet=MICE.assign(**{"mg/kg": [1.5, 3] * 6}),
        transform="log1p",
        covariates="mg/kg",
    )
    by_path, data = read(tmp_path / "mice.h5ad").to_frame(), read_h5ad(tmp_path / "mice.h5ad")
    pd.testing.assert_frame_equal(read(data).to_frame(), by_path)
    data.X, data.uns["log1p"] = np.log2(data.X + 1), {"base": 2}
    pd.testing.assert_frame_equal(
        read(data).to_frame().set_index("sample"), by_path.set_index("sample"), check_like=True
    )
