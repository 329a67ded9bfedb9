"""Gaptron (van der Hoeven, 2020): a linear classifier that guesses at random where it is unsure.

A round is `predict`, then `update` with the label or `update_bandit` with one bit. Ties go to the
lowest class.
"""

import math
from typing import NamedTuple

import numpy as np

from labelshift.arrays import Floats
from labelshift.compiled import inlined_kernel, round_kernel
from labelshift.errors import InputError
from labelshift.learners.gaptron_settings import Loss, Scale, Setting

POSITIVE_GAP = 1e-9
"""A gap above this is more than rounding."""

_LN2 = math.log(2)
_LOGISTIC, _HINGE, _SMOOTH_HINGE, _SOFT_LOGISTIC = map(int, Loss)


class State(NamedTuple):
    """What the kernels read and write. `scores` and `softmax` are of the row last predicted.

    With a finite `radius`, the weights are kept that close to `start`.
    """

    weights: Floats
    start: Floats
    scores: Floats
    softmax: Floats
    loss: int
    step_size: float
    exploration: float
    radius: float


class Play(NamedTuple):
    """One prediction: the two best classes, the gap map a, the chance of guessing, the guess."""

    top: int
    second: int
    gap_map: float
    guessing: float
    guess: int


def new_state(
    start: Floats, loss: Loss, step_size: float, exploration: float = 0.0, radius: float = math.inf
) -> State:
    """A learner at the weights `start` (n_classes, n_features)."""
    scores, softmax = np.zeros((2, len(start)))
    numbers = int(loss), float(step_size), float(exploration), float(radius)
    return State(start.astype(float), start.astype(float), scores, softmax, *numbers)


def state_for(
    setting: Setting,
    scale: Scale,
    start: Floats,
    step_scale: float = 1.0,
    printed: bool = False,
    project: bool = False,
) -> State:
    """A learner with a row's constants. Every row's bound holds with `project` or without."""
    step_size = step_scale * setting.step_size(scale, printed)
    radius = scale.radius if project or setting.projects else math.inf
    return new_state(start, setting.loss, step_size, setting.exploration(scale, printed), radius)


def check_lengths(inputs: Floats, input_bound: float) -> None:
    """Refuse inputs that every step size and bound would be wrong for."""
    longest = float(np.linalg.norm(inputs, axis=1).max())
    if not longest <= input_bound * (1 + 1e-9):
        raise InputError(
            f"An input has length {longest:.6g}, which is longer than X = {input_bound:g}. "
            f"Raise X to {longest:.6g} or more, or shorten the inputs."
        )


@inlined_kernel
def _is_hinge(loss: int) -> bool:
    return _HINGE <= loss <= _SMOOTH_HINGE


@inlined_kernel
def best_other(scores: Floats, excluded: int) -> int:
    """The class with the largest score, leaving out one (or none, for -1)."""
    best, largest = 0, -np.inf
    for k in range(len(scores)):
        if k != excluded and scores[k] > largest:
            best, largest = k, scores[k]
    return best


@inlined_kernel
def smooth_hinge(margin: float) -> tuple[float, float]:
    """The smooth hinge loss, and how fast it falls as the margin grows."""
    shortfall = min(max(1 - margin, 0.0), 1.0)
    return shortfall**2 - 2 * min(margin, 0.0), 2 * shortfall


@inlined_kernel
def fill_softmax(scores: Floats, top: int, softmax: Floats) -> None:
    """Write the softmax of scores whose largest is at `top`."""
    total = 0.0
    for k in range(len(scores)):
        softmax[k] = math.exp(scores[k] - scores[top])
        total += softmax[k]
    for k in range(len(scores)):
        softmax[k] /= total


@inlined_kernel
def logistic_loss(scores: Floats, softmax: Floats, top: int, label: int) -> float:
    """-log2 softmax[label], by way of the top class so that it is finite."""
    return (scores[top] - scores[label] - math.log(softmax[top])) / _LN2


