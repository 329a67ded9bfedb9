"""Scoring one learner on one stream: its error, its regret and the bound on that regret."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from labelshift.arrays import Floats, Ints
from labelshift.experiment.races.loop import Checkpoint, play
from labelshift.experiment.races.scenario import N_MARKS, Scenario, even_edges
from labelshift.experiment.streams.replay import Replay
from labelshift.experiment.streams.sampling import Stream
from labelshift.learners.bounds import Bound
from labelshift.learners.protocol import Comparison, Learner, Reweighter, Supervised

# A multiple of the number of marks, so that every mark ends a stratum.
_N_STRATA = 20 * N_MARKS


@dataclass(frozen=True)
class Run:
    """One run so far. Curves hold a mean per round at each mark, and NaN at marks not reached.

    Attributes
    ----------
    curves
        `error`, `regret` and `comparator_loss`; `bound` where there is a theorem; with labels
        `top_class_error`; and for weights under a true q, `dynamic_regret` and `tracking_error`.
    priors : (n_marks, n_classes) or None
        The weights played in the last round before each mark.
    details
        What the learner itself reports, once it has finished.
    """

    rounds_done: int
    comparison: Comparison
    curves: dict[str, Floats]
    priors: Floats | None
    bound: Bound | None
    seconds: float
    details: object = None


def score(
    learner: Learner, stream: Stream, scenario: Scenario, rng: np.random.Generator
) -> Iterator[Run]:
    """Run the learner, and report after every block of rounds."""
    if isinstance(learner, Supervised):
        return _score_supervised(learner, stream, scenario.marks)
    return _score_reweighter(learner, stream, scenario, rng)


class _RunningMeans:
    """Sums of per-round values, read off at the marks as the blocks pass them."""

    def __init__(self, marks: Ints) -> None:
        self._marks = marks
        self.totals: dict[str, float] = {}
        self.curves: dict[str, Floats] = {}

    def add(self, start: int, rates: dict[str, Floats]) -> None:
        for name, values in rates.items():
            sums = self.totals.get(name, 0.0) + np.cumsum(values)
            passed = _between(self._marks - 1, start, start + len(values))
            marks = self._marks[passed]
            curve = self.curves.get(name, np.full(len(self._marks), np.nan)).copy()
            curve[passed] = sums[marks - 1 - start] / marks
            self.totals[name], self.curves[name] = float(sums[-1]), curve


def _between(rounds: Ints, start: int, stop: int) -> slice:
    return slice(*np.searchsorted(rounds, [start, stop]))


class _ExpectedLoss:
    """Scores a drawn stream: regret in expected loss on the stream's pool.

    Up to 10,000 rounds every round is evaluated. Beyond that, one round at a random place stands
    for each of 10,000 strata, since a fixed stride would alias with periodic shifts. The comparator
    is scored on the same rounds, so that most of the sampling noise cancels. So is the oracle,
    against which the dynamic regret is measured in 0-1 loss. The tracking error is the total
    variation distance from p to q.
    """

    def __init__(
        self, scenario: Scenario, comparison: Comparison, rng: np.random.Generator
    ) -> None:
        self._scenario, self.comparison = scenario, comparison
        edges, marks = even_edges(scenario.n_rounds, _N_STRATA), scenario.marks
        self._sampled, self._widths = rng.integers(edges[:-1], edges[1:]), np.diff(edges)
        self._mixes, self._oracle_losses = scenario.sampled(self._sampled)
        strata = np.searchsorted(edges[1:], marks)
        so_far = np.cumsum(self._mixes * self._widths[:, None], axis=0)[strata]
        self.best = np.sum(scenario.comparator(comparison).class_losses * so_far, axis=1) / marks

    def rates(self, checkpoint: Checkpoint, played: Floats) -> dict[str, Floats]:
        here = _between(self._sampled, checkpoint.start, checkpoint.stop)
        at = self._sampled[here] - checkpoint.start
        priors, mixes = played[at], self._mixes[here]
        loss = zero_one_loss = self._scenario.losses(Comparison.ZERO_ONE, priors, mixes)
        if self.comparison is Comparison.FLOORED_SURROGATE:
            loss = self._scenario.losses(self.comparison, priors, mixes)
        rates = np.zeros((3, len(played)))
        rates[0, at] = loss
        rates[1, at] = zero_one_loss - self._oracle_losses[here]
        rates[2, at] = np.abs(priors - mixes).sum(axis=1) / 2
        rates[:, at] *= self._widths[here]
        return dict(zip(("loss", "dynamic_regret", "tracking_error"), rates, strict=True))


class _Mistakes:
    """Scores a recorded stream, which has no q to take an expectation under."""

    comparison = Comparison.MISTAKES

    def __init__(self, replay: Replay, marks: Ints) -> None:
        self.best = replay.least_error(marks)

    def rates(self, checkpoint: Checkpoint, played: Floats) -> dict[str, Floats]:
        return {"loss": checkpoint.rates["error"]}


def _score_reweighter(
    learner: Reweighter, stream: Stream, scenario: Scenario, rng: np.random.Generator
) -> Iterator[Run]:
    marks, replay, comparison = scenario.marks, scenario.replay, learner.comparison
    scorer = _Mistakes(replay, marks) if replay else _ExpectedLoss(scenario, comparison, rng)
    means, seconds = _RunningMeans(marks), 0.0
    priors = np.full((len(marks), scenario.pool.n_classes), np.nan)
    for checkpoint in play(learner, stream):
        start, stop, played = checkpoint.start, checkpoint.stop, checkpoint.priors
        assert played is not None
        means.add(start, checkpoint.rates | scorer.rates(checkpoint, played))
        passed = _between(marks - 1, start, stop)
        if passed.stop > passed.start:
            priors = priors.copy()
            priors[passed] = played[marks[passed] - 1 - start]
        seconds += checkpoint.seconds
        curves = dict(means.curves, comparator_loss=scorer.best)
        curves["regret"] = curves.pop("loss") - scorer.best
        # The theorems assume label shift, which a recorded stream need not satisfy.
        bound = None if replay else learner.bound()
        if bound is not None:
            curves["bound"] = bound.at(marks)
        is_over = stop == scenario.n_rounds
        found = learner.details() if is_over and hasattr(learner, "details") else None
        yield Run(stop, scorer.comparison, curves, priors, bound, seconds, found)


def _score_supervised(learner: Supervised, stream: Stream, marks: Ints) -> Iterator[Run]:
    """Regret in expected mistakes, against a comparator fitted once to the whole stream."""
    pool = stream.pool
    uses = np.bincount(stream.rows.ravel(), minlength=len(pool.labels))
    row_losses = learner.fit_comparator(learner.features(pool.posteriors), pool.labels, uses)
    means, seconds = _RunningMeans(marks), 0.0
    for checkpoint in play(learner, stream):
        losses = row_losses[stream.rows[checkpoint.start : checkpoint.stop]].mean(axis=1)
        means.add(checkpoint.start, checkpoint.rates | {"comparator_loss": losses})
        seconds += checkpoint.seconds
        bound, curves = learner.bound(), dict(means.curves)
        curves["regret"] = curves.pop("expected_error") - curves["comparator_loss"]
        # Without any excess, the bound is known in advance, also at marks not yet reached.
        excess = curves.pop("excess")
        curves["bound"] = bound.at(marks) + (np.maximum(excess, 0) if np.nansum(excess) else 0)
        yield Run(checkpoint.stop, learner.comparison, curves, None, bound, seconds)
