"""The leaderboard's own controls, for the sidebar."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from labelshift.data.bundle import Bundle
from labelshift.experiment.races.config import RaceConfig
from labelshift.experiment.streams.trajectory import Trajectory
from labelshift.experiment.sweeps import cells as sweep
from labelshift.experiment.sweeps.text import shift_title
from labelshift.ui import state, widgets
from labelshift.ui.controls import show_learner_pills
from labelshift.ui.experiment import LEARNERS, MAX_SEEDS, ROUNDS, SHIFTS
from labelshift.ui.recipes import TRAJECTORY_FILE, bundle_argument

_DRAWN = "drawn"
_MOST_ROUNDS = 100_000


@dataclass
class _Choices:
    shifts: Sequence[str] = sweep.PAPER_SHIFTS
    learners: Sequence[str] = sweep.LEARNERS
    n_rounds: int = 20_000
    n_seeds: int = 3


def choose_sweep(bundles: Sequence[Bundle]) -> tuple[dict[str, str | Trajectory], RaceConfig]:
    """The shifts by name, and all the other settings."""
    choices: _Choices = st.session_state.setdefault("board-choices", _Choices())

    def tied(name: str, suffix: object = "") -> dict[str, Any]:
        value = getattr(choices, name)
        value = [item for item in value if item in offered] if name == "shifts" else value
        return state.widget(f"board-{name}{suffix}", value, lambda new: setattr(choices, name, new))

    offered: dict[str, str | Trajectory] = {shift: shift for shift in SHIFTS}
    drawing = state.visit().history.drawn
    if drawing and len({bundle.class_names for bundle in bundles}) == 1:
        offered[_DRAWN] = drawing
    show_learner_pills(
        "Learners",
        "board-learners",
        [name for name in LEARNERS if not name.startswith("gaptron:")],
        choices.learners,
        lambda names: setattr(choices, "learners", names),
    )
    widgets.multiselect(
        "Shifts",
        list(offered),
        format_func=shift_title,
        help="Once you have drawn a shift on the Race page, it is offered here too.",
        **tied("shifts", len(offered)),
    )
    st.button(
        "The paper's seven shifts",
        size="small",
        disabled={*choices.shifts} == {*sweep.PAPER_SHIFTS},
        on_click=lambda: setattr(choices, "shifts", sweep.PAPER_SHIFTS),
    )
    st.select_slider(
        "Rounds",
        [n_rounds for n_rounds in ROUNDS if n_rounds <= _MOST_ROUNDS],
        format_func="{:,}".format,
        help="The paper's table has 100,000.",
        **tied("n_rounds"),
    )
    st.slider("Seeds", 1, MAX_SEEDS, **tied("n_seeds"))
    settings = RaceConfig(
        learners=tuple(name for name in LEARNERS if name in choices.learners),
        n_rounds=choices.n_rounds,
        n_seeds=choices.n_seeds,
        calibration=state.experiment().settings.calibration,
    )
    return {name: offered[name] for name in choices.shifts if name in offered}, settings


def command_line(
    bundles: Sequence[Bundle], shifts: Mapping[str, str | Trajectory], settings: RaceConfig
) -> str:
    """The command that gives the same table."""
    flags = {
        "shifts": ",".join(TRAJECTORY_FILE if name == _DRAWN else name for name in shifts),
        "learners": ",".join(settings.learners),
        "rounds": settings.n_rounds,
        "seeds": settings.n_seeds,
        "calibration": settings.calibration,
        "jobs": -1,
        "out": "leaderboard.csv",
    }
    words = [word for name, value in flags.items() for word in (f"--{name}", str(value))]
    return shlex.join(
        ["labelshift", "sweep", *(bundle_argument(bundle.id) for bundle in bundles), *words]
    )
