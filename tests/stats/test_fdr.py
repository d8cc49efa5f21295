from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from agesift.stats._fdr import benjamini_hochberg

EXPECTED = pd.read_csv(Path(__file__).parents[1] / "reference" / "results.csv")


def test_benjamini_hochberg_skips_untested_features():
    q = benjamini_hochberg(np.insert(EXPECTED["p_age"].to_numpy(), 2, np.nan))
    assert_allclose(q, np.insert(EXPECTED["q_age"].to_numpy(), 2, np.nan), rtol=1e-12)
