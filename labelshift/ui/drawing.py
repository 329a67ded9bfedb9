"""The shift as something to edit: presets as keyframes, a table's edits, undo and redo."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from labelshift.arrays import Floats
from labelshift.errors import InputError
from labelshift.experiment.races.config import RaceConfig
from labelshift.experiment.streams.shifts import blend, end_priors
from labelshift.experiment.streams.trajectory import Trajectory, parse_trajectory

Shift: TypeAlias = str | Trajectory

_MOST_PHASES_SHOWN = 20
_SINE_KEYFRAMES = 17
_UNDO_DEPTH = 50


@dataclass
class History:
    """One dataset's edits. `preset` is the last named shift, and `drawn` the last drawing."""

    preset: str = "periodic:1000"
    drawn: Trajectory | None = None
    left_on_drawing: bool = False
    past: deque[Shift] = field(default_factory=lambda: deque(maxlen=_UNDO_DEPTH))
    future: deque[Shift] = field(default_factory=deque)

    def change(self, current: Shift, new: Shift) -> Shift:
        """Record an edit, and return the shift that now holds."""
        if new != current:
            self.past.append(self.note(current))
            self.future.clear()
        return self.note(new)

    def undo(self, current: Shift) -> Shift:
        """Go back one edit, if there is one."""
        return self._travel(current, self.past, self.future)

    def redo(self, current: Shift) -> Shift:
        """Make the last undone edit again, if there is one."""
        return self._travel(current, self.future, self.past)

    def note(self, shift: Shift) -> Shift:
        """Remember a shift as the latest of its kind."""
        if isinstance(shift, str):
            self.preset = shift
        else:
            self.drawn = shift
        return shift

    def _travel(self, current: Shift, source: deque[Shift], target: deque[Shift]) -> Shift:
        if not source:
            return current
        target.append(current)
        return self.note(source.pop())


def as_trajectory(settings: RaceConfig, n_classes: int, pair: tuple[int, int]) -> Trajectory:
    """The shift as keyframes. They give a preset's very priors, except that `sine` is sampled."""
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
