"""The steps of `regime`: a hidden Markov filter over guesses at the class mix, with online EM.

There is one pool of guesses, each a vector of soft class counts. The first are *trackers*, with
memories of 4, 8, ..., 32,768 rows, which learn from every row. The rest are remembered *regimes*,
which learn from a row as far as they are believed. Between two rows the mix stays, or it switches:
back to a regime, to something near the present mix, or to something new.

The constants were chosen on shipped and synthetic bundles, along random trajectories, and are the
same for every dataset.
"""

import math
from typing import NamedTuple

import numpy as np

from labelshift.arrays import Floats
from labelshift.compiled import inlined_kernel, vector_kernel

N_TRACKERS, N_REGIMES = 14, 16
N_GUESSES = N_TRACKERS + N_REGIMES
MEMORIES = np.minimum(4.0 * 2.0 ** np.arange(N_GUESSES), 2.0**15)
# Of all switches, the share that goes to a new mix, and the share that goes near the present one.
NEW = NEAR = 0.1
# The chance, over one length of its memory, that a tracker hands over to the next slower one.
SETTLING = 0.15
# The chance of a switch is learned by the time since the last one, in thirds of an octave. Before
# any is seen, it is 0.2 / (age + 30), with the weight of half a switch. That errs on the high side,
# since a filter that expects too few switches never sees those of a weak model.
N_AGES, AGES_AN_OCTAVE, AGE_UNIT = 36, 3, 8.0
FIRST_SWITCHES = 0.5
FIRST_EXPOSURES = (
    FIRST_SWITCHES * 5 * (AGE_UNIT * (2 ** (np.arange(N_AGES) / AGES_AN_OCTAVE) - 1) + 30)
)
# Every guess is smoothed by pseudo-counts at the source prior. Their number a class is learned.
FIRST_SMOOTHING, LEAST_SMOOTHING, MOST_SMOOTHING, SMOOTHING_RATE = 0.5, 0.02, 10.0, 0.2
# A regime opens once the trackers have been believed for this many rows, at ten classes. It takes a
# small share of their belief, since a regime that takes over too soon lags behind a slow drift.
OPENING_ROWS, FIRST_USE, OPENING_SHARE = 100.0, 10.0, 0.1
REVIEW_ROWS = 64
USE_KEPT, SWITCHES_KEPT, LEAST_USE = 1 - REVIEW_ROWS / 1e4, 1 - REVIEW_ROWS / 2**16, 1e-3
# Two regimes merge when 4 |sqrt a - sqrt b|^2 is below its sampling noise plus this.
SAME = 0.016


class State(NamedTuple):
    """All that the filter knows. Its size never changes.

    Attributes
    ----------
    prior : (n_classes,)
        The expected mix of the next row.
    beliefs : (n_guesses,)
        The probability of each guess for the next row.
    counts : (n_guesses, n_classes)
    ages : (n_guesses,)
        The expected rows since the last switch, given that guess.
    switches : (n_guesses, n_ages)
        The expected number of switches at each age so far, given that guess.
    exposures : (n_ages,)
        The expected number of rows at each age.
    uses : (n_guesses,)
        The recent rows that each regime explained. 0 marks a tracker or a free place.
    smoothing, unexplained, n_rows : (1,)
        The pseudo-counts a class, the rows left to the trackers since a regime was last opened,
        and all rows.
    """

    prior: Floats
    beliefs: Floats
    counts: Floats
    ages: Floats
    switches: Floats
    exposures: Floats
    uses: Floats
    smoothing: Floats
    unexplained: Floats
    n_rows: Floats


def first_state(source_prior: Floats) -> State:
    """The mix is new, and nothing is remembered."""
    return State(
        prior=source_prior.copy(),
        beliefs=np.eye(N_GUESSES)[0].copy(),
        counts=np.zeros((N_GUESSES, len(source_prior))),
        ages=np.zeros(N_GUESSES),
        switches=np.zeros((N_GUESSES, N_AGES)),
        exposures=np.zeros(N_AGES),
        uses=np.zeros(N_GUESSES),
        smoothing=np.array([FIRST_SMOOTHING]),
        unexplained=np.zeros(1),
        n_rows=np.zeros(1),
    )


