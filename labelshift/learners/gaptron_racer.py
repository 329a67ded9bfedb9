"""Gaptron on a classifier's outputs, to race the learners that reweight them."""

import math

import numpy as np

from labelshift.arrays import Floats
from labelshift.learners.bounds import GaptronBound
from labelshift.learners.gaptron import state_for
from labelshift.learners.gaptron_settings import Loss, Scale, Setting
from labelshift.learners.protocol import Comparison

BANDIT_RADIUS = 1.0

_LEAST_POSTERIOR = 0.001
_BIAS_FEATURE = 3.0
_START_SCALE = 8.0
_COMPARISONS = {
    Loss.LOGISTIC: Comparison.LOGISTIC,
    Loss.HINGE: Comparison.HINGE,
    Loss.SMOOTH_HINGE: Comparison.SMOOTH_HINGE,
}


class Gaptron:
    """One of the seven settings, with X = 1, and D = 1 under bandit feedback."""

    def __init__(
        self,
        setting: Setting,
        n_classes: int,
        n_rounds: int,
        batch_size: int,
        step_scale: float,
        rng: np.random.Generator,
    ) -> None:
        start = warm_start(n_classes)
        self.radius = BANDIT_RADIUS if setting.bandit else math.inf
        scale = Scale(
            n_classes, 1.0, self.radius, n_rounds * batch_size, float(np.linalg.norm(start))
        )
        self.state = state_for(setting, scale, start, step_scale)
        self.comparison, self.bandit = _COMPARISONS[setting.loss], setting.bandit
        self.rng = rng
        self.needs_measured_gaps = step_scale > 1
        self._batch_size = batch_size

    def bound(self, comparator: Floats, gap_total: float) -> GaptronBound:
        """The bound on the regret against these fixed weights."""
        return GaptronBound(
            step_size=self.state.step_size,
            exploration=self.state.exploration,
            squared_distance=float(np.sum((comparator - self.state.start) ** 2)),
            n_classes=len(comparator),
            batch_size=self._batch_size,
            bandit=self.bandit,
            gap_total=max(gap_total, 0.0) if self.needs_measured_gaps else None,
        )


def warm_start(n_classes: int) -> Floats:
    """Weights whose top class is the classifier's. The 8 roughly undoes the features' scaling."""
    return _START_SCALE * np.eye(n_classes, n_classes + 1)


def features(posteriors: Floats) -> Floats:
    """Centred log-posteriors and a constant, at unit length: (n_rows, n_classes + 1).

    The constant lets the weights imitate a reweighting, and the scaling does not move the argmax.
    """
    logs = np.log(np.maximum(posteriors, _LEAST_POSTERIOR))
    centred = logs - logs.mean(axis=1, keepdims=True)
    rows = np.column_stack([centred, np.full(len(logs), _BIAS_FEATURE)])
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
