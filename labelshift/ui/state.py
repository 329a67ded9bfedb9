"""One visitor's experiment. Widgets, links, lessons and the editor all read and write it here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import streamlit as st

from labelshift.data.bundle import Bundle
from labelshift.data.bundle_file import read_bundle
from labelshift.data.catalog import bundle_paths
from labelshift.errors import InputError
from labelshift.experiment.deployment import Deployment, deploy
from labelshift.experiment.trajectory import Trajectory
from labelshift.ui.drawing import History, Shift
from labelshift.ui.experiment import Experiment


def experiment() -> Experiment:
    """The current experiment."""
    current: Experiment = st.session_state.setdefault("experiment", Experiment())
    return current


def change(**settings: Any) -> None:
    """Change some of its settings."""
    st.session_state.experiment = experiment().changed(**settings)


def change_shift(shift: Shift) -> None:
    """Change the shift, as one step that can be undone."""
    change(shift=history().change(experiment().settings.shift, shift))


def history() -> History:
    """The edits made on the current dataset. Its models share them."""
    return _history_of(experiment().bundle_id)


def choose_bundle(bundle_id: str) -> None:
    """Change the bundle. A drawing waits with its dataset until the visitor comes back."""
    current, left, entered = experiment(), history(), _history_of(bundle_id)
    if entered is not left:
        left.left_on_drawing = isinstance(left.note(current.settings.shift), Trajectory)
        shift = entered.drawn if entered.left_on_drawing and entered.drawn else left.preset
        current = current.changed(shift=entered.note(shift), classes=None)
    st.session_state.experiment = replace(current, bundle_id=bundle_id)


def open_experiment(new: Experiment) -> None:
    """Replace everything. Undo still leads back to the earlier shift."""
    choose_bundle(new.bundle_id)
    change_shift(new.settings.shift)
    st.session_state.experiment = new


@dataclass
class _Shown:
    """Which incarnation of a widget is on the page, and the value that it last had."""

    revision: int
    value: Any


def widget(name: str, value: Any, apply: Callable[[Any], None]) -> dict[str, Any]:
    """Keyword arguments that make a widget show `value` and hand its changes to `apply`.

    When the value changes from elsewhere, the widget gets a new key, and the old one is ignored.
    A request that the browser sent before it heard of the change would otherwise look like the
    visitor changing it back.
    """
    shown = st.session_state.setdefault("widgets", {}).setdefault(name, _Shown(0, value))
    if _unordered(shown.value) != _unordered(value):
        shown.revision, shown.value = shown.revision + 1, value
    revision, key = shown.revision, f"{name}-{shown.revision}"
    st.session_state.setdefault(key, value)

    def on_change() -> None:
        if revision == shown.revision and st.session_state[key] != shown.value:
            shown.value = st.session_state[key]
            apply(shown.value)

    return {"key": key, "on_change": on_change}


def setting(name: str) -> dict[str, Any]:
    """Keyword arguments that tie a widget to one of the settings."""
    value = getattr(experiment().settings, name)
    return widget(name, value, lambda new: change(**{name: new}))


def load(bundle_id: str) -> Bundle:
    """A bundle of the catalog, shared by all visitors. They can never name a path."""
    path = bundle_paths().get(bundle_id)
    if path is None:
        raise InputError(f"The bundle {bundle_id} is no longer on this machine. Choose another.")
    return _read(path, bundle_id, path.stat().st_mtime_ns)


def deployment() -> Deployment:
    """The current bundle, calibrated."""
    return deploy(load(experiment().bundle_id), experiment().settings.calibration)


def _unordered(value: Any) -> Any:
    return set(value) if isinstance(value, list) else value


def _history_of(bundle_id: str) -> History:
    try:
        classes = load(bundle_id).class_names
    except InputError:
        classes = ()
    histories: dict[object, History] = st.session_state.setdefault("histories", {})
    return histories.setdefault((bundle_id.partition("/")[0], classes), History())


@st.cache_resource(max_entries=32, show_spinner=False)
def _read(path: Path, bundle_id: str, modified: int) -> Bundle:
    return read_bundle(path, bundle_id)