@round_kernel
def predict(state: State, x: Floats, draw: float) -> Play:
    """Score a row, and guess by a uniform `draw` in [0, 1)."""
    weights, scores, softmax = state.weights, state.scores, state.softmax
    n_classes = len(scores)
    top, second, best, next_best = 0, 0, -np.inf, -np.inf
    for k in range(n_classes):
        score = 0.0
        for j in range(len(x)):
            score += weights[k, j] * x[j]
        scores[k] = score
        # Selections, not branches: the winner is too random for a processor to foresee.
        second = top if score > best else k if score > next_best else second
        top = k if score > best else top
        next_best, best = max(next_best, min(score, best)), max(best, score)
    if _is_hinge(state.loss):
        lead = best - next_best
        gated = 0.0 if lead > 1 / n_classes else 1 - lead
        a = gated if state.loss == _HINGE else (1 - min(1.0, lead)) ** 2
    else:
        fill_softmax(scores, top, softmax)
        doubt = 1 - softmax[top]
        a = (doubt if doubt <= 0.5 else 1.0) if state.loss == _LOGISTIC else min(1.0, 2 * doubt)
    guessing, guess = max(a, state.exploration), top
    if draw < guessing:
        left = draw / guessing
        guess = min(int(left * n_classes), n_classes - 1)
        if state.loss == _SOFT_LOGISTIC:
            guess = 0
            while guess < n_classes - 1 and left >= softmax[guess]:
                left, guess = left - softmax[guess], guess + 1
    return Play(top, second, a, guessing, guess)


@inlined_kernel
def play_probability(state: State, play: Play, label: int) -> float:
    """The chance that the prediction guessed this class."""
    at_random = state.softmax[label] if state.loss == _SOFT_LOGISTIC else 1 / len(state.scores)
    return (1 - play.guessing) * (label == play.top) + play.guessing * at_random


@inlined_kernel
def _hinge_terms(scores: Floats, loss: int, play: Play, label: int) -> tuple[float, float, int]:
    """The loss, how fast it falls as the margin grows, and the rival."""
    rival = play.second if label == play.top else play.top
    margin = scores[label] - scores[rival]
    value, slope = smooth_hinge(margin)
    if loss == _HINGE:
        value, slope = (0.0, 0.0) if margin > 1 / len(scores) else (1 - margin, 1.0)
    return value, slope, rival


@round_kernel
def update(state: State, x: Floats, play: Play, label: int, importance: float) -> None:
    """Step along the gradient at the last prediction, times `importance`."""
    weights, start, step = state.weights, state.start, state.step_size * importance
    if _is_hinge(state.loss):
        _, slope, rival = _hinge_terms(state.scores, state.loss, play, label)
        if slope:
            for j in range(len(x)):
                weights[label, j] += step * slope * x[j]
                weights[rival, j] -= step * slope * x[j]
    else:
        for k in range(len(weights)):
            change = step * ((k == label) - state.softmax[k]) / _LN2
            for j in range(len(x)):
                weights[k, j] += change * x[j]
    if state.radius < math.inf:
        squares = 0.0
        for k in range(len(weights)):
            for j in range(len(x)):
                squares += (weights[k, j] - start[k, j]) ** 2
        if squares > state.radius**2:
            shrink = state.radius / math.sqrt(squares)
            for k in range(len(weights)):
                for j in range(len(x)):
                    weights[k, j] = start[k, j] + shrink * (weights[k, j] - start[k, j])


@inlined_kernel
def update_bandit(state: State, x: Floats, play: Play, correct: bool) -> None:
    """Learn from one bit. A wrong guess changes nothing, and its label never arrives here."""
    if correct:
        update(state, x, play, play.guess, 1 / play_probability(state, play, play.guess))


@round_kernel
def loss_and_gap(
    state: State, x: Floats, play: Play, label: int, bandit: bool
) -> tuple[float, float]:
    """For the simulator: the surrogate loss, and the gap that the theory's step keeps <= 0."""
    scores, softmax = state.scores, state.softmax
    if _is_hinge(state.loss):
        loss, slope, _ = _hinge_terms(scores, state.loss, play, label)
        steepness = 2 * slope**2
    else:
        loss, steepness = logistic_loss(scores, softmax, play.top, label), 0.0
        for k in range(len(scores)):
            steepness += (((k == label) - softmax[k]) / _LN2) ** 2
    squared_length = 0.0
    for j in range(len(x)):
        squared_length += x[j] ** 2
    chance, a = play_probability(state, play, label), play.gap_map
    mistake = (1 - a) * (play.top != label) + a * (len(scores) - 1) / len(scores)
    if state.loss == _SOFT_LOGISTIC:
        mistake = 1 - chance
    stability = state.step_size / 2 * steepness * squared_length
    return loss, mistake - loss + (stability / chance if bandit and stability else stability)
