"""The multiclass Perceptron, and its bandit form, the Banditron (Kakade et al., 2008)."""

from labelshift.arrays import Floats
from labelshift.compiled import inlined_kernel, kernel


def banditron_exploration(n_classes: int, n_rounds: int) -> float:
    """gamma = (K / T)^(1/3), the rate that the T^(2/3) bound needs, capped at 1/2."""
    return min(0.5, (n_classes / n_rounds) ** (1 / 3))


@inlined_kernel
def top_class(weights: Floats, x: Floats) -> int:
    """The class with the largest score. Ties go to the lowest."""
    top, largest = 0, 0.0
    for k in range(len(weights)):
        score = 0.0
        for j in range(len(x)):
            score += weights[k, j] * x[j]
        if k == 0 or score > largest:
            top, largest = k, score
    return top


@kernel
def update_perceptron(weights: Floats, x: Floats, top: int, label: int) -> None:
    """W <- W + (onehot(label) - onehot(top)) x^T, which changes W only after a mistake."""
    if top != label:
        for j in range(len(x)):
            weights[label, j] += x[j]
            weights[top, j] -= x[j]


@kernel
def update_banditron(
    weights: Floats, x: Floats, top: int, guess: int, chance: float, correct: bool
) -> None:
    """W <- W + ([correct] onehot(guess) / chance - onehot(top)) x^T.

    `chance` is the probability of the guess, so the mean of this update is the Perceptron's.
    """
    for j in range(len(x)):
        weights[guess, j] += correct * x[j] / chance
        weights[top, j] -= x[j]
