from types import SimpleNamespace

import anndata
import numpy as np
import pandas as pd
import pytest

from agesift import InputError, convert, read
from agesift.simulate import PaceScenario

TABLE = PaceScenario(n_samples=20, n_features=6, gaps=0.05).draw(0).cohort.to_frame()
TABLE = TABLE.assign(dose=TABLE["subject"] % 3, sex=np.where(TABLE["subject"] % 2, "f", "m"), mine=TABLE["age"] % 7)
ROLES = {"subject": "subject", "covariates": "sex", "categorical": "dose", "by": "sex", "score": "mine"}
ROLES |= {"time": "time", "time_unit": "years", "event": "event", "age_range": (50, 75)}


def test_what_convert_says_is_what_the_file_gives(tmp_path):
    said = convert(TABLE, tmp_path / "cohort.h5ad", **ROLES)
    cohort = read(tmp_path / "cohort.h5ad")
    assert list(said.covariates) == ["sex", "dose"]
    assert cohort.record().covariates == said.covariates
    pd.testing.assert_frame_equal(cohort.to_frame(), read(TABLE, **ROLES).to_frame())
    assert read(tmp_path / "cohort.h5ad", covariates=[]).record().covariates == {}


@pytest.mark.filterwarnings("ignore:The .future.infer_string. option")
def test_anndata_opens_the_file_and_can_write_it_again(tmp_path):
    convert(TABLE, tmp_path / "cohort.h5ad", **ROLES)
    # anndata 0.12.6 cannot write the strings of pandas 3.
    with pd.option_context("future.infer_string", False):
        data = anndata.read_h5ad(tmp_path / "cohort.h5ad")
        data.layers["doubled"] = 2 * data.X
        data.write_h5ad(tmp_path / "again.h5ad")
    np.testing.assert_array_equal(data.X, TABLE.filter(like="feature"))
    assert list(data.var_names) == list(TABLE.filter(like="feature"))
    assert (list(data.obs_names), list(data.obs["sex"])) == (list(TABLE["sample"]), list(TABLE["sex"]))
    expected = 2 * read(TABLE, **ROLES).chunk(slice(None))
    for source in (data, tmp_path / "again.h5ad"):
        np.testing.assert_array_equal(read(source, layer="doubled", **ROLES).chunk(slice(None)), expected)


def test_the_layer_without_a_name_that_newer_anndata_has_is_passed_over():
    data = anndata.AnnData(np.eye(3) / 2, pd.DataFrame({"age": [1, 2, 3]}, list("abc")))
    newer = SimpleNamespace(X=data.X, obs=data.obs, var=data.var, layers={None: data.X, "half": data.X / 2})
    assert read(newer, layer="half", features="0").chunk(slice(None)).max() == 0.25


@pytest.mark.parametrize("length", [8, 512, 8192])
def test_zeroed_bytes_are_never_read_as_data(length, tmp_path):
    convert(TABLE, tmp_path / "cohort.h5ad", **ROLES)
    whole, expected, refused = (tmp_path / "cohort.h5ad").read_bytes(), read(TABLE, **ROLES).to_frame(), 0
    for start in np.random.default_rng(length).integers(len(whole), size=40):
        damaged = tmp_path / f"{start}.h5ad"
        damaged.write_bytes((whole[:start] + bytes(length) + whole[start + length :])[: len(whole)])
        try:
            pd.testing.assert_frame_equal(read(damaged).to_frame(), expected)
        except InputError:
            refused += 1
    assert refused > 10


def test_stored_options_apply_to_an_anndata_too_and_can_be_extended_or_cancelled(tmp_path):
    path = tmp_path / "cohort.h5ad"
    convert(TABLE.assign(plate=np.resize(["007", "7"], len(TABLE))), path, **ROLES, features="feature_1,feature_2")
    pd.testing.assert_frame_equal(read(anndata.read_h5ad(path)).to_frame(), read(path).to_frame())
    assert list(read(path).annotations) == ["plate"]
    other = read(path, categorical="plate", by="", event_value=0)
    assert (list(other.covariates), other.group, other.covariates["plate"].nunique()) == (
        ["sex", "dose", "plate"],
        None,
        2,
    )
    np.testing.assert_array_equal(other.event, 1 - read(path).event)


def test_one_column_can_be_both_the_ids_and_the_subjects(tmp_path):
    convert(
        TABLE.drop(columns="subject").rename(columns={"sample": "mouse"}),
        tmp_path / "c.h5ad",
        id="mouse",
        subject="mouse",
    )
    assert read(tmp_path / "c.h5ad").subjects.count == len(TABLE)
