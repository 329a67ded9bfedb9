"""The edits of the Race's shift on one dataset, for undo and redo."""

from collections import deque
from dataclasses import dataclass, field
from typing import TypeAlias

from labelshift.experiment.streams.trajectory import Trajectory

Shift: TypeAlias = str | Trajectory

_UNDO_DEPTH = 50


@dataclass
class History:
    """`preset` is the last named shift, and `drawn` the last drawing.

    `left_on_drawing` says that the drawing was showing when the visitor chose another dataset.
    """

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
