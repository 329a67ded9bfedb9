"""AdaHedge (de Rooij et al., 2014) with van der Hoeven's abstention (Algorithm 2).

With weights w and advice f in [-1, 1], the vote is w . f. It abstains with probability
b = 1 - |vote|, and otherwise answers the vote's sign.
"""

import math
from typing import NamedTuple

import numpy as np

from labelshift.arrays import Floats
from labelshift.compiled import kernel
from labelshift.errors import InputError


class Rounds(NamedTuple):
    """One entry a round.

    Attributes
    ----------
    weights : (n_rounds, n_experts)
    abstention
        b.
    loss
        The expected loss with abstention.
    hedge_loss
        The weighted mean of the experts' losses, which is plain AdaHedge's expected loss.
    variance
        Their weighted variance.
    best_total
        The least summed loss of any expert, this round included.
    """

    weights: Floats
    abstention: Floats
    loss: Floats
    hedge_loss: Floats
    variance: Floats
    best_total: Floats


class AdaHedge:
    """`totals` are the experts' summed losses, and `mixability_gap` is Delta."""

    def __init__(self, n_experts: int) -> None:
        self.totals = np.zeros(n_experts)
        self.mixability_gap = 0.0

    def advance(self, advice: Floats, labels: Floats, costs: Floats) -> Rounds:
        """Play a block: advice (n_rounds, n_experts), labels of +1 or -1, and abstention costs."""
        check_cost(float(costs.min()))
        check_cost(float(costs.max()))
        losses = (1 - labels[:, None] * advice) / 2
        weights, best_total = np.empty_like(losses), np.empty(len(losses))
        self.mixability_gap = _hedge(self.totals, self.mixability_gap, losses, weights, best_total)
        votes, hedge_loss = np.sum(weights * advice, axis=1), np.sum(weights * losses, axis=1)
        abstention = np.maximum(1 - np.abs(votes), 0.0)
        loss = (1 - abstention) * (votes * labels < 0) + abstention * costs
        variance = np.sum(weights * (losses - hedge_loss[:, None]) ** 2, axis=1)
        return Rounds(weights, abstention, loss, hedge_loss, variance, best_total)


def check_cost(cost: float) -> None:
    """Refuse a cost for which Theorem 7 is false."""
    if not 0 <= cost <= 0.5:
        raise InputError(
            f"The cost of abstaining is {cost:g}. Give 0 to 1/2: above that, tossing a coin "
            "would be cheaper than abstaining."
        )


def bound_terms(
    n_experts: int, largest_cost: Floats, total_variance: Floats
) -> tuple[Floats, Floats]:
    """Theorem 7's two bounds on the regret: by the cost (infinite at 1/2), and by the variance."""
    log_n = math.log(n_experts)
    constant = 4 / 3 * log_n + 2
    with np.errstate(divide="ignore"):
        by_cost = log_n / (1 - 2 * largest_cost)
    return by_cost + constant, 2 * np.sqrt(total_variance * log_n) + constant


@kernel
def _mix(totals: Floats, gap: float, weights: Floats) -> float:
    """Write the weights for these totals, and return the potential Phi."""
    least, rate = totals.min(), math.log(len(totals)) / gap if gap else math.inf
    for i in range(len(totals)):
        weights[i] = 1.0 if totals[i] == least else math.exp(-rate * (totals[i] - least))
    mass = weights.sum()
    for i in range(len(totals)):
        weights[i] /= mass
    return least - math.log(mass / len(totals)) / rate


@kernel
def _hedge(totals: Floats, gap: float, losses: Floats, weights: Floats, best: Floats) -> float:
    unused = np.empty(len(totals))
    for t in range(len(losses)):
        before, hedge_loss = _mix(totals, gap, weights[t]), 0.0
        for i in range(len(totals)):
            hedge_loss += weights[t, i] * losses[t, i]
            totals[i] += losses[t, i]
        gap += max(0.0, hedge_loss - (_mix(totals, gap, unused) - before))
        best[t] = totals.min()
    return gap
