"""A chi-squared test for label shift.

Under label shift, the histogram of a log's scores is a mixture of the classes' own histograms.
"""

import numpy as np
from scipy.special import chdtrc

from labelshift.arrays import Floats, Ints
from labelshift.core.pool import Pool

_QUANTILES = (0.15, 0.5)
# With many validation rows per class, finer bands reveal changes that three bands would hide.
_FINE_QUANTILES, _ROWS_FOR_FINE = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97), 2_500
_LEAST_LOG_ROWS = 50
# Bands are merged until each has this many expected log rows, and this many validation rows.
_LEAST_EXPECTED, _LEAST_VALIDATED = 5, 10


class ShiftTest:
    """The histogram has one cell for each predicted class and band of confidence."""

    def __init__(self, validation: Pool) -> None:
        tops, confidence = _top_and_log_odds(validation.posteriors)
        n_classes, self._counts = validation.n_classes, validation.counts
        quantiles = _FINE_QUANTILES if self._counts.mean() >= _ROWS_FOR_FINE else _QUANTILES
        self._n_bands = len(quantiles) + 1
        self._cuts = np.array(
            [
                np.quantile(confidence[tops == k], quantiles) if (tops == k).any() else quantiles
                for k in range(n_classes)
            ]
        )
        self.n_cells = self._n_bands * n_classes
        self._rows = np.zeros((self.n_cells, n_classes))
        np.add.at(self._rows, (self.cells(validation.posteriors), validation.labels), 1)

    def cells(self, posteriors: Floats) -> Ints:
        """Each row's cell."""
        tops, confidence = _top_and_log_odds(posteriors)
        return self._n_bands * tops + (confidence[:, None] >= self._cuts[tops]).sum(axis=1)

    def p_value(self, cells: Ints, mix: Floats) -> float | None:
        """The chance of so poor a fit under label shift, or None if there are too few rows to test.

        The statistic is the minimum over q of (h - H q)' Sigma^-1 (h - H q). Here h is the log's
        histogram, H has the classes' validation histograms, and the covariance Sigma includes the
        noise of both. `mix` is the estimated class mix of these rows.
        """
        n_rows = len(cells)
        if n_rows < _LEAST_LOG_ROWS:
            return None
        starts = self._merged(n_rows * (self._rows / self._counts) @ mix)
        classes = np.add.reduceat(self._rows, starts) / self._counts
        seen = np.add.reduceat(np.bincount(cells, minlength=self.n_cells), starts) / n_rows
        used = classes.any(axis=1) | (seen > 0)
        classes, seen = classes[used], seen[used]
        expected, weights = classes @ mix, mix**2 / self._counts
        # Half a row is added for each table, so that an empty cell does not count as impossible.
        own = expected / n_rows + classes @ weights + 0.5 / n_rows**2
        own += 0.5 * np.sum(weights / self._counts) / len(mix)
        noise = np.diag(own) - np.outer(expected, expected) / n_rows - classes * weights @ classes.T
        whitened = np.linalg.solve(np.linalg.cholesky(noise), np.column_stack([classes, seen]))
        fit, _, rank, _ = np.linalg.lstsq(whitened[:, :-1], whitened[:, -1])
        if len(seen) == rank:
            return None
        statistic = np.sum((whitened[:, -1] - whitened[:, :-1] @ fit) ** 2)
        return float(chdtrc(len(seen) - rank, statistic))

    def _merged(self, expected: Floats) -> Ints:
        """The first cell of each merged group. A group never spans two predicted classes."""
        fullness = np.minimum(expected / _LEAST_EXPECTED, self._rows.sum(axis=1) / _LEAST_VALIDATED)
        starts = []
        for first in range(0, self.n_cells, self._n_bands):
            starts.append(first)
            for cell in range(first + 1, first + self._n_bands):
                before, after = fullness[starts[-1] : cell], fullness[cell : first + self._n_bands]
                if min(before.sum(), after.sum()) >= 1:
                    starts.append(cell)
        return np.array(starts)


def _top_and_log_odds(posteriors: Floats) -> tuple[Ints, Floats]:
    """The top class and its log-odds, which still differ between posteriors that round to 1."""
    tops = posteriors.argmax(axis=1)
    rest = np.where(np.arange(posteriors.shape[1]) == tops[:, None], 0, posteriors).sum(axis=1)
    return tops, np.log(posteriors.max(axis=1) / rest).round(9)
