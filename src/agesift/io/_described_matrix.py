"""A matrix with a table for its samples and one for its features, as AnnData and Bioconductor hold them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from agesift.cohort._matrix import InMemory, Matrix, SparseInMemory
from agesift.cohort._roles import is_identifier_heading
from agesift.io._feature_names import named
from agesift.io._table import Request, Table, matrix_table
from agesift.io.formats._choice import check_memory


def in_memory(values: Any) -> Matrix:
    if hasattr(values, "toarray"):
        return SparseInMemory(values.tocsr() if values.format == "coo" else values)
    check_memory(values.shape)
    dense = np.asarray(values)
    return InMemory(dense if dense.dtype == np.float32 else dense.astype(float, copy=False))


def described_matrix(values: Matrix, samples: pd.DataFrame, features: pd.DataFrame, request: Request) -> Table:
    """Both tables are indexed by their names."""
    kept = [
        dtype.kind not in "fiub" or name == request.feature_names or is_identifier_heading(str(name))
        for name, dtype in features.dtypes.items()
    ]
    index = pd.DataFrame({features.index.name or "": features.index})
    annotation = pd.concat([index, features.loc[:, kept].reset_index(drop=True)], axis=1)
    names, about = named(annotation, request.feature_names)
    ids: Sequence[str] = list(map(str, samples.index))
    table = replace(matrix_table(ids, names, values, request.missing), about=about)
    # The samples' names come first, where they are taken for IDs.
    described = Table.of(samples.set_axis(pd.Index(ids, dtype=object)), request)
    return table.only(range(1, len(table.names))).described_by(described)
