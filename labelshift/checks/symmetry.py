"""Assumption 4, symmetric optimality: are the best weights for a class mix q that mix itself?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from labelshift.arrays import Floats
from labelshift.checks.common import Sampling, Verdict, class_columns
from labelshift.core import search
from labelshift.core.pool import Pool
from labelshift.core.zero_one import class_losses
from labelshift.experiment.streams.sampling import spans
from labelshift.progress import Progress, Work

SEARCHES = ("descent", "thorough")
NEAR = 0.005
"""Wu et al. report over half of the distances below this, for a calibrated model."""
NEGLIGIBLE_GAIN = 0.001

_VALUES_PER_BLOCK = 100


@dataclass(frozen=True)
class Symmetry:
    """What the search found for the draws done so far.

    Attributes
    ----------
    mixes, found : (n_done, n_classes)
        q, and the p* that the search found on the validation rows.
    fitted_gains, held_out_gains : (n_done,)
        l(q; q) - l(p*; q), on the validation rows and on the test rows.
    """

    search: str
    mixes: Floats
    found: Floats
    fitted_gains: Floats
    held_out_gains: Floats

    @property
    def distances(self) -> Floats:
        """|p*(q) - q| for each draw."""
        return np.linalg.norm(self.found - self.mixes, axis=1)

    @property
    def verdict(self) -> Verdict | None:
        """It nearly holds if p* gains at most 0.1 points on held-out rows in the median draw.

        The short descent gives no verdict, since it hardly moves whether or not a better p exists.
        """
        if self.search == "descent":
            return None
        if np.median(self.held_out_gains) > NEGLIGIBLE_GAIN:
            return Verdict.FAILS
        return Verdict.HOLDS if np.median(self.distances) < NEAR else Verdict.NEARLY

    def report(self) -> dict[str, Any]:
        """Its figures, ready for JSON."""
        return {
            "samples": len(self.mixes),
            "median_distance": float(np.median(self.distances)),
            "share_near": float(np.mean(self.distances < NEAR)),
            "median_fitted_gain": float(np.median(self.fitted_gains)),
            "median_held_out_gain": float(np.median(self.held_out_gains)),
            "verdict": self.verdict and self.verdict.value,
        }

    def columns(self, class_names: Sequence[str]) -> dict[str, Any]:
        """Each draw with what the search found."""
        return {
            "draw": np.arange(len(self.mixes)) + 1,
            "distance": self.distances,
            "fitted_gain": self.fitted_gains,
            "held_out_gain": self.held_out_gains,
            **class_columns(class_names, q=self.mixes, best=self.found),
        }


def find_best(pool: Pool, method: str, mix: Floats) -> Floats:
    """p*(q) by one of the two searches, starting from q."""
    if method == "descent":
        return search.short_descent(pool, mix)
    return search.minimise_zero_one(pool, mix, mix, np.zeros_like(mix))


def check_symmetry(validation: Pool, test: Pool, method: str, sampling: Sampling) -> Work[Symmetry]:
    """Search for p*(q) on the validation rows, and score it on both pools."""
    mixes = sampling.draw(validation.n_classes, 1)[:, 0]
    found, gains = np.empty_like(mixes), np.empty((2, len(mixes)))
    for start, stop in spans(len(mixes), _VALUES_PER_BLOCK // validation.n_classes):
        block = mixes[start:stop]
        best = found[start:stop] = np.array([find_best(validation, method, mix) for mix in block])
        for index, pool in enumerate((validation, test)):
            saved = class_losses(pool, block) - class_losses(pool, best)
            gains[index, start:stop] = np.sum(saved * block, axis=1)
        so_far = partial(Symmetry, method, mixes[:stop], found[:stop], *gains[:, :stop])
        yield Progress(stop / len(mixes), so_far)


@dataclass(frozen=True)
class Landscape:
    """The 0-1 loss over the triangle of three classes' weights, for a mix of those three alone.

    The triangle has its corners at (1/2, sqrt(3)/2), (0, 0) and (1, 0), in the classes' order.

    Attributes
    ----------
    losses : (len(y), len(x))
        NaN outside the triangle.
    mix, best : (3,)
        q and p*.
    """

    x: Floats
    y: Floats
    losses: Floats
    mix: Floats
    best: Floats
    mix_loss: float
    best_loss: float


CORNERS = np.array([[0.5, np.sqrt(3) / 2], [0.0, 0.0], [1.0, 0.0]])


def landscape(pool: Pool, classes: Sequence[int], shares: Floats, method: str) -> Landscape:
    """Evaluate the loss on a grid. `shares` are the three classes' parts of q, in any scale."""
    x, y = np.linspace(0, 1, 161), np.linspace(0, CORNERS[0, 1], 140)
    points = np.stack([*np.meshgrid(x, y), np.ones((len(y), len(x)))], axis=2)
    weights = points @ np.linalg.inv(np.column_stack([CORNERS, np.ones(3)]))
    inside = (weights >= 0).all(axis=2)
    embed = np.eye(pool.n_classes)[list(classes)]
    three = shares / shares.sum() if shares.sum() else np.full(3, 1 / 3)
    mix = three @ embed
    # The other classes never occur, so any weight that the descent leaves on them is dropped.
    best = find_best(pool, method, mix)[list(classes)]
    best /= best.sum()
    losses = np.full(inside.shape, np.nan)
    losses[inside] = class_losses(pool, weights[inside] @ embed) @ mix
    mix_loss, best_loss = class_losses(pool, np.array([three, best]) @ embed) @ mix
    return Landscape(x, y, losses, three, best, mix_loss, best_loss)
