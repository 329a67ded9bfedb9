"""The fixed weights U that Gaptron's mistakes are compared with.

The bound holds for every U in the ball, so an inexact fit only makes it looser. U's hinge loss is
the plain max(0, 1 - m). Only the learner's hinge is gated at a margin of 1/K: if U's were gated by
its own margin, the bound would be false. The symbols are those of `gaptron`.
"""

import math

import numpy as np

from labelshift.arrays import Floats, Ints
from labelshift.compiled import kernel, vector_kernel
from labelshift.learners.gaptron import State, best_other, fill_softmax, logistic_loss, smooth_hinge
from labelshift.learners.gaptron_settings import LN2, Loss

# The fit runs once per width of softening, for at most this many iterations each.
_WIDTHS = (0.1, 0.01)
_ITERATIONS = 40
# A rival this many widths behind the best has a weight under 1e-7 in the soft maximum.
_NEGLIGIBLE = 16.0


def fit_comparator(
    state: State, inputs: Floats, labels: Ints, uses: Ints, radius: float, least_loss: bool = False
) -> Floats:
    """Fit U, within `radius` of the start, to rows that occur `uses` times.

        U = argmin  sum of uses * l(U)  +  |U - W1|^2 / (2 eta)

    This U gives the lowest bound. `least_loss` drops the second term. L-BFGS needs a smooth loss,
    so the hinge losses are softened (see `_soft_hinge`), first widely and then narrowly.
    """
    from scipy.optimize import minimize

    # Scale the longest input to length 1, so that the tolerances mean the same for any X.
    unit, used = float(np.linalg.norm(inputs, axis=1).max()), uses > 0
    inputs, labels, shares = inputs[used] / unit, labels[used], uses[used] / uses.sum()
    start, radius = state.start * unit, radius * unit
    penalty = 0.0 if least_loss else 1 / (state.step_size * unit**2 * uses.sum())
    if penalty > 1e12:
        return state.start

    def objective(flat: Floats, width: float) -> tuple[float, Floats]:
        weights = start + flat.reshape(start.shape)
        loss, gradient = _softened(weights, inputs, labels, shares, state.loss, width)
        # A steep quadratic penalty outside the ball stands in for the constraint.
        length = float(np.linalg.norm(flat))
        outside, stiffness = max(length - radius, 0.0), 20 / radius
        pull = penalty + (stiffness * outside / length if outside else 0.0)
        cost = (penalty * length**2 + stiffness * outside**2) / 2
        return loss + cost, gradient.ravel() + pull * flat

    offset = np.zeros(start.size)
    for width in _WIDTHS:
        options = {"maxiter": _ITERATIONS, "ftol": 1e-9, "gtol": 1e-9}
        offset = minimize(objective, offset, (width,), "L-BFGS-B", True, options=options).x
    length = float(np.linalg.norm(offset))
    if length > radius:
        offset *= radius / length
    return state.start + offset.reshape(start.shape) / unit


@kernel
def comparator_losses(weights: Floats, inputs: Floats, labels: Ints, loss: int) -> Floats:
    """The exact loss of fixed weights on each row."""
    losses, scores, softmax = np.empty(len(labels)), np.empty(len(weights)), np.empty(len(weights))
    for row in range(len(labels)):
        label = labels[row]
        _score(weights, inputs, row, scores)
        margin = scores[label] - scores[best_other(scores, label)]
        if loss == Loss.HINGE:
            losses[row] = max(0.0, 1 - margin)
        elif loss == Loss.SMOOTH_HINGE:
            losses[row] = smooth_hinge(margin)[0]
        else:
            top = best_other(scores, -1)
            fill_softmax(scores, top, softmax)
            losses[row] = logistic_loss(scores, softmax, top, label)
    return losses


@vector_kernel
def _score(weights: Floats, inputs: Floats, row: int, scores: Floats) -> None:
    for k in range(len(scores)):
        score = 0.0
        for j in range(inputs.shape[1]):
            score += weights[k, j] * inputs[row, j]
        scores[k] = score


@kernel
def _soft_hinge(scores: Floats, label: int, loss: int, width: float, pulls: Floats) -> float:
    """Return the softened loss, and write its gradient in the scores s into `pulls`.

    A log-sum-exp replaces the maximum over the rivals:

        m = s[y] - width ln(sum over k != y of exp(s[k] / width))

    The plain hinge's kink is also rounded, by a parabola for 0 < 1 - m < width (a Huber loss).
    """
    best, mass = scores[best_other(scores, label)], 0.0
    for k in range(len(scores)):
        behind = (best - scores[k]) / width
        pulls[k] = math.exp(-behind) if k != label and behind < _NEGLIGIBLE else 0.0
        mass += pulls[k]
    margin = scores[label] - best - width * math.log(mass)
    value, slope = smooth_hinge(margin)
    if loss == Loss.HINGE:
        slope = min(max((1 - margin) / width, 0.0), 1.0)
        value = slope * (1 - margin - slope * width / 2)
    pulls[label] = -mass
    for k in range(len(scores)):
        pulls[k] *= slope / mass
    return value


@kernel
def _softened(
    weights: Floats, inputs: Floats, labels: Ints, shares: Floats, loss: int, width: float
) -> tuple[float, Floats]:
    """The softened loss, with each row weighted by its share, and its gradient in the weights."""
    n_classes = len(weights)
    total, gradient = 0.0, np.zeros(weights.shape)
    scores, pulls = np.empty(n_classes), np.empty(n_classes)
    # Softening lowers a margin by less than width ln K, so beyond this one the loss is zero.
    costless_margin = 1 + width * math.log(n_classes)
    for row in range(len(labels)):
        label = labels[row]
        _score(weights, inputs, row, scores)
        if loss == Loss.LOGISTIC or loss == Loss.SOFT_LOGISTIC:
            top = best_other(scores, -1)
            fill_softmax(scores, top, pulls)
            total += shares[row] * logistic_loss(scores, pulls, top, label)
            for k in range(n_classes):
                pulls[k] = (pulls[k] - (k == label)) / LN2
        elif scores[label] - scores[best_other(scores, label)] > costless_margin:
            continue
        else:
            total += shares[row] * _soft_hinge(scores, label, loss, width, pulls)
        for k in range(n_classes):
            if pulls[k]:
                for j in range(inputs.shape[1]):
                    gradient[k, j] += shares[row] * pulls[k] * inputs[row, j]
    return total, gradient
