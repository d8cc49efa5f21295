"""Writes cohort.csv as anndata 0.12 does. Run in this folder."""

import anndata
import pandas as pd
from scipy import sparse

anndata.settings.allow_write_nullable_strings = True
table = pd.read_csv("cohort.csv", dtype={0: str}).set_index("Unnamed: 0").rename_axis(None)
obs = table[["age", "sex"]].astype({"age": "Int64", "sex": "category"})
obs = obs.assign(note=pd.array([None, *table.index[1:] + "x"], dtype="string"), depth=table["age"] ** 0.5)
values = table.iloc[:, 2:]
layers = {"by_row": sparse.csr_matrix(values), "by_column": sparse.csc_matrix(values)}
anndata.AnnData(values, obs, layers=layers).write_h5ad("cohort.h5ad", compression="gzip")
