"""The controls of the Gaptron and abstention pages. Each page keeps its settings under its name."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st

from labelshift.data.catalog import bundle_paths
from labelshift.lab import streams
from labelshift.lab.abstention import AbstentionConfig, models_of
from labelshift.lab.gaptron_config import BASELINES, DEFAULT_RADIUS, GaptronConfig
from labelshift.learners.gaptron_settings import SETTINGS
from labelshift.ui import state, widgets
from labelshift.ui.experiment import MAX_SEEDS, ROUNDS

_STREAMS = {
    "clusters": "Clusters",
    "adversarial": "Adversarial",
    "plane": "Two-dimensional",
    "real": "A dataset's model",
}
_CLASSES = (2, 3, 4, 5, 6, 10, 20, 50, 100)
_SPREADS = (0.68, 0.6, 0.45, streams.STANDARD_SPREAD, 0.1)
_NOISES = (0.0, 0.01, 0.05, 0.1, 0.2, 0.5)
_RADII = (0.5, 1.0, 2.0, 3.0, 5.0, 7.0, 10.0, 20.0, 100.0, 1e3, 1e4)
_LENGTHS = (0.001, 0.01, 0.1, 1.0, 10.0)
_STEP_SCALES = (0.25, 0.5, 1.0, 1.5, 2.0, 4.0, 8.0, 32.0, 128.0, 512.0, 2048.0, 8192.0)


def uses_model(page: str) -> bool:
    """Whether the page runs on the chosen bundle, and not on synthetic rounds."""
    return bool(st.session_state.get(f"{page}-real"))


def change(page: str, **settings: Any) -> None:
    """Change some of a page's settings."""
    st.session_state[page] = replace(st.session_state[page], **settings)


def tied(page: str, name: str, variant: object = "") -> dict[str, Any]:
    """Keyword arguments that tie a widget to one of a page's settings."""
    value = getattr(st.session_state[page], name)
    return state.widget(f"{page}-{name}{variant}", value, lambda new: change(page, **{name: new}))


def trial_controls() -> GaptronConfig:
    """The sidebar's controls. Returns the trial that they and those on the page describe."""
    trial: GaptronConfig = st.session_state.setdefault(
        "gaptron", GaptronConfig(stream="plane", n_classes=3, n_rounds=2_000)
    )
    is_real = uses_model("gaptron")
    widgets.selectbox(
        "Stream",
        list(_STREAMS),
        format_func=_STREAMS.__getitem__,
        help="All but the last are synthetic. The adversary "
        f"shows, of {streams.N_CANDIDATES} random candidates, the one on which a Gaptron with "
        "labels has its smallest margin.",
        **state.widget("gaptron-stream", "real" if is_real else trial.stream, _choose_stream),
    )
    if not is_real:
        most = streams.MOST_PLANE_CLASSES if trial.stream == "plane" else _CLASSES[-1]
        _slider("Classes K", [k for k in _CLASSES if k <= most], "gaptron", "n_classes")
        if trial.stream != "plane":
            margins = {s: f"{streams.margin_of(s, trial.n_classes):.3f}" for s in _SPREADS}
            st.select_slider(
                "Margin",
                _SPREADS,
                format_func=margins.__getitem__,
                help="The least margin of the unit-norm separator, on inputs of unit length.",
                **state.widget(
                    f"spread-{trial.n_classes}",
                    trial.spread,
                    lambda new: change("gaptron", spread=new),
                ),
            )
        _slider("Labels redrawn", _NOISES, "gaptron", "noise", "{:.0%}")
        _slider("Input length X", _LENGTHS, "gaptron", "input_length", "{:g}")
    if trial.setting.bandit:
        _slider("Radius D", _RADII, "gaptron", "radius", "{:,g}")
    _rounds_and_seeds("gaptron")
    widgets.pills(
        "Baselines",
        list(BASELINES),
        selection_mode="multi",
        format_func=BASELINES.__getitem__,
        size="small",
        help="The Perceptron and the logistic learner of Sakaue et al. (2024) see every label. The "
        "Banditron hears only right or wrong.",
        **state.widget(
            "baselines", list(trial.baselines), lambda new: change("gaptron", baselines=tuple(new))
        ),
    )
    if not is_real:
        return trial
    experiment = state.experiment()
    return replace(
        trial,
        stream="clusters",
        source=(state.visit().load(experiment.bundle_id), experiment.settings),
    )


