"""The surrogate loss l_prob(p; q) = sum_i q[i] E[1 - g_p(x)[i] | class i] (Theorem 4).

Here g_p(x) is the posterior reweighted by p. With r a row of `Pool.ratios` and S = r . p, a row of
class i has the loss 1 - g_p[i], where

    g_p[i] = r[i] p[i] / S
    d(1 - g_p[i]) / dp[k] = r[i] p[i] r[k] / S^2 - [k = i] r[i] / S

The kernels read every row of `Pool.compact_ratios` in float32, which is good to about six digits.
"""

import numpy as np

from labelshift.arrays import Floats, Ints
from labelshift.compiled import block_kernel, kernel, round_kernel
from labelshift.core.pool import Pool

# At ten classes, a block of this many rows stays in the L1 cache for the gradient's three passes.
_BLOCK = 512


def class_losses(pool: Pool, priors: Floats) -> Floats:
    """Each class's loss (n_priors, n_classes) under each prior. Times q, it gives l_prob(p; q)."""
    return _class_losses(pool.compact_ratios, pool.starts, np.ascontiguousarray(priors))


@kernel
def gradient(ratios: Floats, starts: Ints, prior: Floats, mix: Floats) -> Floats:
    """The gradient (n_classes,) of l_prob(prior; mix). The mix may have negative entries."""
    result = np.zeros(len(prior))
    _add_gradient(ratios, starts, prior, mix, np.empty(_BLOCK, np.float32), result)
    return result


@kernel
def jacobian(ratios: Floats, starts: Ints, prior: Floats) -> Floats:
    """The gradient (n_classes, n_classes) of each class's loss."""
    weights = np.empty(ratios.shape[1], np.float32)
    _write_totals(ratios, 0, prior, weights)
    result = np.zeros((len(prior), len(prior)))
    for y in range(len(prior)):
        start, stop = starts[y], starts[y + 1]
        share = 1 / (stop - start)
        result[y, y] = -share * _weigh(ratios[y, start:stop], weights[start:stop], share * prior[y])
        for k in range(len(prior)):
            result[y, k] += _dot(ratios[k, start:stop], weights[start:stop])
    return result


@kernel
def _class_losses(ratios: Floats, starts: Ints, priors: Floats) -> Floats:
    losses, totals = np.empty(priors.shape), np.empty(ratios.shape[1], np.float32)
    for t in range(len(priors)):
        _write_totals(ratios, 0, priors[t], totals)
        for y in range(priors.shape[1]):
            start, stop = starts[y], starts[y + 1]
            right = priors[t, y] * _weigh(ratios[y, start:stop], totals[start:stop], 1.0)
            losses[t, y] = 1 - right / (stop - start)
    return losses


@round_kernel
def _add_gradient(
    ratios: Floats, starts: Ints, prior: Floats, mix: Floats, spare: Floats, result: Floats
) -> None:
    """Add the gradient to `result`, block by block. `spare` is scratch space for one block."""
    y = 0
    for first in range(0, ratios.shape[1], _BLOCK):
        start, end = first, min(first + _BLOCK, ratios.shape[1])
        weights = spare[: end - first]
        _write_totals(ratios, first, prior, weights)
        while start < end:
            stop, share = min(starts[y + 1], end), mix[y] / (starts[y + 1] - starts[y])
            own, totals = ratios[y, start:stop], weights[start - first : stop - first]
            result[y] -= share * _weigh(own, totals, share * prior[y])
            start, y = stop, y + int(stop == starts[y + 1])
        _add_weighted_sums(ratios, first, weights, result)


# The next two kernels take four classes per pass, which saves most of their loads and stores.


@block_kernel
def _write_totals(ratios: Floats, first: int, prior: Floats, totals: Floats) -> None:
    """Write S for the rows from `first` on."""
    n_classes, n_rows, rows = len(prior), len(totals), slice(first, first + len(totals))
    a, b, pa, pb = ratios[0, rows], ratios[1, rows], np.float32(prior[0]), np.float32(prior[1])
    for row in range(n_rows):
        totals[row] = pa * a[row] + pb * b[row]
    first_of_fours = 2 + (n_classes - 2) % 4
    for k in range(2, first_of_fours):
        a, pa = ratios[k, rows], np.float32(prior[k])
        for row in range(n_rows):
            totals[row] += pa * a[row]
    for k in range(first_of_fours, n_classes, 4):
        a, b, c, d = ratios[k, rows], ratios[k + 1, rows], ratios[k + 2, rows], ratios[k + 3, rows]
        pa, pb = np.float32(prior[k]), np.float32(prior[k + 1])
        pc, pd = np.float32(prior[k + 2]), np.float32(prior[k + 3])
        for row in range(n_rows):
            totals[row] += pa * a[row] + pb * b[row] + pc * c[row] + pd * d[row]


@block_kernel
def _add_weighted_sums(ratios: Floats, first: int, weights: Floats, sums: Floats) -> None:
    """Add to each class's sum the dot of its ratios, from the row `first` on, with the weights."""
    n_classes, n_rows, rows = len(sums), len(weights), slice(first, first + len(weights))
    for k in range(n_classes % 4):
        sums[k] += _dot(ratios[k, rows], weights)
    for k in range(n_classes % 4, n_classes, 4):
        a, b, c, d = ratios[k, rows], ratios[k + 1, rows], ratios[k + 2, rows], ratios[k + 3, rows]
        sa = sb = sc = sd = np.float32(0)
        for row in range(n_rows):
            sa += a[row] * weights[row]
            sb += b[row] * weights[row]
            sc += c[row] * weights[row]
            sd += d[row] * weights[row]
        for offset, total in enumerate((sa, sb, sc, sd)):
            sums[k + offset] += total


@block_kernel
def _weigh(own: Floats, totals: Floats, factor: float) -> float:
    """Return the sum of own / S, and replace each S by factor * own / S^2."""
    total, scale = np.float32(0), np.float32(factor)
    for row in range(len(own)):
        inverse = np.float32(1) / totals[row]
        total += own[row] * inverse
        totals[row] = scale * own[row] * inverse * inverse
    return float(total)


@block_kernel
def _dot(left: Floats, right: Floats) -> float:
    total = np.float32(0)
    for row in range(len(left)):
        total += left[row] * right[row]
    return float(total)
