"""Labelled rows that stand for the class-conditional distributions."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from labelshift.arrays import Floats, Ints

# Keeps every product in the float32 kernels clear of overflow and of slow subnormal numbers.
_LEAST_COMPACT_RATIO = 1e-12


class Ranking(NamedTuple):
    """For every rival class, each class's rows in the order in which that rival wins them.

    Under the weights p, the rival k beats the label y on a row when odds * p[k] > p[y]. Each
    class's rows are sorted by falling odds, so the beaten rows always come first.

    Attributes
    ----------
    starts : (n_classes + 1,)
        Class y's rows are at `starts[y]:starts[y + 1]`.
    odds : (n_classes, n_rows)
        For each rival, its entry of `Pool.ratios` divided by the label's.
    rows : (n_classes, n_rows)
        For each rival, the pool row that each of the odds belongs to.
    """

    starts: Ints
    odds: Floats
    rows: Ints


class Pool:
    """Posteriors and labels, grouped by class. An expected loss needs a row of every class.

    Attributes
    ----------
    posteriors : (n_rows, n_classes)
    ratios : (n_rows, n_classes)
        The posteriors divided by the source prior. Reweighting by p predicts argmax(ratios * p).
    labels : (n_rows,)
    counts : (n_classes,)
    starts : (n_classes + 1,)
        Class y's rows are `starts[y]:starts[y + 1]`.
    places : (n_rows,)
        The position in the pool of each row that was passed in.
    """

    def __init__(self, posteriors: Floats, labels: Ints, source_prior: Floats) -> None:
        order = np.argsort(labels, kind="stable")
        self.n_classes, self.source_prior = len(source_prior), source_prior
        self.posteriors = posteriors[order]
        self.ratios = self.posteriors / source_prior
        self.labels, self.places = labels[order], np.argsort(order)
        self.counts = np.bincount(labels, minlength=self.n_classes)
        self.starts = np.append(0, np.cumsum(self.counts))

    def thinned(self, share: float, lots: Floats) -> "Pool":
        """Keep that share of each class's rows, rounded up, choosing those with the lowest lots."""
        order = np.lexsort((lots, self.labels))
        ranks = np.arange(len(order)) - self.starts[self.labels]
        kept = order[ranks < share * self.counts[self.labels]]
        return Pool(self.posteriors[kept], self.labels[kept], self.source_prior)

    @cached_property
    def compact_ratios(self) -> NDArray[np.float32]:
        """The ratios as float32 (n_classes, n_rows), the layout that vector loops read fastest."""
        size = self.ratios.size
        # Starting on a 64-byte cache line makes the vector loads about a tenth quicker.
        spare = np.empty(size + 16, np.float32)
        first = -spare.ctypes.data % 64 // 4
        compact = spare[first : first + size].reshape(self.ratios.T.shape)
        compact[:] = np.maximum(self.ratios.T, _LEAST_COMPACT_RATIO)
        return compact

    @cached_property
    def ranking(self) -> Ranking:
        """The rows sorted for the 0-1 loss."""
        odds = self.ratios.T / self.ratios[np.arange(len(self.labels)), self.labels]
        rows = np.empty(odds.shape, np.int32)
        for start, stop in zip(self.starts[:-1], self.starts[1:], strict=True):
            rows[:, start:stop] = start + np.argsort(-odds[:, start:stop], axis=1)
        ranked = np.ascontiguousarray(np.take_along_axis(odds, rows, axis=1))
        return Ranking(self.starts, ranked, rows)
