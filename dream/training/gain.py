"""Tells a gain on validation claims from luck."""

from collections.abc import Sequence

import numpy as np

# Chance alone passes this about once in 40 comparisons.
_STANDARD_ERRORS = 2
# Fewer claims than this do not even show their own spread.
FEWEST = 10


def sure_gain(gains: Sequence[float]) -> float:
    """The mean of each claim's gain, less what chance could have added. Above 0, it is real."""
    if len(gains) < FEWEST:
        return 0.0
    return float(np.mean(gains) - _STANDARD_ERRORS * np.std(gains, ddof=1) / len(gains) ** 0.5)
