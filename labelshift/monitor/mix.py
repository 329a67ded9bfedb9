"""Estimating the class mix of unlabelled rows, with intervals that include the validation noise.

Maximum likelihood by EM is efficient, but it is biased when the calibration is imperfect. On a long
log that bias exceeds the noise, and an interval around the EM estimate misses the true mix. So EM
only gives a first estimate, the pilot. The posteriors are reweighted to the pilot, and the final
estimate is the mix of their class means on the validation rows that equals their mean on the log.
That is unbiased for any model, and agrees with EM for a calibrated one.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from labelshift.arrays import Floats
from labelshift.core.pool import Pool
from labelshift.core.simplex import project

_PILOT_VALUES, _PILOT_STEPS = 500_000, 100
# The pilot is blended with the source prior, since a class of weight zero could not be measured.
_PILOT_SOURCE_SHARE = 0.1
_LEAST_SINGULAR_VALUE = 1e-7


@dataclass(frozen=True)
class Mix:
    """The estimated shares with their 95% intervals.

    `change` is each share's difference from the validation mix, in standard errors.
    """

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
        self._weights = (1 - _PILOT_SOURCE_SHARE) * pilot / self._source + _PILOT_SOURCE_SHARE

        def class_means(values: Floats) -> Floats:
            return np.add.reduceat(values, validation.starts[:-1]) / validation.counts[:, None]

        means = class_means(self._reweighted(validation.posteriors))
        self._inverse = np.linalg.pinv(means, rtol=_LEAST_SINGULAR_VALUE)
        # For classes that the scores cannot separate, the pilot is kept and the interval widens.
        null_space = np.eye(len(means)) - means @ self._inverse
        self._offset = pilot @ null_space
        self._margin = np.sqrt(np.abs(np.diag(null_space)).round(12))
        self._second_moments = class_means(self.estimates(validation.posteriors) ** 2)

    def estimates(self, posteriors: Floats) -> Floats:
        """For each row, an unbiased estimate of its one-hot label."""
        return self._reweighted(posteriors) @ self._inverse + self._offset

    def mix(self, mean_estimate: Floats, n_rows: int) -> Mix:
        """The mix of `n_rows` rows, from the mean of their `estimates`.

        A class's interval holds every share t that the estimate does not reject, using the variance
        that t itself implies. Like Wilson's interval, it does not shrink to a point at 0 or 1.
        """
        n_classes = len(mean_estimate)
        shares = project(mean_estimate, np.zeros(n_classes))
        # The variance of each class mean, by true and estimated class. Half a row is added to it.
        spreads = np.maximum(self._second_moments - np.eye(n_classes), 0) / self._counts[:, None]
        spreads += 0.5 / self._counts[:, None] ** 2 * np.maximum(np.eye(n_classes), 1 / n_classes)
        others = (shares + 1e-9 * self._source)[:, None] * (1 - np.eye(n_classes))
        others /= others.sum(axis=0)
        own = np.maximum(np.diag(self._second_moments), 1)
        rest = (others * self._second_moments).sum(axis=0)
        own_spread, rest_spread = np.diag(spreads), (others**2 * spreads).sum(axis=0)
        # The variance at t is a t^2 + b t + c. The interval's ends solve (centre - t)^2 = z2 times
        # that variance, which is a quadratic equation in t.
        a = own_spread + rest_spread - 1 / n_rows
        b, c = (own - rest) / n_rows - 2 * rest_spread, rest / n_rows + rest_spread
        centre, z2 = np.clip(mean_estimate, 0, 1), ndtri(0.975) ** 2
        leading, middle = 1 - z2 * a, centre + z2 * b / 2
        is_unbounded = leading <= 1e-9
        root = np.sqrt(np.maximum(middle**2 - leading * (centre**2 - z2 * c), 0))
        low, high = ((middle + sign * root) / np.maximum(leading, 1e-9) for sign in (-1, 1))
        usual = self._counts / self._counts.sum()
        variance = a * usual**2 + b * usual + c + usual * (1 - usual) / self._counts.sum()
        return Mix(
            n_rows,
            shares,
            np.where(is_unbounded, 0.0, np.clip(low - self._margin, 0, shares)),
            np.where(is_unbounded, 1.0, np.clip(high + self._margin, shares, 1)),
            (mean_estimate - usual) / np.sqrt(variance + self._margin**2 / z2),
        )

    def _reweighted(self, posteriors: Floats) -> Floats:
        scores = posteriors * self._weights
        return scores / scores.sum(axis=1, keepdims=True)
