"""Follow the history: play the mean of the earlier estimates, of all or of the last few."""

import numpy as np

from labelshift.arrays import Floats, Ints
from labelshift.compiled import kernel
from labelshift.core.classifier import Classifier
from labelshift.core.estimator import add_estimate, estimate_range, top_classes
from labelshift.core.simplex import clip_and_rescale
from labelshift.learners.bounds import HistoryBound
from labelshift.learners.protocol import Comparison


class FollowTheHistory:
    """FTH, or with a `window` the paper's FTFWH.

    The running sum keeps its negative entries. Only the weights that are played are clipped at
    zero and rescaled. The first round plays the source prior.
    """

    comparison = Comparison.ZERO_ONE

    def __init__(self, classifier: Classifier, batch_size: int, window: int | None = None) -> None:
        self._classifier = classifier
        self._estimates = classifier.estimates
        self._total = np.zeros(classifier.n_classes)
        self._recent = np.zeros((window or 0, batch_size), np.int16)
        self._round = 0

    def advance(self, posteriors: Floats) -> Floats:
        """Play a block of rounds."""
        start, self._round = self._round, self._round + len(posteriors)
        first = self._classifier.source_prior
        predictions = top_classes(posteriors)
        return _advance(self._total, self._recent, start, first, self._estimates, predictions)

    def bound(self) -> HistoryBound | None:
        """Theorem 3, which covers the whole history only."""
        if len(self._recent):
            return None
        return HistoryBound(
            self._classifier.history_lipschitz, estimate_range(self._estimates), len(self._total)
        )


@kernel
def _advance(
    total: Floats, recent: Ints, start: int, first: Floats, estimates: Floats, predictions: Ints
) -> Floats:
    priors = np.empty((len(predictions), len(total)))
    window = len(recent)
    for index in range(len(predictions)):
        t = start + index
        clip_and_rescale(total if t else first, priors[index])
        add_estimate(total, estimates, predictions[index], 1.0)
        if window:
            if t >= window:
                add_estimate(total, estimates, recent[t % window], -1.0)
            for b in range(predictions.shape[1]):
                recent[t % window, b] = predictions[index, b]
    return priors
