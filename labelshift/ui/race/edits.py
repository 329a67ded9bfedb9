"""Carrying out the edits that the browser's editor sends.

The browser numbers its edits and sends all that Python has not yet acknowledged. It takes Python's
curve only when none is outstanding, so neither a merged rerun nor a late reply can lose a stroke.
"""

import threading
from collections.abc import Iterable, Mapping
from typing import Any

from labelshift.experiment.streams.trajectory import Trajectory, parse_trajectory
from labelshift.ui.session.session import Session
from labelshift.ui.settings.race import RaceSettings, check_keyframes
from labelshift.ui.settings.shared import Model


class Inbox:
    """`acknowledged` is the number of the last edit that has been dealt with."""

    def __init__(self, session: Session) -> None:
        self.acknowledged, self._session = 0, session
        # An interrupted script may still be running when the next one starts.
        self._editing = threading.Lock()

    @property
    def dataset(self) -> str:
        """An edit that was made on any other dataset is dropped."""
        bundle = self._session.load(self._session[Model].bundle)
        return f"{bundle.id.partition('/')[0]}/{bundle.n_classes}"

    def receive(self, edits: Iterable[Mapping[str, Any]]) -> None:
        """Carry out each edit once, however often it arrives."""
        with self._editing:
            for edit in edits:
                if edit["number"] > self.acknowledged:
                    self.acknowledged = edit["number"]
                    if edit["dataset"] == self.dataset:
                        _apply(self._session, edit)


def adopt(session: Session, trajectory: Trajectory) -> None:
    """Make a trajectory the Race's shift, if it fits."""
    trajectory.check_classes(session.load(session[Model].bundle).n_classes)
    session.change_shift(check_keyframes(trajectory))


def _apply(session: Session, edit: Mapping[str, Any]) -> None:
    history, action = session.history, edit["action"]
    if action in ("undo", "redo"):
        travel = history.undo if action == "undo" else history.redo
        session.change(RaceSettings, shift=travel(session[RaceSettings].shift))
    elif action == "reset":
        session.change_shift(history.preset)
    else:
        adopt(session, parse_trajectory(edit["curve"]))
