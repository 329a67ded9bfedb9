"""One seed, and independent draws for each of its purposes.

Shared links promise the same numbers again, so the purposes' names must never change.
"""

import zlib

import numpy as np


def generator(seed: int, purpose: str) -> np.random.Generator:
    """The draws for one purpose. No learner's results depend on who else is racing."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])
