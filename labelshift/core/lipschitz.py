"""Estimates of the theorems' constant L, the largest gradient norm."""

from collections.abc import Callable

import numpy as np

from labelshift.arrays import Floats
from labelshift.core import simplex

N_RANDOM_POINTS = 100


def largest_gradient(jacobian: Callable[[Floats], Floats], mixes: Floats, floor: Floats) -> float:
    """The largest |gradient of l(p; q)| over the rows q of `mixes`, and over p above `floor`.

    It looks at the vertices and at seeded random points, so the true supremum may be larger.
    The gradient is linear in q, so no average of the mixes has a longer one.
    """
    draws = simplex.random_points(floor, N_RANDOM_POINTS, np.random.default_rng(0))
    points = np.vstack([simplex.vertices(floor), draws])
    return max(longest_gradient(jacobian(p), mixes) for p in points)


def longest_gradient(jacobian: Floats, mixes: Floats) -> float:
    """The largest gradient norm that any of the mixes gives, from the Jacobian at one p."""
    return float(np.linalg.norm(mixes @ jacobian, axis=1).max())
