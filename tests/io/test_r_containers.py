from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from agesift import InputError, convert, read

FILES = Path(__file__).parents[1] / "formats"
WORKSPACE = FILES / "containers.rda"


@pytest.mark.parametrize("name", ["plain", "ranged", "sparse", "set", "elist"])
def test_a_container_gives_the_plain_table_and_its_annotation(name):
    cohort = read(WORKSPACE, object=name, covariates="sex")
    pd.testing.assert_frame_equal(cohort.to_frame(), read(FILES / "cohort.csv", covariates="sex").to_frame())
    assert cohort.about.table["symbol"].tolist() == ["IL6", "CRP", "H"]
    assert list(read(WORKSPACE, object=name, feature_names="Symbol").features) == ["IL6", "CRP", "H"]


def test_an_assay_can_be_chosen():
    first, second = (read(WORKSPACE, object="plain", layer=name).chunk(slice(None)) for name in (None, "doubled"))
    np.testing.assert_array_equal(second, 2 * first)
    with pytest.raises(InputError, match="plain, ranged, sparse, set, elist, odd"):
        read(WORKSPACE)


def test_types_keep_their_meaning(tmp_path):
    convert(WORKSPACE, tmp_path / "odd.h5ad", object="odd")
    for cohort in (read(WORKSPACE, object="odd"), read(tmp_path / "odd.h5ad")):
        table = cohort.to_frame().set_index("sample").sort_index()
        assert [name.split()[0] for name in cohort.features] == ["copies", "scaled", "P", "P"]
        np.testing.assert_array_equal(table["copies"], [np.nan, *(31_400_000_000 + np.arange(2, 15) ** 2)])
        assert table["scaled"].std() == pytest.approx(1)
        assert cohort.adjusted_for("smoking").record().covariates["smoking"].startswith("categories")


def test_composition_factors_are_those_of_edger():
    cohort = read(FILES / "dgelist.rds", transform="logcpm", min_reads=0)
    expected = pd.read_csv(FILES / "dgelist_factors.csv", index_col=0)["norm.factors"]
    np.testing.assert_allclose(cohort.composition_factors[expected.index], expected, rtol=1e-10)
