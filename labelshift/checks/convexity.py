"""Assumptions 2 and 6: is l(p; q) convex in p?

For a draw of q, p1 and p2, let h(s) = l((1 - s) p1 + s p2; q). Convexity needs the midpoint gap
h(1/2) - (h(0) + h(1)) / 2 to be at most zero.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from labelshift.arrays import Bools, Floats
from labelshift.checks.common import Sampling, Verdict, class_columns, wilson_interval
from labelshift.core import surrogate, zero_one
from labelshift.core.pool import Pool
from labelshift.experiment.streams.sampling import spans
from labelshift.experiment.streams.seeding import generator
from labelshift.progress import Progress, Work

PAPER_SHARE = 0.995
"""The share of draws that Wu et al. report as convex, for the 0-1 loss on CIFAR-10."""
NEARLY_CONVEX = 0.99
CURVE_POSITIONS = np.linspace(0, 1, 101)

_VALUES_PER_BLOCK = 5_000
_ROW_SHARES = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2)


class Loss(NamedTuple):
    """A loss to check.

    `by_class` maps priors (n, n_classes) to each class's loss. `tolerance` is the largest gap that
    rounding could cause.
    """

    by_class: Callable[[Floats], Floats]
    tolerance: float = 1e-12


def pool_loss(pool: Pool, name: str) -> Loss:
    """The `zero-one` or the `surrogate` loss on these rows."""
    if name == "surrogate":
        return Loss(partial(surrogate.class_losses, pool), 1e-6)
    return Loss(partial(zero_one.class_losses, pool))


@dataclass(frozen=True)
class Convexity:
    """`draws` (n_samples, 3, n_classes) holds q, p1 and p2; `gaps` covers those done so far."""

    loss: Loss
    draws: Floats
    gaps: Floats

    @property
    def violated(self) -> Bools:
        """Which draws have their midpoint above the chord."""
        return self.gaps > 0

    @property
    def share_holding(self) -> float:
        """The share of the draws that are convex."""
        return 1 - float(self.violated.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """That share's 95% interval, which covers only the randomness of the draws."""
        return wilson_interval(int((~self.violated).sum()), len(self.gaps))

    @property
    def verdict(self) -> Verdict:
        """It nearly holds if at least 99% of the draws are convex."""
        if self.share_holding == 1:
            return Verdict.HOLDS
        return Verdict.NEARLY if self.share_holding >= NEARLY_CONVEX else Verdict.FAILS

    def curve(self, index: int, loss: Loss | None = None) -> Floats:
        """One draw's h at `CURVE_POSITIONS`, in this check's loss or in another."""
        mix, first, second = self.draws[index]
        along = CURVE_POSITIONS[:, None]
        return (loss or self.loss).by_class((1 - along) * first + along * second) @ mix

    def report(self) -> dict[str, Any]:
        """Its figures, ready for JSON."""
        return {
            "samples": len(self.gaps),
            "share_holding": self.share_holding,
            "interval": list(self.interval),
            "max_gap": float(self.gaps.max()),
            "verdict": self.verdict.value,
        }

    def columns(self, class_names: Sequence[str]) -> dict[str, Any]:
        """Each draw with its gap."""
        q, p1, p2 = self.draws[: len(self.gaps)].transpose(1, 0, 2)
        columns = {"draw": np.arange(len(self.gaps)) + 1, "gap": self.gaps}
        return columns | class_columns(class_names, q=q, p1=p1, p2=p2)


