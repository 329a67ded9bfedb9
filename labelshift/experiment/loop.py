"""The one loop. It decides what a learner may see: no label, the label, or right or wrong."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from labelshift.arrays import Floats, Ints
from labelshift.compiled import kernel
from labelshift.core.pool import Pool
from labelshift.core.zero_one import reweighted_predictions
from labelshift.experiment.stream import Stream, spans
from labelshift.learners import gaptron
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
        has `top_class_error`, `expected_error` and `gap`.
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
        if isinstance(learner, gaptron.Gaptron)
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


def _gaptron_turns(learner: gaptron.Gaptron, pool: Pool) -> Callable[[int, Ints], Checkpoint]:
    features = gaptron.features(pool.posteriors)

    def turn(start: int, rows: Ints) -> Checkpoint:
        # The theorem is for one row at a time, so a batch is played as consecutive rows.
        inputs, labels = features[rows.ravel()], pool.labels[rows.ravel()]
        began = time.perf_counter()
        draws = learner.rng.random(rows.size)
        records = play_gaptron(learner.state, inputs, labels, draws, learner.bandit)
        seconds = time.perf_counter() - began
        names = ("error", "top_class_error", "expected_error", "gap")
        rates = dict(zip(names, records.reshape(4, *rows.shape).mean(axis=2), strict=True))
        return Checkpoint(start, start + len(rows), rates, None, seconds)

    return turn


@kernel
def play_gaptron(
    state: gaptron.State, inputs: Floats, labels: Ints, draws: Floats, bandit: bool
) -> Floats:
    """Returns (4, n_rows): a wrong guess, a wrong top class, the chance of a mistake, the gap."""
    records = np.empty((4, len(labels)))
    for t in range(len(labels)):
        x, label = inputs[t], labels[t]
        top, guess = gaptron.predict(state, x, draws[t])
        records[0, t] = guess != label
        records[1, t] = top != label
        records[2, t] = 1 - gaptron.play_probability(state, label)
        records[3, t] = gaptron.surrogate_gap(state, x, label, bandit)
        if bandit:
            gaptron.update_bandit(state, x, guess, guess == label)
        else:
            gaptron.update(state, x, label, 1.0)
    return records
