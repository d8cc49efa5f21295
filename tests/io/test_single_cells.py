import numpy as np
import pandas as pd
import pytest
from single_cells import cells

from agesift import InputError, convert, find_waves, read
from agesift.cli import main

DATA = cells(np.random.default_rng(0), change=2.5, shift=2.5)
# anndata cannot write pandas 3's own type for text.
pytestmark = pytest.mark.filterwarnings("ignore:The 'future.infer_string' option")
BY_TYPE = {"pseudobulk": "donor", "by": "cell_type"}


def written(data, folder):
    with pd.option_context("future.infer_string", False):
        data = data.copy()
        data.obs = data.obs.astype({"donor": object, "cell_type": object}).set_axis(data.obs.index.astype(object))
        data.var.index = data.var.index.astype(object)
        data.write_h5ad(folder / "cells.h5ad")
    return folder / "cells.h5ad"


@pytest.mark.parametrize("layout", ["csr", "csc", "dense", "memory"])
def test_cells_are_summed_by_donor_and_type(layout, tmp_path, monkeypatch):
    monkeypatch.setattr("agesift.io.formats._hdf5.BLOCK_CELLS", 20_000)
    data = DATA.copy()
    data.X = data.X.toarray() if layout == "dense" else data.X.tocsc() if layout == "csc" else data.X
    cohort = read(data if layout == "memory" else written(data, tmp_path), transform="none", **BY_TYPE)
    groups = DATA.to_df().groupby(DATA.obs["donor"] + " | " + DATA.obs["cell_type"])
    expected = groups.sum()[groups.size() >= 10]
    assert set(cohort.samples) == set(expected.index)
    np.testing.assert_array_equal(cohort.chunk(slice(None)), expected.loc[cohort.samples])
    assert cohort.subjects.count == 24


@pytest.mark.parametrize("options", [{}, {"subject": "none"}, {"subject": "donor"}])
def test_cells_are_never_samples(options):
    with pytest.raises(InputError, match=r"single cells.*pseudobulk='donor'"):
        read(DATA, transform="log1p", **options)


def test_each_type_gets_its_verdict_and_the_shares_are_tested(tmp_path):
    path, out = written(DATA, tmp_path), tmp_path / "out"
    assert main(["waves", str(path), "--pseudobulk", "donor", "--by", "cell_type", "--out", str(out), "--quiet"]) == 0
    verdicts, shares, features = (
        pd.read_csv(out / f"{name}.csv") for name in ("group_verdicts", "cell_shares", "features")
    )
    assert verdicts.set_index("group")["p_age"].idxmin() == "T"
    assert (features["group"][features["q_age"] <= 0.05] == "T").mean() > 0.8
    assert shares.set_index("group").loc["T", "slope_low"] > 0
    convert(path, tmp_path / "sums.h5ad", **BY_TYPE)
    again = find_waves(read(tmp_path / "sums.h5ad")).cell_types.verdicts
    np.testing.assert_allclose(again["p_age"], verdicts["p_age"])


def test_only_counts_are_summed_and_raw_can_be_chosen(tmp_path):
    data = DATA.copy()
    data.raw = DATA
    data = data[:, :100].copy()
    data.X = data.X.log1p()
    with pytest.raises(InputError, match=r"raw counts.*X, raw"):
        read(data, pseudobulk="donor")
    expected = read(DATA, pseudobulk="donor").to_frame()
    pd.testing.assert_frame_equal(read(data, pseudobulk="donor", layer="raw").to_frame(), expected)


def test_the_index_can_be_named_as_the_ids():
    data = DATA[::150].copy()
    data.obs["sample"] = ["a", "b"] * 12
    assert set(read(data, id="index", transform="log1p").samples) == set(data.obs.index)


def test_equal_numbers_of_cells_leave_the_shares_untested_and_the_genes_tested(tmp_path):
    sizes = DATA.obs.groupby(["donor", "cell_type"])["donor"].transform("size")
    full = (sizes >= 10).groupby(DATA.obs["donor"]).transform("all")
    full &= DATA.obs.groupby("donor")["cell_type"].transform("nunique") == DATA.obs["cell_type"].nunique()
    even = DATA[full & (DATA.obs.groupby(["donor", "cell_type"]).cumcount() < 10)].copy()
    result = find_waves(read(even, **BY_TYPE))
    assert result.cell_types.verdicts["p_age"].notna().all()
    assert result.cell_types.share_verdict == "untested"
    result.save(tmp_path / "out")
    assert "the same in every donor" in (tmp_path / "out" / "report.html").read_text()
