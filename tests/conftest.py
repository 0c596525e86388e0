import os
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(20)


@pytest.fixture
def real_data():
    if not os.environ.get("RELPIPE_DATA"):
        pytest.skip("RELPIPE_DATA does not name the folder of real data sets")
    return Path(os.environ["RELPIPE_DATA"])
