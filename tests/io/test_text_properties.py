"""Random tables, written in random ways by the standard library, must come back as they were."""

import csv
import gzip
import io

import numpy as np
import pytest

from agesift import InputError, read
from agesift.io.formats import _delimited as delimited

PIECES = ["IL-6", "é", "µ", ",", ";", '"', "'", " x", "|", "=", "(a)", "%", "ß"]


def drawn(rng):
    n, p = rng.integers(13, 60), rng.choice([1, 3, 20, 150])
    names = [f"m{k}" + "".join(rng.choice(PIECES, rng.integers(3))) for k in range(p)]
    values = rng.normal(size=(n, p)) * 10.0 ** rng.integers(-8, 8, p)
    values[4:][rng.random((n - 4, p)) < rng.choice([0, 0.1])] = np.nan
    return [f"{k:03}" for k in range(n)], np.sort(rng.uniform(1, 99, n)), names, values


def written(rng, ids, ages, names, values, spoil=lambda rows: None):
    separator, gap = rng.choice(list(",;\t|")), rng.choice(["", "NA", "NaN", "#N/A", "."])
    decimal = "," if separator != "," and rng.random() < 0.5 else "."

    def cell(number):
        return gap if np.isnan(number) else repr(float(number)).replace(".", decimal)

    rows = [[name, cell(age), *map(cell, row)] for name, age, row in zip(ids, ages, values, strict=True)]
    rows = [rows[k] for k in rng.permutation(len(rows))]
    spoil(rows)
    for _ in range(rng.integers(3)):
        rows.insert(rng.integers(len(rows) + 1), [""] * (len(names) + 2) * rng.integers(2))
    titles = [["Exported results"], []][: rng.integers(3)]
    text = io.StringIO()
    quoting, ending = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), rng.choice(["\n", "\r\n", "\r"])
    csv.writer(text, delimiter=str(separator), quoting=int(quoting), lineterminator=str(ending)).writerows(
        [*titles, ["Sample", rng.choice(["age", "AGE", " Age "]), *names], *rows]
    )
    content = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return (gzip.compress(content), "cohort.csv.gz") if rng.random() < 0.2 else (content, "cohort.csv")


@pytest.mark.parametrize("seed", range(60))
def test_a_table_comes_back_however_it_was_written(seed, saved, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(delimited, "MOST_BLOCK_CELLS", int(rng.choice([40, 10**6])))
    monkeypatch.setattr(delimited, "WIDE", int(rng.choice([120, 1000])))
    ids, ages, names, values = table = drawn(rng)
    cohort = read(saved(*written(rng, *table)))
    kept = ~np.isnan(values).all(axis=1)
    assert (list(cohort.samples), list(cohort.features)) == (list(np.array(ids)[kept]), names)
    np.testing.assert_allclose(cohort.age, ages[kept], rtol=1e-12)
    np.testing.assert_allclose(cohort.chunk(slice(None)), values[kept], rtol=1e-12)


@pytest.mark.parametrize("seed", range(30))
def test_a_row_with_a_cell_too_many_or_too_few_or_with_text_is_refused(seed, saved):
    rng = np.random.default_rng([1, seed])

    def spoil(rows):
        row = rows[rng.integers(len(rows))]
        row[-1:] = [[], [row[-1], "7"], ["<LOD"]][seed % 3]

    with pytest.raises(InputError, match="<LOD" if seed % 3 == 2 else "but the header has"):
        read(saved(*written(rng, *drawn(rng), spoil)))
