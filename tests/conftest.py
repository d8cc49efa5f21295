import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from agesift import find_waves
from agesift.simulate import Scenario

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(autouse=True)
def few_splits(monkeypatch):
    """Only the test of an audit's steadiness needs them all."""
    monkeypatch.setattr("agesift.clocks._scoring.MOST_REPEATS", 2)


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the public cohorts are not beside this checkout")
    return SHARED


@pytest.fixture
def real_data(shared):
    return shared / "data"


@pytest.fixture
def table():
    """A small cohort as a researcher's sheet holds it."""
    rng = np.random.default_rng(0)
    n = 40
    age = rng.uniform(20, 80, n).round(1)
    table = pd.DataFrame(
        {
            "sample": [f"{number:03d}" for number in range(n)],
            "age": age,
            "sex": rng.choice(["Männlich", "Weiblich"], n),
            "IL-6 (pg/mL)": (0.05 * age + rng.normal(size=n)).round(3),
            "CRP": rng.lognormal(size=n).round(2),
            "platelets": rng.integers(900, 2500, n),
        }
    )
    table.loc[[3, 9], "CRP"] = np.nan
    return table


@pytest.fixture
def saved(tmp_path):
    """Writes a table, text or bytes to a file, and returns its path."""

    def save(content, name="cohort.csv"):
        text = content.to_csv(index=False) if isinstance(content, pd.DataFrame) else content
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return save


@pytest.fixture(scope="session")
def wave():
    simulated = Scenario(n_samples=300, n_features=300, trajectory="wave", slope_sd=0.01, factors=3).draw(0)
    return simulated, find_waves(simulated.cohort)


@pytest.fixture
def contents(tmp_path):
    """Everything in the test's folder: each file's bytes, and None for a folder."""
    return lambda: {path: path.read_bytes() if path.is_file() else None for path in tmp_path.rglob("*")}
