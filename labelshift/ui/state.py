"""The session's visit, and widgets that stay in step with it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import streamlit as st

from labelshift.experiment.deployment import Deployment, deploy
from labelshift.ui.experiment import Experiment
from labelshift.ui.visit import Visit, load


def visit() -> Visit:
    """This visitor's race and its edits."""
    return st.session_state.setdefault("visit", Visit())


def experiment() -> Experiment:
    """The current experiment."""
    return visit().experiment


def deployment() -> Deployment:
    """The current bundle, calibrated."""
    current = experiment()
    return deploy(load(current.bundle_id), current.settings.calibration)


@dataclass
class _Shown:
    """Which incarnation of a widget is on the page, and the value that was last applied."""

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

    def on_change() -> None:
        if revision == shown.revision and (new := st.session_state[key]) != shown.value:
            apply(new)
            shown.value = new

    # A callback that another run interrupts is not called again, so its change is picked up here.
    if st.session_state.setdefault(key, shown.value) != shown.value:
        on_change()
        st.rerun()
    return {"key": key, "on_change": on_change}


def setting(name: str) -> dict[str, Any]:
    """Keyword arguments that tie a widget to one of the race's settings."""
    current = visit()
    value = getattr(current.experiment.settings, name)
    return widget(name, value, lambda new: current.change(**{name: new}))


def _unordered(value: Any) -> Any:
    return set(value) if isinstance(value, list) else value
