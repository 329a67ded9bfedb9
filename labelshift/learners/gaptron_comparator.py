"""The fixed weights U that Gaptron's mistakes are compared with.

The bound is true for every U in the ball, so an inexact fit only makes it looser. The comparator
pays the plain hinge in every round: the gate at 1/K belongs to the learner.
"""

import math

import numpy as np

from labelshift.arrays import Floats, Ints
from labelshift.compiled import kernel, vector_kernel
from labelshift.learners.gaptron import Gaptron, best_other, smooth_hinge

_WIDTHS = (0.1, 0.01)
_ITERATIONS = 40
# A rival this many widths behind the best has a weight under 1e-7 in the soft maximum.
_NEGLIGIBLE = 16.0


def fit_comparator(learner: Gaptron, features: Floats, labels: Ints, uses: Ints) -> Floats:
    """Minimise the summed loss plus |U - W1|^2 / (2 eta), for rows that occur `uses` times.

    The maximum over rivals and the hinge's kink are softened, first widely and then narrowly.
    """
    from scipy.optimize import minimize

    used = uses > 0
    features, labels, shares = features[used], labels[used], uses[used] / uses.sum()
    start, smooth = learner.start, learner.state.smooth
    penalty = 1 / (learner.state.step_size * uses.sum())

    def objective(flat: Floats, width: float) -> tuple[float, Floats]:
        weights = start + flat.reshape(start.shape)
        loss, gradient = _softened(weights, features, labels, shares, smooth, width)
        return loss + penalty * (flat @ flat) / 2, gradient.ravel() + penalty * flat

    offset = np.zeros(start.size)
    for width in _WIDTHS:
        options = {"maxiter": _ITERATIONS, "ftol": 1e-6, "gtol": 1e-8}
        offset = minimize(objective, offset, (width,), "L-BFGS-B", True, options=options).x
    length = float(np.linalg.norm(offset))
    if length > learner.radius:
        offset *= learner.radius / length
    return start + offset.reshape(start.shape)


@kernel
def comparator_losses(weights: Floats, features: Floats, labels: Ints, smooth: bool) -> Floats:
    """The exact loss of fixed weights on each row."""
    losses, scores = np.empty(len(labels)), np.empty(len(weights))
    for row in range(len(labels)):
        _score(weights, features, row, scores)
        margin = scores[labels[row]] - scores[best_other(scores, labels[row])]
        losses[row] = smooth_hinge(margin)[0] if smooth else max(0.0, 1 - margin)
    return losses


@vector_kernel
def _score(weights: Floats, features: Floats, row: int, scores: Floats) -> None:
    for k in range(len(scores)):
        score = 0.0
        for j in range(features.shape[1]):
            score += weights[k, j] * features[row, j]
        scores[k] = score


@kernel
def _softened(
    weights: Floats, features: Floats, labels: Ints, shares: Floats, smooth: bool, width: float
) -> tuple[float, Floats]:
    n_classes = len(weights)
    total, gradient = 0.0, np.zeros(weights.shape)
    scores, pulls = np.empty(n_classes), np.empty(n_classes)
    for row in range(len(labels)):
        label = labels[row]
        _score(weights, features, row, scores)
        best = scores[best_other(scores, label)]
        if scores[label] - best > 1 + width * math.log(n_classes):
            continue
        mass = 0.0
        for k in range(n_classes):
            behind = (best - scores[k]) / width
            pulls[k] = math.exp(-behind) if k != label and behind < _NEGLIGIBLE else 0.0
            mass += pulls[k]
        margin = scores[label] - best - width * math.log(mass)
        if smooth:
            loss, slope = smooth_hinge(margin)
        else:
            slope = min(max((1 - margin) / width, 0.0), 1.0)
            loss = slope * (1 - margin - slope * width / 2)
        total += shares[row] * loss
        pulls[label] = -mass
        for k in range(n_classes):
            if pulls[k]:
                pull = shares[row] * slope * pulls[k] / mass
                for j in range(features.shape[1]):
                    gradient[k, j] += pull * features[row, j]
    return total, gradient
