import os

import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(int(os.environ.get("FAIRLAP_SEED", "0")))


@pytest.fixture
def random_dense(rng):
    """Makes arrays of small nonzero whole numbers, whose sums are exact in any order."""

    def make(*shape):
        return rng.choice([-4.0, -3.0, -2.0, -1.0, 1.0, 2.0, 3.0, 4.0], size=shape)

    return make


@pytest.fixture
def random_sparse(rng, random_dense):
    """Makes NumPy matrices of about half zeros, with an empty row if there are several."""

    def make(height, width):
        matrix = np.where(rng.random((height, width)) < 0.5, random_dense(height, width), 0.0)
        if height > 1:
            matrix[rng.integers(height)] = 0.0
        return matrix

    return make
