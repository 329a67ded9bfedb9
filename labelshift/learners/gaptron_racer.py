"""Gaptron on a classifier's outputs, to race the learners that reweight them."""

import math

import numpy as np

from labelshift.arrays import Floats, Ints
from labelshift.learners.bounds import GaptronBound
from labelshift.learners.gaptron import state_for
from labelshift.learners.gaptron_comparator import comparator_losses, fit_comparator
from labelshift.learners.gaptron_settings import Scale, Setting
from labelshift.learners.linear_loops import RECORDS, play_gaptron
from labelshift.learners.protocol import Comparison
from labelshift.learners.spec import Context

BANDIT_RADIUS = 1.0

_LEAST_POSTERIOR = 0.001
_BIAS_FEATURE = 3.0
_START_SCALE = 8.0


class Gaptron:
    """One of the seven settings, with X = 1, and D = 1 under bandit feedback."""

    def __init__(self, setting: Setting, context: Context) -> None:
        n_classes, n_rows = context.classifier.n_classes, context.n_rounds * context.batch_size
        self._comparator = start = warm_start(n_classes)
        self._radius = BANDIT_RADIUS if setting.bandit else math.inf
        scale = Scale(n_classes, 1.0, self._radius, n_rows, float(np.linalg.norm(start)))
        self.state = state_for(setting, scale, start, context.step_scale)
        self.comparison, self._bandit = Comparison[setting.loss.name], setting.bandit
        self._context, self._gap_total = context, 0.0
        # A step above the theory's can make the surrogate gaps positive.
        self._counts_gaps = context.step_scale > 1

    def features(self, posteriors: Floats) -> Floats:
        """Gaptron's input for each row."""
        return features(posteriors)

    def fit_comparator(self, inputs: Floats, labels: Ints, uses: Ints) -> Floats:
        """Fit fixed weights U to the whole stream, and return their surrogate loss on each row."""
        self._comparator = fit_comparator(self.state, inputs, labels, uses, self._radius)
        return comparator_losses(self._comparator, inputs, labels, self.state.loss)

    def play(self, inputs: Floats, labels: Ints, rows: Ints) -> dict[str, Floats]:
        """Play the rows one at a time."""
        draws = self._context.rng.random(len(rows))
        played = play_gaptron(self.state, inputs, labels, rows, draws, self._bandit)
        records = dict(zip(RECORDS, played, strict=True))
        self._gap_total += float(records["gap"].sum())
        del records["loss"]
        records["excess"] = records.pop("gap") * self._counts_gaps
        return records

    def bound(self) -> GaptronBound:
        """The bound on the regret against U."""
        return GaptronBound(
            step_size=self.state.step_size,
            exploration=self.state.exploration,
            squared_distance=float(np.sum((self._comparator - self.state.start) ** 2)),
            n_classes=len(self._comparator),
            batch_size=self._context.batch_size,
            bandit=self._bandit,
            gap_total=max(self._gap_total, 0.0) if self._counts_gaps else None,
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
