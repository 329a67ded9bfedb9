"""The seven rows of van der Hoeven's Table 2, with the constants of the proofs.

K classes, inputs no longer than X, comparators within D of the start, T rounds, and B = K X D.
"""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

_LN2 = math.log(2)
# Beyond this, exp(2 D X) leaves the floating-point range; the step is as good as zero long before.
_LARGEST_EXPONENT = 600.0


class Loss(IntEnum):
    """The surrogate losses. `SOFT_LOGISTIC` is the logistic one with Sakaue et al.'s guesses."""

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
    """One row, with its formulas in LaTeX.

    `misprint` says how the paper's table differs, and `printed_formulas` are its eta and gamma.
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
        """Only row 4 needs its weights kept in the ball."""
        return self.row == 4

    def exploration(self, scale: Scale, printed: bool = False) -> float:
        """gamma, capped at 1. With `printed`, the table's in place of the proof's."""
        k, x, d, t, _ = scale
        if self.row <= 4:
            return 0.0
        wanted = {
            5: k * x * math.sqrt(2 / t) if printed else k * x * d / math.sqrt(t * _LN2),
            6: k * k * x * d / ((k - 1) * math.sqrt(2 * t)),
            7: k * x * d * math.sqrt((4 if printed else 2) / t),
        }
        return min(1.0, wanted[self.row])

    def step_size(self, scale: Scale, printed: bool = False) -> float:
        """eta. With `printed`, the table's in place of the proof's."""
        k, gamma = scale.n_classes, self.exploration(scale, printed)
        smooth = 2 if printed else 4
        steps = {
            1: _LN2 / (2 * k),
            2: (k - 1) / k**2,
            3: 1 / (smooth * k),
            4: _LN2 / (2 * k**2 * _growth(scale)),
            5: gamma * _LN2 / (2 * k**2),
            6: gamma * (k - 1) / k**3,
            7: gamma / (smooth * k**2),
        }
        return steps[self.row] / scale.input_bound**2

    def final_bound(self, scale: Scale, distance: float) -> float:
        """The closed form at round T. Full information has the comparator's distance u in it."""
        k, x, d, t, _ = scale
        travel, b = (x * distance) ** 2, k * x * d
        if self.exploration(scale) == 1:
            return b * b * {5: 2 / _LN2, 6: k / (k - 1), 7: 4}[self.row]
        return {
            1: k * travel / _LN2,
            2: k * k * travel / (2 * (k - 1)),
            3: 2 * k * travel,
            4: _growth(scale) * b * b / _LN2,
            5: 2 * b * math.sqrt(t / _LN2),
            6: b * math.sqrt(2 * t),
            7: 2 * b * math.sqrt(2 * t),
        }[self.row]


def is_out_of_range(scale: Scale) -> bool:
    """Whether row 4's true step is smaller, and its bound larger, than the numbers given."""
    return _growth(scale) == math.exp(_LARGEST_EXPONENT)


def _growth(scale: Scale) -> float:
    exponent = 2 * (scale.radius + scale.start_norm) * scale.input_bound
    return math.exp(min(exponent, _LARGEST_EXPONENT))


def soft_logistic_step(input_bound: float) -> float:
    """The eighth learner's step, for which its regret is at most 2.35 X^2 u^2, whatever K is."""
    return (1 - _LN2) * _LN2 / input_bound**2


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
