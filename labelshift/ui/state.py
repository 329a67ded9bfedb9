"""The session's visit, and widgets that stay in step with it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import streamlit as st

from labelshift.experiment.deployment import Deployment, deploy
from labelshift.ui.experiment import Experiment
from labelshift.ui.visit import Visit


def visit() -> Visit:
    """This visitor's race and its edits."""
    if "visit" not in st.session_state:
        st.session_state.visit = Visit()
    return st.session_state.visit


def experiment() -> Experiment:
    """The current experiment."""
    return visit().experiment


def deployment() -> Deployment:
    """The current bundle, calibrated."""
    current = experiment()
    return deploy(visit().load(current.bundle_id), current.settings.calibration)


@dataclass
class _Shown:
    """One incarnation of a widget: its number, its first value and the last one applied."""

    revision: int
    first: Any
    value: Any


def widget(name: str, value: Any, apply: Callable[[Any], None]) -> dict[str, Any]:
    """Keyword arguments that make a widget show `value` and hand its changes to `apply`.

    When the value changes from elsewhere, a new widget takes the old one's place. Writing to its
    session state would not do: the browser hears of that once, and misses it if the run is cut
    short; and a request sent before it heard would look like the visitor changing it back.

    If the widget's options can change, `name` must change with them.
    """
    widgets: dict[str, _Shown] = st.session_state.setdefault("widgets", {})
    shown = widgets.setdefault(name, _Shown(0, value, value))
    is_new = f"{name}-{shown.revision}" not in st.session_state
    if _unordered(shown.first if is_new else shown.value) != _unordered(value):
        shown = widgets[name] = _Shown(shown.revision + 1, value, value)
    elif is_new:
        shown.value = value
    key = f"{name}-{shown.revision}"

    def on_change() -> None:
        if widgets[name] is shown and (new := st.session_state[key]) != shown.value:
            apply(new)
            shown.value = new

    # A callback that another run interrupts is not called again, so its change is picked up here.
    if st.session_state.get(key, shown.value) != shown.value:
        on_change()
        st.rerun()
    return {"key": key, "value": shown.first, "on_change": on_change}


def setting(name: str) -> dict[str, Any]:
    """Keyword arguments that tie a widget to one of the race's settings."""
    current = visit()
    value = getattr(current.experiment.settings, name)
    return widget(name, value, lambda new: current.change(**{name: new}))


def _unordered(value: Any) -> Any:
    return set(value) if isinstance(value, list) else value
