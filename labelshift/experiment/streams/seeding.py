"""One seed, and independent draws for each of its purposes.

A shared link must give the same numbers every time, so the purposes' names must never change.
"""

import zlib

import numpy as np


def generator(seed: int, purpose: str) -> np.random.Generator:
    """The draws for one purpose. No learner's results depend on who else is racing."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])
