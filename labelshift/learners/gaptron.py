"""Gaptron (van der Hoeven, 2020): a linear classifier that guesses at random where it is unsure.

Its inputs have unit length, so X = 1 throughout. Ties go to the lowest class. It does not project
its weights, which the hinge losses do not need.
"""

import math
from typing import NamedTuple

import numpy as np

from labelshift.arrays import Floats
from labelshift.compiled import inlined_kernel, kernel
from labelshift.learners.bounds import GaptronBound
from labelshift.learners.protocol import Comparison

_LEAST_POSTERIOR = 0.001
_BIAS_FEATURE = 3.0
_START_SCALE = 8.0
_BANDIT_RADIUS = 1.0


class State(NamedTuple):
    """What the kernels read and write. `scores` are those of the row last predicted."""

    weights: Floats
    scores: Floats
    smooth: bool
    step_size: float
    exploration: float


class Gaptron:
    """Smooth hinge with labels, or hinge with bandit feedback, from the classifier's own answer.

    The constants are those of the proofs. With labels eta = 1 / (4K), half of what the paper's
    table prints. With bandit feedback gamma = min(1, K^2 D / ((K - 1) sqrt(2 n))) and
    eta = gamma (K - 1) / K^3, for n rows and comparators within D = 1 of the start.
    """

    def __init__(
        self,
        n_classes: int,
        n_rounds: int,
        batch_size: int,
        step_scale: float,
        rng: np.random.Generator,
        *,
        bandit: bool,
    ) -> None:
        k = n_classes
        if bandit:
            self.comparison, self.radius = Comparison.HINGE, _BANDIT_RADIUS
            n_rows = n_rounds * batch_size
            exploration = min(1.0, k * k * self.radius / ((k - 1) * math.sqrt(2 * n_rows)))
            step_size = exploration * (k - 1) / k**3
        else:
            self.comparison, self.radius = Comparison.SMOOTH_HINGE, math.inf
            exploration, step_size = 0.0, 1 / (4 * k)
        self.bandit = bandit
        self.rng = rng
        self.needs_measured_gaps = step_scale > 1
        self.start = _START_SCALE * np.eye(k, k + 1)
        self.state = State(
            self.start.copy(), np.zeros(k), not bandit, step_scale * step_size, exploration
        )
        self._batch_size = batch_size

    def bound(self, comparator: Floats, gap_total: float) -> GaptronBound:
        """The bound on the regret against these fixed weights."""
        return GaptronBound(
            step_size=self.state.step_size,
            exploration=self.state.exploration,
            squared_distance=float(np.sum((comparator - self.start) ** 2)),
            n_classes=len(self.start),
            batch_size=self._batch_size,
            gap_total=max(gap_total, 0.0) if self.needs_measured_gaps else None,
        )


def features(posteriors: Floats) -> Floats:
    """Centred log-posteriors and a constant, at unit length: (n_rows, n_classes + 1).

    The constant lets the weights imitate a reweighting, and the scaling does not move the argmax.
    """
    logs = np.log(np.maximum(posteriors, _LEAST_POSTERIOR))
    rows = np.column_stack(
        [logs - logs.mean(axis=1, keepdims=True), np.full(len(logs), _BIAS_FEATURE)]
    )
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@kernel
def predict(state: State, x: Floats, draw: float) -> tuple[int, int]:
    """Score a row. Returns the top class, and the guess that a uniform `draw` in [0, 1) picks."""
    weights, scores = state.weights, state.scores
    for k in range(len(scores)):
        score = 0.0
        for j in range(len(x)):
            score += weights[k, j] * x[j]
        scores[k] = score
    top = best_other(scores, -1)
    guessing = max(_gap_map(state), state.exploration)
    if draw < guessing:
        return top, min(int(draw / guessing * len(scores)), len(scores) - 1)
    return top, top


@kernel
def play_probability(state: State, label: int) -> float:
    """The chance that the last prediction guessed this class."""
    guessing = max(_gap_map(state), state.exploration)
    return (1 - guessing) * (label == best_other(state.scores, -1)) + guessing / len(state.scores)


@kernel
def update(state: State, x: Floats, label: int, importance: float) -> None:
    """Step along the gradient at the last prediction, times `importance`."""
    rival = best_other(state.scores, label)
    _, slope = _loss_and_slope(state, label)
    if slope:
        for j in range(len(x)):
            change = state.step_size * importance * slope * x[j]
            state.weights[label, j] += change
            state.weights[rival, j] -= change


@kernel
def update_bandit(state: State, x: Floats, guess: int, correct: bool) -> None:
    """Learn from one bit. A wrong guess changes nothing, and its label never arrives here."""
    if correct:
        update(state, x, guess, 1 / play_probability(state, guess))


@kernel
def surrogate_gap(state: State, x: Floats, label: int, bandit: bool) -> float:
    """The last prediction's gap, which the theory's step keeps at or below zero."""
    n_classes, a = len(state.scores), _gap_map(state)
    loss, slope = _loss_and_slope(state, label)
    squared_gradient = 0.0
    for value in x:
        squared_gradient += 2 * (slope * value) ** 2
    if bandit:
        squared_gradient /= play_probability(state, label)
    mistake = (1 - a) * (best_other(state.scores, -1) != label) + a * (n_classes - 1) / n_classes
    return mistake - loss + state.step_size / 2 * squared_gradient


@inlined_kernel
def best_other(scores: Floats, excluded: int) -> int:
    """The class with the largest score, leaving out one."""
    best = 1 if excluded == 0 else 0
    for k in range(best + 1, len(scores)):
        if k != excluded and scores[k] > scores[best]:
            best = k
    return best


@inlined_kernel
def smooth_hinge(margin: float) -> tuple[float, float]:
    """The smooth hinge loss, and how fast it falls as the margin grows."""
    shortfall = min(max(1 - margin, 0.0), 1.0)
    return shortfall**2 - 2 * min(margin, 0.0), 2 * shortfall


@kernel
def _gap_map(state: State) -> float:
    scores = state.scores
    top = best_other(scores, -1)
    lead = scores[top] - scores[best_other(scores, top)]
    if state.smooth:
        return (1 - min(1.0, lead)) ** 2
    return 0.0 if lead > 1 / len(scores) else 1 - lead


@kernel
def _loss_and_slope(state: State, label: int) -> tuple[float, float]:
    scores = state.scores
    margin = scores[label] - scores[best_other(scores, label)]
    if state.smooth:
        return smooth_hinge(margin)
    return (0.0, 0.0) if margin > 1 / len(scores) else (1 - margin, 1.0)
