"""Large simulated cohorts, written a block of features at a time."""

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from agesift.cohort._matrix import InMemory
from agesift.io.formats._annotated import _write_frame, write_h5ad
from agesift.simulate._mortality import gompertz_survival
from agesift.simulate._scenarios import wave

COVARIATES = "sex,site,bmi,smoker,storage"


def people(n, rng):
    age, divergence = rng.uniform(40, 70, n), rng.normal(0, 5, n)
    time, event = gompertz_survival(rng, age + divergence, np.full(n, 14.0))
    table = {"age": age, "sex": rng.choice(["f", "m"], n), "site": rng.choice(list("abc"), n)}
    table |= {"bmi": rng.normal(27, 4, n), "smoker": rng.choice(["no", "yes"], n), "storage": rng.uniform(5, 15, n)}
    causes = np.column_stack([(age + divergence - 55) / 30, wave(age, 55, 1), rng.normal(size=(n, 5))])
    return pd.DataFrame(table | {"time": time, "event": event.astype(int)}), causes


def values(causes, width, gaps, rng, dtype=np.float64):
    """Features x samples: lines in biological age, a wave in a fifth of them, and five shared factors."""
    effects = 0.3 * rng.normal(size=(width, causes.shape[1]))
    effects[:, 1] *= 3 * (rng.random(width) < 0.2)
    block = rng.standard_normal((width, len(causes)), dtype) + effects.astype(dtype) @ causes.T.astype(dtype)
    if gaps:
        block[rng.random(block.shape, np.float32) < gaps] = np.nan
    return block


def write_parquet(path, n, p, gaps, outcome=False):
    rng = np.random.default_rng(0)
    table, causes = people(n, rng)
    table = table if outcome else table.drop(columns=["time", "event"])
    columns = {name: pa.array(column) for name, column in table.items()}
    columns |= {f"protein {k}": pa.array(row, from_pandas=True) for k, row in enumerate(values(causes, p, gaps, rng))}
    pq.write_table(pa.table(columns), path)
    return path


def write_anndata(path, n, p):
    """Single precision, row by row and without chunks, as anndata stores a dense matrix."""
    rng = np.random.default_rng(0)
    table, causes = people(n, rng)
    names = [f"S{k}" for k in range(n)], [f"cg{k:08d}" for k in range(p)]
    write_h5ad(path, names[0], pd.DataFrame(index=names[1][:1]), InMemory(np.zeros((n, 1))), {"age": table["age"]}, {})
    with h5py.File(path, "a") as file:
        del file["X"], file["var/_index"], file["uns/agesift"]
        file["var"].create_dataset("_index", data=names[1], dtype=h5py.string_dtype())
        stored = file.create_dataset("X", (n, p), np.float32)
        for start in range(0, p, 50_000):
            stored[:, start : start + 50_000] = values(causes, min(50_000, p - start), 0, rng, np.float32).T
    return path


def write_cells(path, n_cells, n_genes, n_donors, n_types=8, detected=1500):
    """Sparse counts, with about so many genes `detected` in each cell."""
    rng, per_donor = np.random.default_rng(0), n_cells // n_donors
    ages, kinds = rng.uniform(20, 80, n_donors).round(), rng.integers(n_types, size=per_donor * n_donors)
    levels = rng.lognormal(0, 1.5, n_genes) * rng.lognormal(0, 0.5, (n_types, n_genes))
    donors = np.arange(n_donors).repeat(per_donor)
    obs = {
        "donor": pd.Series(donors).map("D{}".format),
        "age": pd.Series(ages[donors]),
        "cell_type": pd.Series(kinds).map("type {}".format),
    }
    with h5py.File(path, "w") as file:
        _write_frame(file, "obs", [f"cell{k}" for k in range(len(donors))], obs)
        _write_frame(file, "var", [f"gene{k}" for k in range(n_genes)], {})
        stored = file.create_group("X")
        stored.attrs.update({"encoding-type": "csr_matrix", "shape": (len(donors), n_genes)})
        parts = {
            name: stored.create_dataset(name, (0,), kind, maxshape=(None,), chunks=(2**18,))
            for name, kind in (("data", "f4"), ("indices", "i4"))
        }
        lengths = [0]
        for donor in range(n_donors):
            own = levels * rng.lognormal(0, 0.3, n_genes)
            chances = np.minimum(own * (1.3 * detected / own.sum(axis=1, keepdims=True)), 0.95).astype(np.float32)
            seen = rng.random((per_donor, n_genes), dtype=np.float32) < chances[kinds[donors == donor]]
            columns = np.flatnonzero(seen) % n_genes
            lengths += np.count_nonzero(seen, axis=1).tolist()
            for name, entries in (("indices", columns), ("data", 1 + rng.integers(0, 3, len(columns), dtype=np.int8))):
                parts[name].resize((len(parts[name]) + len(entries),))
                parts[name][-len(entries) :] = entries
        stored["indptr"] = np.cumsum(lengths)
    return path
