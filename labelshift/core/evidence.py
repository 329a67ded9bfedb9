"""What one row's posterior says about the class mix."""

from typing import NamedTuple

import numpy as np

from labelshift.arrays import Floats
from labelshift.core.pool import Pool

# This share of a row's evidence is what its top class alone says, by the confusion matrix. That
# needs no calibration, so one overconfident row cannot rule a class out.
_TOP_CLASS_SHARE = 0.25
_SHARPNESS_RANGE = (0.1, 10.0)
_BALANCING_STEPS = 60
_LEAST_LOG = -300.0
_FAINT, _NO_INFORMATION = 0.25, 1e-4
_MOST_FAINT_DIRECTIONS, _LONGEST_STRETCH = 12, 12.0


class Evidence(NamedTuple):
    """Under label shift, a row's likelihood for the mix q is `of(posterior)` dotted with q.

    Attributes
    ----------
    sharpness : (1,)
    weights : (n_classes,)
        The posterior f is read as weights * f^sharpness, rescaled.
    by_top_class : (n_classes, n_classes)
        The evidence of a row of which only the top class is known.
    faint : (n_directions, n_classes)
        The changes of the mix that rows say little about, such as between two confused classes.
        EM creeps along them, so its steps there are lengthened by these vectors' squared norms.
    """

    source_prior: Floats
    sharpness: Floats
    weights: Floats
    by_top_class: Floats
    faint: Floats

    def of(self, posteriors: Floats) -> Floats:
        """The evidence of posteriors (..., n_classes). Each row's dot with q0 is 1."""
        read = _powers(posteriors, float(self.sharpness[0])) * self.weights
        read *= (1 - _TOP_CLASS_SHARE) / read.sum(axis=-1, keepdims=True)
        top = self.by_top_class[posteriors.argmax(axis=-1)]
        return np.ascontiguousarray(read / self.source_prior + _TOP_CLASS_SHARE * top)


def fit_evidence(validation: Pool, confusion: Floats) -> Evidence:
    """Match the two moments on which EM's accuracy rests, on validation rows in the mix q0.

    The mean posterior must be q0, or EM is biased at q0. The mean probability of the true class
    must be the mean of |f|^2, or EM over- or undershoots as the mix moves. True posteriors have
    both properties; a fit by log-loss does not promise them.
    """
    from scipy.optimize import brentq

    source, labels = validation.source_prior, validation.labels
    shares = (source / validation.counts)[labels]

    def balanced(sharpness: float) -> tuple[Floats, Floats]:
        powers, weights = _powers(validation.posteriors, sharpness), np.ones(len(source))
        for _ in range(_BALANCING_STEPS):
            weights = source / ((shares / (powers @ weights)) @ powers)
            weights = np.maximum(weights / weights.max(), np.exp(_LEAST_LOG / 2))
        return powers * weights / (powers @ weights)[:, None], weights

    def modesty(sharpness: float) -> float:
        read = balanced(sharpness)[0]
        return float(shares @ (read[np.arange(len(labels)), labels] - (read * read).sum(axis=1)))

    low, high = _SHARPNESS_RANGE
    sharpness = 1.0
    if modesty(low) > 0 > modesty(high):
        sharpness = brentq(modesty, low, high, xtol=1e-4)
    predicted = source @ confusion
    # A class that was never predicted on the validation rows says nothing about the mix.
    by_top = np.divide(confusion, predicted, out=np.ones_like(confusion), where=predicted > 0).T
    read = Evidence(
        source, np.array([sharpness]), balanced(sharpness)[1], by_top.copy(), by_top[:0]
    )
    scores = np.sqrt(source) * (read.of(validation.posteriors) - 1)
    return read._replace(faint=_faint_directions(scores.T @ (shares[:, None] * scores)))


def _faint_directions(information: Floats) -> Floats:
    """From the Fisher information at q0, which is 1 where a row tells as much as a label."""
    values, vectors = np.linalg.eigh(information)
    kept = np.flatnonzero((values > _NO_INFORMATION) & (values < _FAINT))[:_MOST_FAINT_DIRECTIONS]
    stretches = np.minimum((_FAINT / values[kept]) ** 0.75, _LONGEST_STRETCH)
    return np.ascontiguousarray((vectors[:, kept] * np.sqrt(stretches - 1)).T)


def _powers(posteriors: Floats, exponent: float) -> Floats:
    logs = np.log(posteriors)
    return np.exp(np.maximum(exponent * (logs - logs.max(axis=-1, keepdims=True)), _LEAST_LOG))
