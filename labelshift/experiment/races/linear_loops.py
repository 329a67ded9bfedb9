"""The compiled loops of the linear learners.

They hold the labels, and pass a bandit learner only whether its guess was right. Each round's row
is `inputs[rows[t]]`.
"""

import numpy as np

from labelshift.arrays import Floats, Ints
from labelshift.compiled import kernel, round_kernel
from labelshift.learners import gaptron, linear_baselines

RECORDS = ("error", "top_class_error", "expected_error", "gap", "loss")


def play_gaptron(
    state: gaptron.State, inputs: Floats, labels: Ints, rows: Ints, draws: Floats, bandit: bool
) -> Floats:
    """Returns one row for each of `RECORDS`, and one column a round."""
    records = np.empty((len(RECORDS), len(rows)))
    _play_gaptron(state, inputs, labels, rows, draws, bandit, records)
    return records


@round_kernel
def _play_gaptron(
    state: gaptron.State,
    inputs: Floats,
    labels: Ints,
    rows: Ints,
    draws: Floats,
    bandit: bool,
    records: Floats,
) -> None:
    for t in range(len(rows)):
        x, label = inputs[rows[t]], labels[rows[t]]
        play = gaptron.predict(state, x, draws[t])
        records[0, t] = play.guess != label
        records[1, t] = play.top != label
        records[2, t] = 1 - gaptron.play_probability(state, play, label)
        records[4, t], records[3, t] = gaptron.loss_and_gap(state, x, play, label, bandit)
        if bandit:
            gaptron.update_bandit(state, x, play, play.guess == label)
        else:
            gaptron.update(state, x, play, label, 1.0)


@kernel
def play_perceptron(weights: Floats, inputs: Floats, labels: Ints, rows: Ints) -> float:
    """Returns the number of mistakes."""
    mistakes = 0.0
    for row in rows:
        top = linear_baselines.top_class(weights, inputs[row])
        mistakes += top != labels[row]
        linear_baselines.update_perceptron(weights, inputs[row], top, labels[row])
    return mistakes


@kernel
def play_banditron(
    weights: Floats, inputs: Floats, labels: Ints, rows: Ints, draws: Floats, exploration: float
) -> float:
    """Returns the expected number of mistakes."""
    mistakes, n_classes = 0.0, len(weights)
    for t in range(len(rows)):
        x, label = inputs[rows[t]], labels[rows[t]]
        guess = top = linear_baselines.top_class(weights, x)
        if draws[t] < exploration:
            guess = min(int(draws[t] / exploration * n_classes), n_classes - 1)
        chance = (1 - exploration) * (guess == top) + exploration / n_classes
        mistakes += 1 - (1 - exploration) * (label == top) - exploration / n_classes
        linear_baselines.update_banditron(weights, x, top, guess, chance, guess == label)
    return mistakes
