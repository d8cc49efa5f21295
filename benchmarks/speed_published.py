"""Thirty published clocks on a whole array, beside biolearn, as a table of docs/speed.md.

Needs the clocks extra, 12 GB in the temporary folder, and 16 GB of memory for biolearn.
"""

import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import MagicMock

import anndata
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from timing import command

from agesift import list_clocks
from agesift.clocks.published import _files as files

SAMPLES, PROBES = 1000, 850_000
CLOCKS = ",".join(list_clocks().query("family == 'methylation'")["clock"][:30])
# biolearn fills the whole array for each clock. It is timed on these, and the others are counted at the same rate.
THEIR_CLOCKS = ("Horvathv1", "Hannum")


def write_arrays(folder):
    rng, reference = np.random.default_rng(0), files.table("sesame_450k_median.csv")["median"].fillna(0.5)
    probes = [*reference.index, *(f"cg{90_000_000 + k}" for k in range(PROBES - len(reference)))]
    usual, betas = np.resize(reference.to_numpy(np.float32), PROBES), np.empty((SAMPLES, PROBES), np.float32)
    for row in betas:
        np.clip(usual + 0.06 * (rng.random(PROBES, np.float32) - 0.5), 0, 1, out=row)
    people = pd.DataFrame({"age": rng.uniform(30, 80, SAMPLES), "sex": rng.choice(["F", "M"], SAMPLES)})
    people = people.rename(index="S{}".format)
    people.to_csv(folder / "people.csv", index_label="sample")
    with pd.option_context("future.infer_string", False):
        obs, var = (pd.DataFrame(index=pd.Index(list(names), dtype=object)) for names in (people.index, probes))
        obs = obs.assign(age=people["age"].to_numpy(), sex=pd.Categorical(people["sex"].to_numpy(object)))
        anndata.AnnData(betas, obs, var).write_h5ad(folder / "betas.h5ad")
    by_sample = pa.table({"probe": probes} | dict(zip(people.index, betas, strict=True)))
    pq.write_table(by_sample, folder / "in_rows.parquet", use_dictionary=False)
    by_probe = pa.table(people.to_dict("list") | dict(zip(probes, np.ascontiguousarray(betas.T), strict=True)))
    pq.write_table(by_probe, folder / "in_columns.parquet", use_dictionary=False)


def with_biolearn(path, people):
    for name in ("torch", "torch.nn", "torch.nn.functional", "seaborn"):
        sys.modules.setdefault(name, MagicMock(Tensor=type("Tensor", (), {})))
    from biolearn.data_library import GeoData
    from biolearn.model_gallery import ModelGallery

    start = time.perf_counter()
    betas = anndata.read_h5ad(path).to_df().T
    read = time.perf_counter()
    for name in THEIR_CLOCKS:
        ModelGallery().get(name).predict(GeoData(people, betas))
    return read - start + (time.perf_counter() - read) * len(CLOCKS.split(",")) / len(THEIR_CLOCKS)


def compare(folder):
    people = pd.read_csv(folder / "people.csv", index_col=0)
    print("| File | agesift, s | Peak, GB | biolearn, s | Ratio |\n|---|--:|--:|--:|--:|")
    # Nearly all of biolearn's time comes after the reading, so one file stands for all.
    theirs = with_biolearn(folder / "betas.h5ad", people)
    for name in ("betas.h5ad", "in_rows.parquet", "in_columns.parquet"):
        sheet = ["--sample-sheet", folder / "people.csv"] * (name == "in_rows.parquet")
        taken, peak = command("clock", "predict", CLOCKS, folder / name, *sheet, "--quiet", "--out", folder / "out.csv")
        print(f"| {name} | {taken:.1f} | {peak:.2f} | {theirs:.0f} | {theirs / taken:.0f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        write_arrays(Path(temporary))
        compare(Path(temporary))