@vector_kernel
def advance(
    state: State, source: Floats, faint: Floats, evidence: Floats, trace: Floats, span: int
) -> Floats:
    """The prior before each round of `evidence` (n_rounds, batch_size, n_classes).

    A row's likelihood under a mix is its evidence dotted with that mix, and `faint` is as in
    `Evidence`. `trace` (n_guesses, n_spans) gathers the beliefs over spans of rows.
    """
    n_rounds, batch_size, n_classes = evidence.shape
    priors, totals = np.empty((n_rounds, n_classes)), np.empty(N_GUESSES)
    for t in range(n_rounds):
        for k in range(n_classes):
            priors[t, k] = state.prior[k]
        for b in range(batch_size):
            _observe(state, source, faint, evidence[t, b], totals)
            row = int(state.n_rows[0])
            state.n_rows[0] += 1
            if row // span < trace.shape[1]:
                for i in range(N_GUESSES):
                    trace[i, row // span] += state.beliefs[i]
            _open_regime(state, totals, trace)
            if (row + 1) % REVIEW_ROWS == 0:
                _review(state, totals, trace)
            _switch(state, totals)
            _predict(state, source)
    return priors


@inlined_kernel
def _sum(rows: Floats, i: int) -> float:
    total = 0.0
    for k in range(rows.shape[1]):
        total += rows[i, k]
    return total


@inlined_kernel
def _blend(rows: Floats, i: int, own: float, others: Floats, j: int, share: float) -> None:
    for k in range(rows.shape[1]):
        rows[i, k] = own * rows[i, k] + share * others[j, k]


@vector_kernel
def _observe(state: State, source: Floats, faint: Floats, evidence: Floats, totals: Floats) -> None:
    """Bayes' rule for the beliefs, and one step of online EM for the counts."""
    beliefs, counts, n_classes = state.beliefs, state.counts, len(source)
    work = np.empty((4, n_classes))
    mix, surprise = work[0], work[1]
    mass, overall, at_source, slope = state.smoothing[0] * n_classes, 0.0, 0.0, 0.0
    for k in range(n_classes):
        overall += state.prior[k] * evidence[k]
        at_source += source[k] * evidence[k]
    for i in range(N_GUESSES):
        totals[i] = _sum(counts, i)
        if i >= N_TRACKERS and state.uses[i] == 0:
            continue
        scale, likelihood = 1 / (totals[i] + mass), 0.0
        for k in range(n_classes):
            mix[k] = (counts[i, k] + mass * source[k]) * scale
            likelihood += mix[k] * evidence[k]
        slope += beliefs[i] * mass * scale * (at_source - likelihood) / overall
        beliefs[i] *= likelihood / overall
        told, unknown, inverse = 0.0, 1.0, 1 / likelihood
        for k in range(n_classes):
            surprise[k] = evidence[k] * inverse - 1
            told += (mix[k] * surprise[k]) ** 2
            unknown -= mix[k] ** 2
        # A vague row tells less than a label would. Counted in full, it would freeze a guess early.
        vagueness = max(1 - told / max(unknown, 1e-12), -1.0)
        weight = 1.0 if i < N_TRACKERS else beliefs[i]
        kept = 1 - weight * (1 / MEMORIES[i] + vagueness / (totals[i] + mass + 2))
        for k in range(n_classes):
            counts[i, k] = kept * counts[i, k] + weight * mix[k] * evidence[k] * inverse
        totals[i] = kept * totals[i] + weight
        if len(faint):
            _stretch(counts, i, totals[i], weight, faint, work)
        state.ages[i] += 1
        if i < N_TRACKERS:
            state.unexplained[0] += beliefs[i]
        else:
            state.uses[i] += weight
    learned = state.smoothing[0] * math.exp(SMOOTHING_RATE * min(slope, 3.0))
    state.smoothing[0] = min(max(learned, LEAST_SMOOTHING), MOST_SMOOTHING)


@inlined_kernel
def _stretch(
    counts: Floats, i: int, total: float, weight: float, faint: Floats, work: Floats
) -> None:
    """Carry a guess further along the faint directions. `work` starts with its mix and surprise."""
    n_classes, moved, after = counts.shape[1], 0.0, 0.0
    for k in range(n_classes):
        work[2, k], work[3, k] = math.sqrt(work[0, k]), 0.0
    for j in range(len(faint)):
        along = 0.0
        for k in range(n_classes):
            along += faint[j, k] * work[2, k] * work[1, k]
        for k in range(n_classes):
            work[3, k] += along * faint[j, k] * work[2, k]
    for k in range(n_classes):
        moved += work[3, k]
    for k in range(n_classes):
        counts[i, k] = max(counts[i, k] + weight * (work[3, k] - moved * work[0, k]), 0.0)
        after += counts[i, k]
    _blend(counts, i, total / after, counts, i, 0.0)


@vector_kernel
def _switch(state: State, totals: Floats) -> None:
    """Move belief along the chain. A guess's history becomes that of the belief which it holds."""
    beliefs, counts, switches, uses = state.beliefs, state.counts, state.switches, state.uses
    # What a switch carries with it: the mix that it leaves, and the switches so far.
    near, carried = np.zeros((1, counts.shape[1])), np.zeros((1, N_AGES))
    leaving, bins = np.zeros(N_GUESSES), np.zeros(N_GUESSES, np.int64)
    seen = np.zeros((1, N_AGES))
    all_uses = 0.0
    for i in range(N_GUESSES):
        _blend(seen, 0, 1.0, switches, i, beliefs[i])
        bins[i] = min(int(AGES_AN_OCTAVE * math.log2(1 + state.ages[i] / AGE_UNIT)), N_AGES - 1)
        state.exposures[bins[i]] += beliefs[i]
        all_uses += uses[i]
    returning = (1 - NEW - NEAR) / all_uses if all_uses else 0.0
    all_leaving = offered = thinness = 0.0
    for i in range(N_GUESSES):
        if beliefs[i] > 0:
            age = bins[i]
            hazard = (seen[0, age] + FIRST_SWITCHES) / (state.exposures[age] + FIRST_EXPOSURES[age])
            left = beliefs[i] * min(hazard, 0.5)
            beliefs[i] -= left
            _blend(near, 0, 1.0, counts, i, left / totals[i])
            _blend(carried, 0, 1.0, switches, i, left)
            carried[0, age] += left
            # A switch never lands where it began, so the other places share that chance.
            leaving[i] = left / (NEW + NEAR + returning * (all_uses - uses[i]))
            all_leaving, offered = all_leaving + left, offered + leaving[i]
            thinness += left / totals[i]
    # From the slowest tracker down, so that each hands over what it held before this move.
    for i in range(N_GUESSES - 1, -1, -1):
        stays, settles, nears = beliefs[i], 0.0, 0.0
        if i >= N_TRACKERS:
            lands = max(offered - leaving[i], 0.0) * returning * uses[i]
        else:
            stays *= 1 - SETTLING / MEMORIES[i] * (i < N_TRACKERS - 1)
            settles = beliefs[i - 1] * SETTLING / MEMORIES[i - 1] if i else 0.0
            nears = offered * NEAR / N_TRACKERS
            lands = nears + offered * NEW * (i == 0)
        belief = beliefs[i] = stays + settles + lands
        if belief > 0:
            _blend(switches, i, stays / belief, carried, 0, lands / belief / all_leaving)
            state.ages[i] *= stays / belief
        if i < N_TRACKERS:
            rows = min(MEMORIES[i], all_leaving / thinness)
            _blend(counts, i, stays / belief, near, 0, nears / belief * rows / all_leaving)
        if settles:
            _blend(counts, i, 1.0, counts, i - 1, settles / belief)
            _blend(switches, i, 1.0, switches, i - 1, settles / belief)
            state.ages[i] += settles / belief * state.ages[i - 1]


@vector_kernel
def _predict(state: State, source: Floats) -> None:
    """The posterior mean, which is the Bayes-optimal p."""
    prior, mass, all_beliefs = state.prior, state.smoothing[0] * len(source), 0.0
    for k in range(len(source)):
        prior[k] = 0.0
    for i in range(N_GUESSES):
        all_beliefs += state.beliefs[i]
    for i in range(N_GUESSES):
        if state.beliefs[i] > 0:
            state.beliefs[i] /= all_beliefs
            scale = state.beliefs[i] / (_sum(state.counts, i) + mass)
            for k in range(len(source)):
                prior[k] += scale * (state.counts[i, k] + mass * source[k])


@vector_kernel
def _open_regime(state: State, totals: Floats, trace: Floats) -> None:
    """If no regime has fitted for a while, remember the trackers' mix in the least used place."""
    if state.unexplained[0] < OPENING_ROWS * math.sqrt(len(state.prior) / 10):
        return
    tracked, new = 0.0, N_TRACKERS
    for i in range(N_TRACKERS):
        tracked += state.beliefs[i]
    if tracked <= 0.5:
        return
    for i in range(N_TRACKERS, N_GUESSES):
        if state.uses[i] < state.uses[new]:
            new = i
    # The belief of the regime that makes way passes to its successor.
    belief = state.beliefs[new] + OPENING_SHARE * tracked
    _free(state, new, trace, 0)
    for i in range(N_TRACKERS):
        share = state.beliefs[i] / tracked
        _blend(state.counts, new, 1.0, state.counts, i, share)
        _blend(state.switches, new, 1.0, state.switches, i, share)
        state.ages[new] += share * state.ages[i]
        state.beliefs[i] *= 1 - OPENING_SHARE
    state.beliefs[new], state.uses[new], state.unexplained[0] = belief, FIRST_USE, 0.0
    totals[new] = _sum(state.counts, new)


@vector_kernel
def _review(state: State, totals: Floats, trace: Floats) -> None:
    """Merge the regimes that cannot be told apart, and let the past fade."""
    beliefs, counts, uses, n_classes = state.beliefs, state.counts, state.uses, len(state.prior)
    for i in range(N_TRACKERS, N_GUESSES):
        for j in range(N_TRACKERS, i):
            if uses[i] == 0 or uses[j] == 0:
                continue
            overlap = 0.0
            for k in range(n_classes):
                overlap += math.sqrt(counts[i, k] * counts[j, k])
            distance = 8 * (1 - overlap / math.sqrt(totals[i] * totals[j]))
            if distance < (n_classes - 1) * (1 / totals[i] + 1 / totals[j]) + SAME:
                share = beliefs[i] / (beliefs[i] + beliefs[j] + 1e-300)
                _blend(counts, j, 1.0, counts, i, 1.0)
                _blend(state.switches, j, 1 - share, state.switches, i, share)
                state.ages[j] += share * (state.ages[i] - state.ages[j])
                beliefs[j], uses[j] = beliefs[j] + beliefs[i], uses[j] + uses[i]
                totals[j] += totals[i]
                _free(state, i, trace, j)
    for i in range(N_GUESSES):
        uses[i] *= USE_KEPT
        _blend(state.switches, i, SWITCHES_KEPT, state.switches, i, 0.0)
        if 0 < uses[i] < LEAST_USE:
            _free(state, i, trace, 0)
    for age in range(N_AGES):
        state.exposures[age] *= SWITCHES_KEPT


@vector_kernel
def _free(state: State, i: int, trace: Floats, heir: int) -> None:
    """Empty a regime's place. In the trace, its rows go to the heir."""
    _blend(trace, heir, 1.0, trace, i, 1.0)
    for rows in (trace, state.counts, state.switches):
        _blend(rows, i, 0.0, rows, i, 0.0)
    state.beliefs[i] = state.uses[i] = state.ages[i] = 0.0
