"""The class mix of unlabelled rows, with intervals that carry the validation rows' noise too.

Maximum likelihood by EM is efficient, but biased wherever the calibration is imperfect, and no
interval around it covers a long log. So EM only gives a pilot mix. The posteriors under that pilot
are then matched to their class means on the validation rows, which is unbiased for any model, and
agrees with EM for a calibrated one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from labelshift.arrays import Floats
from labelshift.core.pool import Pool
from labelshift.core.simplex import project

_PILOT_VALUES, _PILOT_STEPS = 500_000, 100
# A pilot that gave up a class would leave nothing to measure that class with.
_PILOT_SOURCE_SHARE = 0.1
_LEAST_SINGULAR_VALUE = 1e-7


@dataclass(frozen=True)
class Mix:
    """The estimated shares with their 95% intervals. `change` is in standard errors from q0."""

    n_rows: int
    shares: Floats
    low: Floats
    high: Floats
    change: Floats


class MixEstimator:
    """Fitted to validation rows, and tuned to the posteriors of one log."""

    def __init__(self, validation: Pool, posteriors: Floats) -> None:
        self._source, self._counts = validation.source_prior, validation.counts
        sample = posteriors[:: max(posteriors.size // _PILOT_VALUES, 1)] / self._source
        pilot = self._source
        for _ in range(_PILOT_STEPS):
            pilot = pilot * ((1 / (sample @ pilot)) @ sample) / len(sample)
        self._tilt = (1 - _PILOT_SOURCE_SHARE) * pilot / self._source + _PILOT_SOURCE_SHARE

        def class_means(values: Floats) -> Floats:
            return np.add.reduceat(values, validation.starts[:-1]) / validation.counts[:, None]

        means = class_means(self._tilted(validation.posteriors))
        self._inverse = np.linalg.pinv(means, rtol=_LEAST_SINGULAR_VALUE)
        # Where the rows say nothing, the pilot's shares stand, and the interval widens to match.
        blind = np.eye(len(means)) - means @ self._inverse
        self._unseen, self._doubt = pilot @ blind, np.sqrt(np.abs(np.diag(blind)).round(12))
        self._squares = class_means(self.estimates(validation.posteriors) ** 2)

    def estimates(self, posteriors: Floats) -> Floats:
        """For each row, an unbiased estimate of its one-hot label."""
        return self._tilted(posteriors) @ self._inverse + self._unseen

    def mix(self, mean_estimate: Floats, n_rows: int) -> Mix:
        """From the mean of some rows' `estimates`.

        The interval holds the shares t that the estimate does not reject, with the variance that
        each t implies. Like Wilson's, it keeps its width at 0 and at 1.
        """
        n_classes = len(mean_estimate)
        shares = project(mean_estimate, np.zeros(n_classes))
        # By class and estimated share. No class is known better than to half a row.
        spreads = np.maximum(self._squares - np.eye(n_classes), 0) / self._counts[:, None]
        spreads += 0.5 / self._counts[:, None] ** 2 * np.maximum(np.eye(n_classes), 1 / n_classes)
        others = (shares + 1e-9 * self._source)[:, None] * (1 - np.eye(n_classes))
        others /= others.sum(axis=0)
        own, rest = np.maximum(np.diag(self._squares), 1), (others * self._squares).sum(axis=0)
        own_spread, rest_spread = np.diag(spreads), (others**2 * spreads).sum(axis=0)
        # The variance at t is a t^2 + b t + c.
        a = own_spread + rest_spread - 1 / n_rows
        b, c = (own - rest) / n_rows - 2 * rest_spread, rest / n_rows + rest_spread
        centre, z2 = np.clip(mean_estimate, 0, 1), ndtri(0.975) ** 2
        bend, middle = 1 - z2 * a, centre + z2 * b / 2
        is_open = bend <= 1e-9
        reach = np.sqrt(np.maximum(middle**2 - bend * (centre**2 - z2 * c), 0))
        low, high = ((middle + sign * reach) / np.maximum(bend, 1e-9) for sign in (-1, 1))
        usual = self._counts / self._counts.sum()
        variance = a * usual**2 + b * usual + c + usual * (1 - usual) / self._counts.sum()
        return Mix(
            n_rows,
            shares,
            np.where(is_open, 0.0, np.clip(low - self._doubt, 0, shares)),
            np.where(is_open, 1.0, np.clip(high + self._doubt, shares, 1)),
            (mean_estimate - usual) / np.sqrt(variance + self._doubt**2 / z2),
        )

    def _tilted(self, posteriors: Floats) -> Floats:
        tilted = posteriors * self._tilt
        return tilted / tilted.sum(axis=1, keepdims=True)
