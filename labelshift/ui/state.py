"""One visitor's experiment. Widgets, links, lessons and the editor all read and write it here."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import streamlit as st

from labelshift.data.bundle import Bundle
from labelshift.data.bundle_file import read_bundle
from labelshift.data.catalog import bundle_paths
from labelshift.errors import InputError
from labelshift.experiment.deployment import Deployment, deploy
from labelshift.experiment.trajectory import Trajectory
from labelshift.ui import links
from labelshift.ui.drawing import History, Shift
from labelshift.ui.experiment import Experiment
from labelshift.ui.text import show_error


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


def widget(key: str, value: Any, apply: Callable[[Any], None]) -> dict[str, Any]:
    """Keyword arguments that make a widget show `value` and hand its changes to `apply`."""
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return {"key": key, "on_change": lambda: apply(st.session_state[key])}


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


def read_link() -> None:
    """Open the experiment in the address, if it is not the one that this page last put there."""
    token = st.query_params.get(links.PARAMETER)
    if token is None or token == st.session_state.get("token"):
        return
    st.session_state.token = token
    try:
        linked = links.decode(token)
        target = deploy(load(linked.bundle_id), linked.settings.calibration)
        target.class_pair(linked.settings.classes)
        if isinstance(linked.settings.shift, Trajectory):
            linked.settings.shift.check_classes(target.bundle.n_classes)
    except InputError as error:
        st.session_state.refused_link = experiment(), f"This link could not be opened. {error}"
    else:
        open_experiment(linked)


def show_refused_link() -> None:
    """Keep a bad link's message up until the visitor changes something."""
    shown_instead, message = st.session_state.get("refused_link", (None, ""))
    if shown_instead is experiment():
        show_error(f"{message} What you see below is not the linked experiment.")


def write_link() -> None:
    """Keep the experiment in the address, so that reloading the page loses nothing."""
    if experiment() == Experiment() and links.PARAMETER not in st.query_params:
        return
    if st.session_state.get("refused_link", (None,))[0] is experiment():
        return
    token = links.encode(experiment())
    if len(token) > links.MAX_TOKEN_LENGTH:
        st.query_params.pop(links.PARAMETER, None)
    elif st.query_params.get(links.PARAMETER) != token:
        st.session_state.token = st.query_params[links.PARAMETER] = token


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
