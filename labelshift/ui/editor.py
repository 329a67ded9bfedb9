"""The editor of q over time: presets and the drawing surface.

The browser numbers its edits and sends all that Python has not yet acknowledged. It takes Python's
curve only when none is outstanding, so neither a merged rerun nor a late reply can lose a stroke.
"""

import numpy as np
import streamlit as st

from labelshift.data.bundle import Bundle
from labelshift.errors import InputError
from labelshift.experiment.deployment import Deployment
from labelshift.experiment.streams.trajectory import Trajectory
from labelshift.plots.panels import class_colours, leading_classes, triangle_corners
from labelshift.plots.style import GREY
from labelshift.ui import state, web, widgets
from labelshift.ui.drawing import as_trajectory
from labelshift.ui.experiment import BASES, PERIODS
from labelshift.ui.text import show_error

_PRESETS = (
    "constant",
    "monotone",
    "periodic:1000",
    "exponential:2",
    "sine",
    "bernoulli",
    "recorded",
)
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


def describe_recording(bundle: Bundle) -> str:
    """What stands in the editor's place while the recorded stream runs."""
    if bundle.test_times is None:
        order = "in the order of their file, which has no dates and may be a shuffle"
    else:
        order = "in the order in which they came"
    return (
        f"The {len(bundle.test_labels):,} test rows, {order}. There is no true q, so regret counts "
        "mistakes against the best fixed p in hindsight. Choose another shift to draw your own."
    )


def show_presets() -> None:
    """The named shifts, with the last drawing beside them once there is one."""
    shift, history = state.experiment().settings.shift, state.visit().history
    kind, _, argument = shift.partition(":") if isinstance(shift, str) else (_DRAWN, "", "")
    choices: dict[str, str | Trajectory] = {name.partition(":")[0]: name for name in _PRESETS}
    choices[history.preset.partition(":")[0]] = history.preset
    if history.drawn is not None:
        choices[_DRAWN] = history.drawn
    widgets.pills(
        "Shift",
        list(choices),
        required=True,
        format_func=str.capitalize,
        label_visibility="collapsed",
        wrap=True,
        **state.widget(
            f"preset-{len(choices)}",
            kind,
            lambda new: state.visit().change_shift(choices.get(new, shift)),
        ),
    )
    if kind in _ARGUMENTS:
        options, wording = _ARGUMENTS[kind]
        widgets.selectbox(
            "Period" if kind == "periodic" else "Base",
            options,
            format_func=wording.format,
            label_visibility="collapsed",
            width=168,
            **state.widget(
                kind, int(argument), lambda new: state.visit().change_shift(f"{kind}:{new}")
            ),
        )


def show_editor(deployment: Deployment, trajectory: Trajectory, acknowledged: int) -> None:
    """The drawing surface with its tools. The trajectory must include the acknowledged edits."""
    visit = state.visit()
    settings, history = visit.experiment.settings, visit.history
    priors = np.array(trajectory.priors)
    leaders = leading_classes(priors, deployment.classifier.confusion)
    data = {
        "curve": trajectory.document() | {"interpolation": trajectory.interpolation},
        "dataset": visit.dataset,
        "names": deployment.bundle.class_names,
        "colours": {str(k): colour for k, colour in class_colours(priors).items()},
        "grey": GREY,
        "selected": int(priors[0].argmax()),
        "corners": triangle_corners(leaders),
        "nRounds": settings.n_rounds,
        "maxRepeat": settings.n_rounds // 2,
        "acknowledged": acknowledged,
        "can": {
            "undo": bool(history.past),
            "redo": bool(history.future),
            "reset": isinstance(settings.shift, Trajectory),
        },
    }
    web.mount("editor", data=data, on_edits_change=_receive)
    refused_on, message = st.session_state.get("refused_edit", (None, ""))
    if refused_on is state.experiment():
        show_error(message)


def _receive() -> None:
    try:
        state.visit().apply_edits(st.session_state.editor.edits or [])
    except (InputError, KeyError, TypeError) as error:
        st.session_state.refused_edit = state.experiment(), f"That edit was not made. {error}"
