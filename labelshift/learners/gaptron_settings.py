"""Gaptron's seven settings: the rows of van der Hoeven's Table 2.

There are K classes and T rounds, and no input is longer than X. The comparator lies at a distance u
from the starting weights, where u <= D. The formulas write B for K X D.

Where the printed table disagrees with the proofs, the proofs' constants are the default. Rows are
numbered here with full information first (1 to 3), and bandit feedback after it (4 to 7).
"""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

LN2 = math.log(2)
# A cap on 2 D X that keeps exp(2 D X) from overflowing. Row 4's step is negligible long before it.
_LARGEST_EXPONENT = 600.0


class Loss(IntEnum):
    """The surrogate losses. `SOFT_LOGISTIC` is the logistic loss with Sakaue et al.'s guesses."""

    LOGISTIC = 0
    HINGE = 1
    SMOOTH_HINGE = 2
    SOFT_LOGISTIC = 3


class Scale(NamedTuple):
    """K, X, D and T. `start_norm` is |W1|, which is zero in the paper."""

    n_classes: int
    input_bound: float
    radius: float
    n_rounds: int
    start_norm: float = 0.0


@dataclass(frozen=True)
class Setting:
    """One row of the table, with its formulas in LaTeX.

    If the printed table differs from the proof, `misprint` says how, and `printed_formulas` holds
    the printed eta and gamma.

    The bandit hinge, with K = 2, X = D = 1 and T = 128:

    >>> setting, scale = SETTINGS[6], Scale(2, 1.0, 1.0, 128)
    >>> setting.exploration(scale), setting.step_size(scale), setting.final_bound(scale, 1.0)
    (0.25, 0.03125, 32.0)
    """

    row: int
    title: str
    loss: Loss
    bandit: bool
    theorem: int
    step_formula: str
    exploration_formula: str
    bound_formula: str
    misprint: str = ""
    printed_formulas: tuple[str, str] | None = None

    @property
    def projects(self) -> bool:
        """Whether the proof needs the weights to stay in the ball, as only row 4's does."""
        return self.row == 4

    def exploration(self, scale: Scale, printed: bool = False) -> float:
        """The exploration rate gamma, capped at 1. `printed` selects the table's formula."""
        k, x, d, t, _ = scale
        if self.row <= 4:
            return 0.0
        wanted = {
            5: k * x * math.sqrt(2 / t) if printed else k * x * d / math.sqrt(t * LN2),
            6: k * k * x * d / ((k - 1) * math.sqrt(2 * t)),
            7: k * x * d * math.sqrt((4 if printed else 2) / t),
        }
        return min(1.0, wanted[self.row])

    def step_size(self, scale: Scale, printed: bool = False) -> float:
        """The learning rate eta. `printed` selects the table's formula."""
        k, gamma = scale.n_classes, self.exploration(scale, printed)
        smooth = 2 if printed else 4
        steps = {
            1: LN2 / (2 * k),
            2: (k - 1) / k**2,
            3: 1 / (smooth * k),
            4: LN2 / (2 * k**2 * _growth(scale)),
            5: gamma * LN2 / (2 * k**2),
            6: gamma * (k - 1) / k**3,
            7: gamma / (smooth * k**2),
        }
        return steps[self.row] / scale.input_bound**2

    def final_bound(self, scale: Scale, distance: float) -> float:
        """The regret bound at round T. Only rows 1 to 3 depend on the `distance` u.

        A bandit whose gamma is capped at 1 has a different bound, which does not depend on T.
        """
        k, x, d, t, _ = scale
        travel, b = (x * distance) ** 2, k * x * d
        if self.exploration(scale) == 1:
            return b * b * {5: 2 / LN2, 6: k / (k - 1), 7: 4}[self.row]
        return {
            1: k * travel / LN2,
            2: k * k * travel / (2 * (k - 1)),
            3: 2 * k * travel,
            4: _growth(scale) * b * b / LN2,
            5: 2 * b * math.sqrt(t / LN2),
            6: b * math.sqrt(2 * t),
            7: 2 * b * math.sqrt(2 * t),
        }[self.row]


def is_out_of_range(scale: Scale) -> bool:
    """Whether row 4's exponent is capped, so its true step is smaller and its bound larger."""
    return _growth(scale) == math.exp(_LARGEST_EXPONENT)


def _growth(scale: Scale) -> float:
    """Row 4's factor exp(2 D X). After a warm start, D + |W1| takes the place of D."""
    exponent = 2 * (scale.radius + scale.start_norm) * scale.input_bound
    return math.exp(min(exponent, _LARGEST_EXPONENT))


def soft_logistic_step(input_bound: float) -> float:
    """eta for `Loss.SOFT_LOGISTIC`. Its regret is then at most 2.35 X^2 u^2, for any K."""
    return (1 - LN2) * LN2 / input_bound**2


SETTINGS = {
    setting.row: setting
    for setting in (
        Setting(
            1, "Logistic", Loss.LOGISTIC, False, 1,
            r"\frac{\ln 2}{2KX^2}", "0", r"\frac{KX^2u^2}{\ln 2}",
        ),
        Setting(
            2, "Hinge", Loss.HINGE, False, 2,
            r"\frac{K-1}{K^2X^2}", "0", r"\frac{K^2X^2u^2}{2(K-1)}",
        ),
        Setting(
            3, "Smooth hinge", Loss.SMOOTH_HINGE, False, 3, r"\frac{1}{4KX^2}", "0", "2KX^2u^2",
            "The printed step is twice the proof's. At zero weights, an input of length X then has "
            "a gap of +1/K. The final bound survives all the same.",
            (r"\frac{1}{2KX^2}", "0"),
        ),
        Setting(
            4, "Bandit logistic, no exploration", Loss.LOGISTIC, True, 4,
            r"\frac{e^{-2DX} \ln 2}{2K^2X^2}", "0", r"\frac{e^{2DX}B^2}{\ln 2}",
        ),
        Setting(
            5, "Bandit logistic", Loss.LOGISTIC, True, 4,
            r"\frac{\gamma \ln 2}{2K^2X^2}", r"\frac{B}{\sqrt{T \ln 2}}", r"2B\sqrt{T / \ln 2}",
            "The printed exploration lacks the factor D. With a large D the learner then explores "
            "and steps far too little, and its regret can exceed the printed bound.",
            (r"\frac{\gamma \ln 2}{2K^2X^2}", r"KX\sqrt{2 / T}"),
        ),
        Setting(
            6, "Bandit hinge", Loss.HINGE, True, 5,
            r"\frac{\gamma (K-1)}{K^3X^2}", r"\frac{BK}{(K-1)\sqrt{2T}}", r"B\sqrt{2T}",
        ),
        Setting(
            7, "Bandit smooth hinge", Loss.SMOOTH_HINGE, True, 6,
            r"\frac{\gamma}{4K^2X^2}", r"B\sqrt{2 / T}", r"2B\sqrt{2T}",
            "The printed step and exploration are both too large. Gaps turn positive once the "
            "exploration is above 1/2, or above 0.343 with two classes.",
            (r"\frac{\gamma}{2K^2X^2}", r"2B / \sqrt{T}"),
        ),
    )
}  # fmt: skip
