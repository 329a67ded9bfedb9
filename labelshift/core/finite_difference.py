"""The finite-difference gradient of the 0-1 loss, exactly, on every row.

    gradient[i] = sum over j = 1..6 of w_j (l(p + j d e_i) - l(p - j d e_i)) / d

with M classes, e_i the i-th unit vector, d = 0.1 / M and w = (1, -8, 37, 37, -8, 1) / 420. This is
a sixth-order central difference of a seven-point moving average (Wu et al., Algorithm 3). An entry
of p that falls below zero is treated as zero.

The gradient needs 12 M losses, which are updated instead of recomputed. For each of them, a
`Stencil` keeps the position in each list of a `Ranking` at which the beaten rows end. When p moves,
only the rows that change sides are visited. The sums are integers, so no error builds up.
"""

from typing import NamedTuple

import numpy as np

from labelshift.arrays import Floats, Ints
from labelshift.compiled import inlined_kernel, kernel
from labelshift.core.pool import Pool, Ranking
from labelshift.core.zero_one import beats

# A level is one of the 13 offsets -6d..6d, so the middle level is p itself. These are the levels'
# weights in the sum, times _DENOMINATOR.
_WEIGHTS = np.array([-1, 8, -37, -37, 8, -1, 0, 1, -8, 37, 37, -8, 1])
_N_LEVELS = 13
_MIDDLE = 6
_DENOMINATOR = 420
_SPAN = 0.1


class Stencil(NamedTuple):
    """The state of all 12 M losses at the prior that it was last moved to.

    Attributes
    ----------
    own_cuts, rival_cuts : (n_classes, n_classes, 13)
        Indexed by label, rival and level. The position of the first row that the rival does not
        win, when the label's entry of p (own) or the rival's entry is offset by that level.
    n_beaters : (n_rows, 13)
        How many rivals beat the row when its label's weight is offset by that level.
    beater_sum : (n_rows,)
        The sum of the classes that beat the row at p. If only one does, this is that class.
    row_slopes : (n_rows, n_classes)
        The summed weights of the levels at which that rival beats the row. They count only while
        no other rival beats it, since otherwise it is wrong at every level.
    slopes : (n_classes, n_classes)
        Entry [y, k] counts class y's wrong rows at each level of p[k], and sums the counts with the
        levels' weights. It is the Jacobian, up to a factor per class.
    """

    own_cuts: Ints
    rival_cuts: Ints
    n_beaters: Ints
    beater_sum: Ints
    row_slopes: Ints
    slopes: Ints


def new_stencil(pool: Pool) -> Stencil:
    """A stencil with no row beaten, ready for its first move."""
    n_rows, n_classes = pool.ratios.shape
    cuts = np.empty((n_classes, n_classes, _N_LEVELS), np.int64)
    cuts[:] = pool.starts[:-1, None, None]
    return Stencil(
        own_cuts=cuts,
        rival_cuts=cuts.copy(),
        n_beaters=np.zeros((n_rows, _N_LEVELS), np.int16),
        beater_sum=np.zeros(n_rows, np.int32),
        row_slopes=np.zeros((n_rows, n_classes), np.int8),
        slopes=np.zeros((n_classes, n_classes), np.int64),
    )


@kernel
def jacobian(ranking: Ranking, stencil: Stencil, prior: Floats) -> Floats:
    """The gradient (n_classes, n_classes) of each class's error rate. Moves the stencil."""
    n_classes = len(prior)
    step = _SPAN / n_classes
    levels = np.empty((n_classes, _N_LEVELS))
    for k in range(n_classes):
        for level in range(_N_LEVELS):
            levels[k, level] = max(prior[k] + (level - _MIDDLE) * step, 0.0)
    _move_rival_levels(ranking, stencil, levels)
    _move_own_levels(ranking, stencil, levels)
    result = np.empty((n_classes, n_classes))
    for y in range(n_classes):
        scale = 1 / ((ranking.starts[y + 1] - ranking.starts[y]) * _DENOMINATOR * step)
        for k in range(n_classes):
            result[y, k] = stencil.slopes[y, k] * scale
    return result


