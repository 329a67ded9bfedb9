"""The one loop. It decides what a learner may see: no label, the label, or right or wrong."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from labelshift.arrays import Floats, Ints
from labelshift.core.pool import Pool
from labelshift.core.zero_one import reweighted_predictions
from labelshift.experiment.races.linear_loops import RECORDS, play_gaptron
from labelshift.experiment.streams.sampling import Stream, spans
from labelshift.learners.gaptron_racer import Gaptron, features
from labelshift.learners.protocol import Reweighter
from labelshift.learners.roster import Learner

# About 20 ms of gradients, so that a race can report or stop at short notice.
_VALUES_PER_BLOCK = 10_000


@dataclass(frozen=True)
class Checkpoint:
    """What happened in the rounds from `start` to `stop`.

    Attributes
    ----------
    rates
        By name, one mean over its batch for each round. Every learner has `error`; Gaptron also
        has `top_class_error`, `expected_error`, `gap` and its surrogate `loss`.
    priors : (n_rounds, n_classes) or None
        The weights that a reweighting learner played.
    seconds
        The time spent inside the learner.
    """

    start: int
    stop: int
    rates: dict[str, Floats]
    priors: Floats | None
    seconds: float


def play(learner: Learner, stream: Stream, block_rounds: int | None = None) -> Iterator[Checkpoint]:
    """Run a learner over a stream, block by block. The results do not depend on the block size."""
    n_rounds, batch_size = stream.rows.shape
    turn = (
        _gaptron_turns(learner, stream.pool)
        if isinstance(learner, Gaptron)
        else _reweighter_turns(learner, stream.pool)
    )
    turn(0, stream.rows[:0])  # An empty block, so that compiling is never timed.
    length = block_rounds or _VALUES_PER_BLOCK // (batch_size * stream.pool.n_classes)
    for start, stop in spans(n_rounds, length):
        yield turn(start, stream.rows[start:stop])


def _reweighter_turns(learner: Reweighter, pool: Pool) -> Callable[[int, Ints], Checkpoint]:
    def turn(start: int, rows: Ints) -> Checkpoint:
        posteriors = pool.posteriors[rows]
        began = time.perf_counter()
        priors = learner.advance(posteriors)
        seconds = time.perf_counter() - began
        wrong = reweighted_predictions(pool.ratios, rows, priors) != pool.labels[rows]
        return Checkpoint(start, start + len(rows), {"error": wrong.mean(axis=1)}, priors, seconds)

    return turn


def _gaptron_turns(learner: Gaptron, pool: Pool) -> Callable[[int, Ints], Checkpoint]:
    inputs = features(pool.posteriors)

    def turn(start: int, rows: Ints) -> Checkpoint:
        began = time.perf_counter()
        draws = learner.rng.random(rows.size)
        # The theorem is for one row at a time, so a batch is played as consecutive rows.
        records = play_gaptron(
            learner.state, inputs, pool.labels, rows.ravel(), draws, learner.bandit
        )
        seconds = time.perf_counter() - began
        means = records.reshape(len(RECORDS), *rows.shape).mean(axis=2)
        return Checkpoint(
            start, start + len(rows), dict(zip(RECORDS, means, strict=True)), None, seconds
        )

    return turn
