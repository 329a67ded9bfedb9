"""The losses and the surrogate gap as functions of the margin."""

from dataclasses import dataclass

import numpy as np

from labelshift.arrays import Floats
from labelshift.learners import gaptron
from labelshift.learners.gaptron_settings import Loss, Scale


@dataclass(frozen=True)
class MarginCurves:
    """Each curve has one value per margin, computed by the learner's own kernels."""

    margins: Floats
    zero_one: Floats
    surrogate: Floats
    gap_map: Floats
    gap: Floats


def margin_curves(learner: gaptron.State, scale: Scale, bandit: bool) -> MarginCurves:
    """The curves for an input of length X, whose label is class 0.

    At the margin m the label scores m, its rival scores 0, and every other class scores min(m, 0).
    """
    reach = 2.0 if learner.loss != Loss.LOGISTIC else np.ceil(np.log(scale.n_classes)) + 3
    if learner.radius < np.inf:
        # Stop at the largest margin that the ball allows, since no round has the gaps beyond it.
        widest = (scale.radius + scale.start_norm) * scale.input_bound
        reach = min(reach, widest / np.sqrt(1 - 1 / scale.n_classes))
    margins, x = np.linspace(-reach, reach, 401), np.array([scale.input_bound])
    constants = Loss(learner.loss), learner.step_size, learner.exploration
    values = []
    for margin in margins:
        scores = np.append([margin, 0.0], np.full(scale.n_classes - 2, min(margin, 0.0)))
        state = gaptron.new_state(scores[:, None] / scale.input_bound, *constants)
        play = gaptron.predict(state, x, 1.0)
        loss, gap = gaptron.loss_and_gap(state, x, play, 0, bandit)
        values.append((play.top != 0, loss, play.gap_map, gap))
    return MarginCurves(margins, *np.array(values).T)
