from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .samples import Samples

def place_features(contigs: Samples, features: Sequence[str], threads: int) -> NDArray[np.int64]:
    """A row per feature: contig, start (from 0), end, 1 if reversed, and its number of places.

    The row of a feature with no place is all zeros.
    """
