"""The shift as something to edit: presets as keyframes, and the rows of their table."""

import math

import numpy as np

from labelshift.arrays import Floats
from labelshift.errors import InputError
from labelshift.experiment.streams.shifts import blend, end_priors
from labelshift.experiment.streams.trajectory import Trajectory, parse_trajectory
from labelshift.ui.settings.race import RaceSettings

_MOST_PHASES_SHOWN = 20
_SINE_KEYFRAMES = 17


def as_trajectory(settings: RaceSettings, n_classes: int, pair: tuple[int, int]) -> Trajectory:
    """The shift as keyframes. They give a preset's exact priors, but only a sample of `sine`."""
    shift, n_rounds, repeat = settings.shift, settings.n_rounds, 1
    if isinstance(shift, Trajectory):
        return shift
    if shift == "monotone":
        times = shares = np.array([0.0, 1.0])
    elif shift == "sine":
        times = np.linspace(0, 1, _SINE_KEYFRAMES)
        shares, repeat = np.sin(np.pi * times), round(n_rounds / math.isqrt(n_rounds))
    else:
        switches = np.flatnonzero(
            np.diff(blend(shift, n_rounds, settings.seed)(np.arange(n_rounds)))
        )
        times = np.append(0, switches + 1) / n_rounds
        if shift.startswith("periodic") and len(times) > _MOST_PHASES_SHOWN and len(times) % 2 == 0:
            times, repeat = np.array([0.0, 0.5]), len(times) // 2
        shares = np.arange(len(times)) % 2.0
    first, second = end_priors(n_classes, pair)
    return parse_trajectory(
        {
            "times": times,
            "priors": (first + shares[:, None] * (second - first)).round(12),
            "interpolation": "linear" if shift in ("monotone", "sine") else "step",
            "repeat": repeat,
        }
    )


def rebalanced(edited: Floats, before: Floats | None) -> Floats:
    """A table row as a distribution: typed shares stay, and the others rescale to fill the rest.

    Empty cells are NaN, and `before` is None for a new row.

    >>> rebalanced(np.array([0.7, 0.2, 0.4]), np.array([0.4, 0.2, 0.4]))
    array([0.7, 0.1, 0.2])
    """
    empty = np.isnan(edited)
    typed = ~empty if before is None or empty.any() else edited != before
    room = 1 - edited[typed].sum()
    if room < -1e-6 or (typed.all() and room > 1e-3):
        raise InputError(
            f"The shares that were typed into one row sum to {1 - room:g}, not 1. "
            "Correct them, or clear a cell to let it take the rest."
        )
    if typed.all() or (not typed.any() and not empty.any()):
        return edited
    rest = np.nan_to_num(edited) * ~typed
    rest = rest if rest.sum() > 0 else 1.0 * ~typed
    return np.where(typed, edited, max(room, 0) * rest / rest.sum()).round(9)
