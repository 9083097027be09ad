import hashlib
import os

import numpy as np
from numpy.typing import ArrayLike


def seeded_rng() -> np.random.Generator:
    return np.random.default_rng(int(os.environ.get("FAIRLAP_SEED", "0")))


def digest(*results: ArrayLike) -> str:
    """Hash whole-numbered results, whatever their type, layout or sign of zero."""
    hasher = hashlib.sha256()
    for result in results:
        hasher.update((np.asarray(result, dtype=np.float64) + 0.0).tobytes())
    return hasher.hexdigest()
