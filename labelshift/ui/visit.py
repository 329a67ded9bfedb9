"""One visitor's race and its edits.

Streamlit can interrupt a script at any use of its session state. Nothing here touches that, so
each change is made whole or not at all.
"""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from labelshift.data.bundle import Bundle
from labelshift.data.bundle_file import read_bundle
from labelshift.data.catalog import bundle_paths, find_path
from labelshift.data.published import PUBLISHED
from labelshift.errors import InputError
from labelshift.experiment.streams.shifts import RECORDED
from labelshift.experiment.streams.trajectory import Trajectory, parse_trajectory
from labelshift.ui.drawing import History, Shift
from labelshift.ui.experiment import UPLOAD_PREFIX, Experiment, check_keyframes

_MOST_UPLOADS, _MOST_UPLOADED_SCORES = 3, 3_000_000
_reading = threading.Lock()


class Visit:
    """`acknowledged` is the number of the last edit from the browser that has been dealt with.

    `awaited` is a choice whose bundle must be downloaded first: its id, or a link's experiment.
    """

    def __init__(self) -> None:
        self.experiment = Experiment()
        self.acknowledged = 0
        self.awaited: str | Experiment | None = None
        self._uploads: dict[str, Bundle] = {}
        self._histories: dict[object, History] = {}
        # An interrupted script may still be running when the next one starts.
        self._editing = threading.Lock()

    @property
    def chosen_id(self) -> str:
        """The bundle that the pickers show."""
        chosen = self.awaited or self.experiment
        return chosen if isinstance(chosen, str) else chosen.bundle_id

    @property
    def history(self) -> History:
        """The edits made on the current dataset. Its models share them."""
        return self._history_of(self.experiment.bundle_id)

    @property
    def dataset(self) -> str:
        """What an edit must have been made on."""
        bundle = self.load(self.experiment.bundle_id)
        return f"{bundle.id.partition('/')[0]}/{bundle.n_classes}"

    def bundle_ids(self) -> list[str]:
        """The bundles that are ready for this visitor."""
        return [*self._uploads, *bundle_paths()]

    def load(self, bundle_id: str) -> Bundle:
        """One of this visitor's uploads, or a bundle of the catalog."""
        return self._uploads.get(bundle_id) or load(bundle_id)

    def add_upload(self, bundle: Bundle) -> None:
        """Choose a bundle that only this visitor has. Its id follows from its content."""
        if bundle.val_logits.size + bundle.test_logits.size > _MOST_UPLOADED_SCORES:
            raise InputError(
                f"The app's pages take a model of up to {_MOST_UPLOADED_SCORES:,} scores. Use "
                "fewer rows, or make a bundle with labelshift import."
            )
        bundle_id = f"{UPLOAD_PREFIX}{bundle.fingerprint[:10]}/model"
        self._uploads.pop(bundle_id, None)
        self._uploads[bundle_id] = replace(bundle, id=bundle_id)
        self.choose_bundle(bundle_id)
        self._uploads = dict([*self._uploads.items()][-_MOST_UPLOADS:])

    def change(self, **settings: Any) -> None:
        """Change some of the race's settings."""
        self.experiment = self.experiment.changed(**settings)

    def change_shift(self, shift: Shift) -> None:
        """Change the shift, as one step that can be undone."""
        self.change(shift=self.history.change(self.experiment.settings.shift, shift))

    def adopt(self, trajectory: Trajectory) -> None:
        """Make a trajectory from outside the shift, if it fits."""
        trajectory.check_classes(self.load(self.experiment.bundle_id).n_classes)
        check_keyframes(trajectory)
        self.change_shift(trajectory)

    def apply_edits(self, edits: Iterable[Mapping[str, Any]]) -> None:
        """Carry out, once each, the edits that the browser sent."""
        with self._editing:
            for edit in edits:
                if edit["number"] > self.acknowledged:
                    self.acknowledged = edit["number"]
                    if edit["dataset"] == self.dataset:
                        self._apply(edit)

    def choose_bundle(self, bundle_id: str) -> None:
        """Change the bundle. A drawing waits with its dataset until the visitor comes back."""
        self.awaited = bundle_id if needs_download(bundle_id) else None
        if self.awaited:
            return
        current, left, entered = self.experiment, self.history, self._history_of(bundle_id)
        if entered is not left:
            left.left_on_drawing = isinstance(left.note(current.settings.shift), Trajectory)
            # A preset comes along, but whether to replay is each dataset's own matter.
            preset = entered.preset if RECORDED in (left.preset, entered.preset) else left.preset
            shift = entered.drawn if entered.left_on_drawing and entered.drawn else preset
            current = current.changed(shift=entered.note(shift), classes=None)
        self.experiment = replace(current, bundle_id=bundle_id)

    def open(self, experiment: Experiment) -> None:
        """Replace everything. Undo still leads back to the earlier shift."""
        self.choose_bundle(experiment.bundle_id)
        self.change_shift(experiment.settings.shift)
        self.experiment = experiment

    def _apply(self, edit: Mapping[str, Any]) -> None:
        shift = self.experiment.settings.shift
        if edit["action"] == "undo":
            self.change(shift=self.history.undo(shift))
        elif edit["action"] == "redo":
            self.change(shift=self.history.redo(shift))
        elif edit["action"] == "reset":
            self.change_shift(self.history.preset)
        else:
            self.adopt(parse_trajectory(edit["curve"]))

    def _history_of(self, bundle_id: str) -> History:
        try:
            bundle = self.load(bundle_id)
            classes, is_dated = bundle.class_names, bundle.test_times is not None
        except InputError:
            classes, is_dated = (), False
        new = History(RECORDED) if is_dated else History()
        return self._histories.setdefault((bundle_id.partition("/")[0], classes), new)


def needs_download(bundle_id: str) -> bool:
    """Whether these are published predictions, of which this machine has no sound copy."""
    if bundle_id in PUBLISHED:
        try:
            load(bundle_id)
        except InputError:
            return True
    return False


def load(bundle_id: str) -> Bundle:
    """A bundle of the catalog, shared by all visitors. They can never name a path."""
    path = find_path(bundle_id)
    if path is None:
        raise InputError(f"The bundle {bundle_id} is no longer on this machine. Choose another.")
    # Jobs are shared by their bundle's identity, so two visitors must not each read a copy.
    with _reading:
        return _read(path, bundle_id, path.stat().st_mtime_ns)


@lru_cache(maxsize=32)
def _read(path: Path, bundle_id: str, modified: int) -> Bundle:
    return read_bundle(path, bundle_id)