@kernel
def gradient(ranking: Ranking, stencil: Stencil, prior: Floats, mix: Floats) -> Floats:
    """The gradient (n_classes,) of l(prior; mix). The mix may have negative entries."""
    by_class = jacobian(ranking, stencil, prior)
    result = np.zeros(len(prior))
    for y in range(len(prior)):
        for k in range(len(prior)):
            result[k] += mix[y] * by_class[y, k]
    return result


@inlined_kernel
def _find_cut(
    odds: Floats, k: int, cut: int, start: int, stop: int, weight: float, own: float, ties: bool
) -> int:
    """Move `cut` from its old position to the first row that the rival k does not win."""
    while cut < stop and beats(odds[k, cut] * weight, own, ties):
        cut += 1
    while cut > start and not beats(odds[k, cut - 1] * weight, own, ties):
        cut -= 1
    return cut


@kernel
def _move_rival_levels(ranking: Ranking, stencil: Stencil, levels: Floats) -> None:
    """Update the losses in which a rival's entry of p is offset."""
    starts, odds, rows = ranking
    own_cuts, rival_cuts, n_beaters, _, row_slopes, slopes = stencil
    for y in range(len(levels)):
        start, stop, own = starts[y], starts[y + 1], levels[y, _MIDDLE]
        for k in range(len(levels)):
            if k == y:
                continue
            # Go downwards. If the rival wins no row at a level, before or after the move, then it
            # wins none at a lower level either.
            for level in range(_N_LEVELS - 1, -1, -1):
                old = rival_cuts[y, k, level]
                new = _find_cut(odds, k, old, start, stop, levels[k, level], own, k < y)
                if new == old:
                    if new == start:
                        break
                    continue
                rival_cuts[y, k, level] = new
                weight = _WEIGHTS[level] if new > old else -_WEIGHTS[level]
                for position in range(min(old, new), max(old, new)):
                    row = rows[k, position]
                    row_slopes[row, k] += weight
                    if n_beaters[row, _MIDDLE] == (position < own_cuts[y, k, _MIDDLE]):
                        slopes[y, k] += weight


@kernel
def _move_own_levels(ranking: Ranking, stencil: Stencil, levels: Floats) -> None:
    """Update the losses in which the label's entry of p is offset, and who beats each row at p."""
    starts, odds, rows = ranking
    own_cuts, _, n_beaters, beater_sum, row_slopes, slopes = stencil
    for y in range(len(levels)):
        start, stop = starts[y], starts[y + 1]
        for k in range(len(levels)):
            if k == y:
                continue
            weight = levels[k, _MIDDLE]
            for level in range(_N_LEVELS):
                old = own_cuts[y, k, level]
                new = _find_cut(odds, k, old, start, stop, weight, levels[y, level], k < y)
                if new == old:
                    if new == start:
                        break
                    continue
                own_cuts[y, k, level] = new
                sign = 1 if new > old else -1
                flips = 0
                for position in range(min(old, new), max(old, new)):
                    row = rows[k, position]
                    n_others = n_beaters[row, level] - (sign < 0)
                    n_beaters[row, level] += sign
                    flips += n_others == 0
                    if level != _MIDDLE:
                        continue
                    # While k beats the row at p, no other rival's offset can put it right.
                    if n_others == 0:
                        for i in range(len(levels)):
                            if i != k:
                                slopes[y, i] -= sign * row_slopes[row, i]
                    elif n_others == 1:
                        other = beater_sum[row] - k * (sign < 0)
                        slopes[y, other] -= sign * row_slopes[row, other]
                    beater_sum[row] += sign * k
                slopes[y, y] += sign * flips * _WEIGHTS[level]