def check_convexity(loss: Loss, n_classes: int, sampling: Sampling) -> Work[Convexity]:
    """Measure the midpoint gaps. One within the loss's tolerance of zero counts as zero."""
    draws, gaps = sampling.draw(n_classes, 3), np.empty(sampling.n_samples)
    for start, stop in spans(len(draws), _VALUES_PER_BLOCK // n_classes):
        mixes, first, second = draws[start:stop].transpose(1, 0, 2)
        path = np.stack([first, (first + second) / 2, second], axis=1)
        by_class = loss.by_class(path.reshape(-1, n_classes)).reshape(path.shape)
        found = np.einsum("nsk,nk,s->n", by_class, mixes, [-0.5, 1, -0.5])
        gaps[start:stop] = np.where(np.abs(found) > loss.tolerance, found, 0.0)
        yield Progress(stop / len(draws), partial(Convexity, loss, draws, gaps[:stop]))


@dataclass(frozen=True)
class NoiseStudy:
    """Tests whether violations are estimation error, by checking the draws on other rows.

    If the true loss were convex, a draw's gap on the independent test rows would be positive at
    most about half the time, however it came out on the validation rows.

    Attributes
    ----------
    by_rows
        The check for each number of validation rows, rising to all of them.
    """

    on_test: Convexity
    by_rows: dict[int, Convexity]

    @property
    def on_validation(self) -> Convexity:
        """The check on all the validation rows."""
        return self.by_rows[max(self.by_rows)]

    @property
    def n_violations(self) -> int:
        """How many draws violate convexity on the validation rows."""
        return int(self.on_validation.violated.sum())

    @property
    def n_recurring(self) -> int:
        """How many violations on the validation rows are violations on the test rows too."""
        return int((self.on_validation.violated & self.on_test.violated).sum())

    @property
    def is_noise(self) -> bool | None:
        """Whether clearly under half recur (True), clearly over half (False), or neither."""
        return _under_half(self.n_recurring, self.n_violations)

    @property
    def largest(self) -> tuple[int, int]:
        """How many of the largest violations recur on the test rows, and how many were taken.

        The largest tenth is taken, but at least ten where there are that many.
        """
        n_largest = min(max(self.n_violations // 10, 10), self.n_violations)
        chosen = np.argsort(-self.on_validation.gaps)[:n_largest]
        return int(self.on_test.violated[chosen].sum()), n_largest

    @property
    def largest_are_real(self) -> bool:
        """Whether clearly over half of the largest violations recur."""
        return _under_half(*self.largest) is False

    def report(self) -> dict[str, Any]:
        """Its figures, ready for JSON."""
        return {
            "violations": self.n_violations,
            "recurring_on_test": self.n_recurring,
            "mostly_noise": self.is_noise,
            "largest_are_real": self.largest_are_real,
            "share_holding_on_test": self.on_test.share_holding,
            "by_rows": [
                {"rows": n_rows, "share_holding": check.share_holding}
                for n_rows, check in self.by_rows.items()
            ],
        }

    def columns(self, class_names: Sequence[str]) -> dict[str, Any]:
        """Each draw's gap on every set of rows."""
        gaps = {f"gap_on_{n_rows}_rows": check.gaps for n_rows, check in self.by_rows.items()}
        draws = np.arange(len(self.on_test.gaps)) + 1
        return {"draw": draws, "gap_on_test_rows": self.on_test.gaps} | gaps


def _under_half(n_recurring: int, n_violations: int) -> bool | None:
    low, high = wilson_interval(n_recurring, n_violations) if n_violations else (0, 1)
    return None if low <= 0.5 <= high else high < 0.5


def study_noise(validation: Pool, test: Pool, loss: str, sampling: Sampling) -> Work[NoiseStudy]:
    """Check the same draws on the test rows, and on more and more validation rows."""
    order = generator(sampling.seed, "rows").random(len(validation.labels))
    pools = [test, *(validation.thinned(share, order) for share in _ROW_SHARES), validation]
    checks = []
    for index, pool in enumerate(pools):
        for step in check_convexity(pool_loss(pool, loss), pool.n_classes, sampling):
            yield Progress(0.999 * (index + step.share) / len(pools))
        assert step.result
        checks.append(step.result())
    by_rows = {len(pool.labels): c for pool, c in zip(pools[1:], checks[1:], strict=True)}
    yield Progress(1.0, partial(NoiseStudy, checks[0], by_rows))
