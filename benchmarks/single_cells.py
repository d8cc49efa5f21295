"""Simulated single cells, whose donors differ much more than their ages do."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

TYPES = np.array(["B", "Mono", "T"])


def cells(rng, n_donors=24, per_donor=150, n_genes=200, *, change=0.0, shift=0.0, reads=0.5):
    """A tenth of the genes of the T cells `change` by this log ratio over the ages, and their odds by `shift`."""
    age = rng.uniform(20, 80, n_donors).round()
    base = np.log(reads) + rng.normal(0, 1, n_genes) + rng.normal(0, 0.7, (len(TYPES), n_genes))
    base[2, : n_genes // 10] = np.log(2 * reads)
    blocks, rows = [], []
    for donor, position in enumerate((age - 50) / 60):
        odds = np.exp(rng.normal([0, 0, shift * position], 0.4))
        kinds = rng.choice(len(TYPES), per_donor, p=odds / odds.sum())
        logs = base + rng.normal(0, 0.4, n_genes) + rng.normal(0, 0.15, base.shape)
        logs[2, : n_genes // 10] += change * position
        depths = rng.lognormal(0, 0.3) * rng.lognormal(0, 0.3, (per_donor, 1))
        blocks.append(sparse.csr_matrix(rng.poisson(np.exp(logs)[kinds] * depths), dtype=np.float32))
        rows.append(pd.DataFrame({"donor": f"D{donor}", "age": age[donor], "cell_type": TYPES[kinds]}))
    obs = pd.concat(rows, ignore_index=True).rename(index="cell{}".format)
    return AnnData(sparse.vstack(blocks, "csr"), obs, pd.DataFrame(index=[f"Gene{k}" for k in range(n_genes)]))
