"""The editor of q over time: presets and the drawing surface.

The browser numbers its edits and sends all that Python has not yet acknowledged. It takes Python's
curve only when none is outstanding, so neither a merged rerun nor a late reply can lose a stroke.
"""

from typing import Any

import numpy as np
import streamlit as st

from labelshift.errors import InputError
from labelshift.experiment.deployment import Deployment
from labelshift.experiment.trajectory import Trajectory, parse_trajectory
from labelshift.plots.panels import class_colours, leading_classes, triangle_corners
from labelshift.plots.style import GREY
from labelshift.ui import state, web
from labelshift.ui.drawing import as_trajectory
from labelshift.ui.experiment import BASES, PERIODS, check_keyframes
from labelshift.ui.text import show_error

_PRESETS = ("constant", "monotone", "periodic:1000", "exponential:2", "sine", "bernoulli")
_DRAWN = "drawn"
_ARGUMENTS = {
    "periodic": (PERIODS, "switch every {:,}"),
    "exponential": (BASES, "at powers of {}"),
}


def current_trajectory(deployment: Deployment) -> Trajectory:
    """The shift as the editor shows it."""
    settings = state.experiment().settings
    pair = deployment.class_pair(settings.classes)
    return as_trajectory(settings, deployment.bundle.n_classes, pair)


def show_presets() -> None:
    """The named shifts, with the last drawing beside them once there is one."""
    shift, history = state.experiment().settings.shift, state.history()
    kind, _, argument = shift.partition(":") if isinstance(shift, str) else (_DRAWN, "", "")
    choices: dict[str, str | Trajectory] = {name.partition(":")[0]: name for name in _PRESETS}
    choices[history.preset.partition(":")[0]] = history.preset
    if history.drawn is not None:
        choices[_DRAWN] = history.drawn
    st.pills(
        "Shift",
        list(choices),
        required=True,
        format_func=str.capitalize,
        label_visibility="collapsed",
        wrap=True,
        **state.widget("preset", kind, lambda new: state.change_shift(choices.get(new, shift))),
    )
    if kind in _ARGUMENTS:
        options, wording = _ARGUMENTS[kind]
        st.selectbox(
            "Period" if kind == "periodic" else "Base",
            options,
            format_func=wording.format,
            label_visibility="collapsed",
            width=176,
            **state.widget(kind, int(argument), lambda new: state.change_shift(f"{kind}:{new}")),
        )


def show_editor(deployment: Deployment, trajectory: Trajectory) -> None:
    """The drawing surface with its tools."""
    settings, history = state.experiment().settings, state.history()
    priors = np.array(trajectory.priors)
    leaders = leading_classes(priors, deployment.classifier.confusion)
    data = {
        "curve": trajectory.document() | {"interpolation": trajectory.interpolation},
        "dataset": _dataset_key(deployment),
        "names": deployment.bundle.class_names,
        "colours": {str(k): colour for k, colour in class_colours(priors).items()},
        "grey": GREY,
        "selected": int(priors[0].argmax()),
        "corners": triangle_corners(leaders),
        "nRounds": settings.n_rounds,
        "maxRepeat": settings.n_rounds // 2,
        "acknowledged": st.session_state.get("acknowledged_edit", 0),
        "can": {
            "undo": bool(history.past),
            "redo": bool(history.future),
            "reset": isinstance(settings.shift, Trajectory),
        },
    }
    web.mount("editor", ("curve", "timeline", "triangle"), data=data, on_edits_change=_receive)
    refused_on, message = st.session_state.get("refused_edit", (None, ""))
    if refused_on is state.experiment():
        show_error(message)


def apply_edits(edits: list[dict[str, Any]], deployment: Deployment) -> None:
    """Carry out, once each, the edits that the browser sent."""
    for edit in edits:
        if edit["number"] <= st.session_state.get("acknowledged_edit", 0):
            continue
        st.session_state.acknowledged_edit = edit["number"]
        if edit["dataset"] != _dataset_key(deployment):
            continue
        shift, history = state.experiment().settings.shift, state.history()
        if edit["action"] == "undo":
            state.change(shift=history.undo(shift))
        elif edit["action"] == "redo":
            state.change(shift=history.redo(shift))
        elif edit["action"] == "reset":
            state.change_shift(history.preset)
        else:
            adopt(parse_trajectory(edit["curve"]), deployment)


def adopt(trajectory: Trajectory, deployment: Deployment) -> None:
    """Make a trajectory from outside the current shift, if it fits."""
    trajectory.check_classes(deployment.bundle.n_classes)
    check_keyframes(trajectory)
    state.change_shift(trajectory)


def _dataset_key(deployment: Deployment) -> str:
    return f"{deployment.bundle.id.partition('/')[0]}/{deployment.bundle.n_classes}"


def _receive() -> None:
    try:
        apply_edits(st.session_state.editor.edits or [], state.deployment())
    except (InputError, KeyError, TypeError) as error:
        st.session_state.refused_edit = state.experiment(), f"That edit was not made. {error}"
