"""What the checks share: how they draw, what they conclude, and how they report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Protocol

from labelshift.arrays import Floats
from labelshift.errors import number_within, whole_number
from labelshift.experiment.races.config import MAX_SEED
from labelshift.experiment.streams.seeding import generator

LOSSES = ("zero-one", "surrogate")

_MAX_VALUES = 50_000_000
_Z_95 = 1.959964


class Verdict(Enum):
    """What a check concludes."""

    HOLDS = "holds"
    NEARLY = "nearly holds"
    ABOVE_FLOOR = "holds above the floor"
    FAILS = "fails"


class Result(Protocol):
    """A check so far. Each check is a generator of these, and the last one is final."""

    @property
    def progress(self) -> float:
        """The share of the work done."""

    def report(self) -> dict[str, Any]:
        """Its figures, fit for JSON."""

    def columns(self, class_names: Sequence[str]) -> dict[str, Any]:
        """Its data, as the columns of a table."""


@dataclass(frozen=True)
class Sampling:
    """Random points of the simplex. A concentration of 1 is uniform, as in the paper."""

    n_samples: int
    seed: int = 0
    concentration: float = 1.0

    def __post_init__(self) -> None:
        whole_number("The number of samples", self.n_samples, 1, 1_000_000)
        whole_number("The seed", self.seed, 0, MAX_SEED)
        number_within("The concentration", self.concentration, 0.01, 1_000)

    def draw(self, n_classes: int, points_each: int) -> Floats:
        """(n_samples, points_each, n_classes). Fewer samples are the start of more."""
        most = _MAX_VALUES // (points_each * n_classes)
        whole_number(f"With {n_classes} classes, the number of samples", self.n_samples, 1, most)
        rng = generator(self.seed, "check")
        return rng.dirichlet([self.concentration] * n_classes, (self.n_samples, points_each))


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share. Unlike `scipy.stats`, it costs no second to import.

    >>> [round(end, 4) for end in wilson_interval(9_950, 10_000)]
    [0.9934, 0.9962]
    """
    centre = (successes + _Z_95**2 / 2) / (trials + _Z_95**2)
    spread = math.sqrt(successes * (trials - successes) / trials + _Z_95**2 / 4)
    half = _Z_95 * spread / (trials + _Z_95**2)
    return max(centre - half, 0.0), min(centre + half, 1.0)


def class_columns(prefix: str, priors: Floats, class_names: Sequence[str]) -> dict[str, Floats]:
    """One column a class. The prefix keeps a spreadsheet from reading a name as a formula."""
    return {f"{prefix}_{name}": priors[:, k] for k, name in enumerate(class_names)}
