"""Online gradient descent on the weights, with either gradient."""

import math
from functools import partial

import numpy as np

from labelshift.arrays import Floats, Ints
from labelshift.compiled import inlined_kernel, kernel
from labelshift.core import finite_difference, surrogate
from labelshift.core.estimator import add_estimate, top_classes
from labelshift.core.pool import Ranking
from labelshift.core.simplex import project
from labelshift.learners.bounds import GradientBound
from labelshift.learners.protocol import Comparison
from labelshift.learners.spec import Context

# A model whose posteriors are all 0 or 1 has no gradient, and the step must still be finite.
_LEAST_LIPSCHITZ = 1e-9


class GradientDescent:
    """OGD of Wu et al. (2021). It starts at the source prior q0, and after round t it plays

        p_{t+1} = Proj(p_t - eta * grad l(p_t; q^_t)),    eta = step_scale * sqrt(2 / T) / L.

    q^_t is the round's unbiased estimate of the class mix, l the loss on all validation rows, L the
    longest gradient and T the number of rounds. The gradient is the surrogate's exact one
    (Theorem 5) or the finite differences of the 0-1 loss (Theorem 2). Proj is the Euclidean
    projection onto the distributions above a floor of q0 / 10. The paper has no floor, but without
    one the surrogate has no finite L.
    """

    def __init__(self, context: Context, *, finite_differences: bool) -> None:
        classifier, pool = context.classifier, context.classifier.validation
        if finite_differences:
            self.comparison, self._theorem = Comparison.FLOORED_ZERO_ONE, 2
            lipschitz = classifier.finite_difference_lipschitz
            stencil = finite_difference.new_stencil(pool)
            self._descend = partial(_descend_zero_one, pool.ranking, stencil)
        else:
            self.comparison, self._theorem = Comparison.FLOORED_SURROGATE, 5
            lipschitz = classifier.surrogate_lipschitz
            self._descend = partial(_descend_surrogate, pool.compact_ratios, pool.starts)
        self._lipschitz = max(lipschitz, _LEAST_LIPSCHITZ)
        self._step_size = context.step_scale * math.sqrt(2 / context.n_rounds) / self._lipschitz
        self._classifier = classifier
        self._prior = classifier.source_prior
        self._largest_gradient = 0.0

    def advance(self, posteriors: Floats) -> Floats:
        """Play a block of rounds."""
        path = np.empty((len(posteriors) + 1, len(self._prior)))
        path[0] = self._prior
        estimates, floor = self._classifier.estimates, self._classifier.floor
        longest = self._descend(path, estimates, top_classes(posteriors), self._step_size, floor)
        self._largest_gradient = max(self._largest_gradient, longest)
        self._prior = path[-1].copy()
        return path[:-1]

    def bound(self) -> GradientBound:
        """The bound for this step size, whether or not it is the theory's."""
        return GradientBound(
            self._theorem, self._step_size, self._lipschitz, self._largest_gradient
        )


@kernel
def _descend_surrogate(
    ratios: Floats,
    starts: Ints,
    path: Floats,
    estimates: Floats,
    predictions: Ints,
    step_size: float,
    floor: Floats,
) -> float:
    longest = 0.0
    for t in range(len(predictions)):
        gradient = surrogate.gradient(ratios, starts, path[t], _estimate(estimates, predictions[t]))
        longest = max(longest, _step(path, t, gradient, step_size, floor))
    return longest


@kernel
def _descend_zero_one(
    ranking: Ranking,
    stencil: finite_difference.Stencil,
    path: Floats,
    estimates: Floats,
    predictions: Ints,
    step_size: float,
    floor: Floats,
) -> float:
    longest = 0.0
    for t in range(len(predictions)):
        mix = _estimate(estimates, predictions[t])
        gradient = finite_difference.gradient(ranking, stencil, path[t], mix)
        longest = max(longest, _step(path, t, gradient, step_size, floor))
    return longest


@inlined_kernel
def _estimate(estimates: Floats, predictions: Ints) -> Floats:
    mix = np.zeros(len(estimates))
    add_estimate(mix, estimates, predictions, 1.0)
    return mix


@kernel
def _step(path: Floats, t: int, gradient: Floats, step_size: float, floor: Floats) -> float:
    """Write round t + 1 of the path, and return the gradient's length."""
    following = project(path[t] - step_size * gradient, floor)
    squares = 0.0
    for k in range(len(floor)):
        path[t + 1, k] = following[k]
        squares += gradient[k] ** 2
    return math.sqrt(squares)