def setting_controls() -> None:
    """The row of Table 2, and the two switches."""
    trial: GaptronConfig = st.session_state.gaptron

    def choose_row(row: int) -> None:
        radius = (trial.radius or DEFAULT_RADIUS) if SETTINGS[row].bandit else None
        change("gaptron", row=row, radius=radius, gated=False)

    widgets.pills(
        "Setting",
        list(SETTINGS),
        format_func=lambda row: f"{row}. {SETTINGS[row].title}",
        required=True,
        label_visibility="collapsed",
        **state.widget("gaptron-row", trial.row, choose_row),
    )
    with st.container(horizontal=True, gap="medium"):
        st.toggle(
            "Constants of the paper's table, not of its proofs",
            help="The paper's Table 2 differs from its proofs in settings 3, 5 and 7.",
            **tied("gaptron", "printed"),
        )
        if trial.row == 2:
            st.toggle(
                "Gate the comparator's loss",
                help="It then pays only in the rounds in which Gaptron had a loss.",
                **tied("gaptron", "gated"),
            )


def step_slider() -> None:
    """The step size, as a multiple of the chosen constants'."""
    _slider("Step size η", _STEP_SCALES, "gaptron", "step_scale", "{:,g} \u00d7")


def jury_controls() -> AbstentionConfig:
    """The sidebar's controls. Returns the settings that they and those on the page describe."""
    jury: AbstentionConfig = st.session_state.setdefault(
        "abstention", AbstentionConfig(cost=0.3, n_rounds=2_000)
    )
    is_real = uses_model("abstention")
    widgets.selectbox(
        "Experts",
        (False, True),
        format_func=lambda real: "A dataset's models" if real else "Simulated",
        **state.widget(
            "experts", is_real, lambda new: st.session_state.update({"abstention-real": new})
        ),
    )
    if not is_real:
        _slider("How many", (2, 3, 5, 10, 20, 50, 100), "abstention", "n_experts")
        _rounds_and_seeds("abstention")
        return jury
    deployment = state.deployment()
    bundle, dataset = deployment.bundle, deployment.bundle.id.partition("/")[0]
    pair = st.multiselect(
        "On the two classes",
        range(bundle.n_classes),
        deployment.class_pair(None),
        bundle.class_names.__getitem__,
        max_selections=2,
        key=f"pair-{bundle.id}",
        persist_state="session",
    )
    _rounds_and_seeds("abstention")
    others = [
        name for name in bundle_paths() if name.startswith(f"{dataset}/") and name != bundle.id
    ]
    bundles = [bundle, *map(state.visit().load, others)]
    calibration = deployment.classifier.calibration.method
    return replace(jury, models=models_of(bundles, pair if len(pair) == 2 else None, calibration))


def _choose_stream(stream: str) -> None:
    st.session_state["gaptron-real"] = stream == "real"
    if stream != "real":
        most = streams.MOST_PLANE_CLASSES if stream == "plane" else _CLASSES[-1]
        change("gaptron", stream=stream, n_classes=min(st.session_state.gaptron.n_classes, most))


def _rounds_and_seeds(page: str) -> None:
    _slider("Rounds T", ROUNDS, page, "n_rounds")
    st.slider("Seeds", 1, MAX_SEEDS, **tied(page, "n_seeds"))


def _slider(
    label: str, options: Sequence[float], page: str, name: str, wording: str = "{:,}"
) -> None:
    st.select_slider(label, options, format_func=wording.format, **tied(page, name, len(options)))
