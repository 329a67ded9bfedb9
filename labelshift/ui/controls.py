"""The race's own controls, for the sidebar."""

from collections.abc import Callable, Sequence

import streamlit as st

from labelshift.experiment.deployment import Deployment
from labelshift.experiment.races.config import MAX_SEED, POOLS
from labelshift.learners.roster import find_learner
from labelshift.ui import state, widgets
from labelshift.ui.experiment import LEARNERS, MAX_SEEDS, ROUNDS, STEP_SCALES, batch_sizes


def show_controls(deployment: Deployment) -> None:
    """Learners, rounds, seeds and steps; the rarer settings are folded away."""
    settings = state.experiment().settings
    _show_learners("Learners", [name for name in LEARNERS if not name.startswith("gaptron:")])
    if settings.is_recorded:
        n_rounds = state.experiment().race_settings(deployment.bundle).n_rounds
        st.caption(f"All {n_rounds:,} recorded rounds. Seeds change only Gaptron's guesses.")
    else:
        st.select_slider(
            "Rounds",
            ROUNDS,
            format_func="{:,}".format,
            **state.widget("n_rounds", settings.n_rounds, _choose_rounds),
        )
    st.slider(
        "Seeds",
        1,
        MAX_SEEDS,
        help="Each seed draws one stream, which all learners share. Lines are means, and bands "
        "run from the lowest seed to the highest.",
        **state.setting("n_seeds"),
    )
    for owner in ("OGD", "Gaptron"):
        if any(name.startswith(owner.lower()) for name in settings.learners):
            st.select_slider(
                f"{owner} step size",
                STEP_SCALES,
                format_func=lambda scale: "theory" if scale == 1 else f"{scale:g} \u00d7 theory",
                help="The bound is redrawn for the step that you choose.",
                **state.setting(f"{owner.lower()}_step_scale"),
            )
    with st.expander("More settings"):
        rows = [name for name in LEARNERS if name.startswith("gaptron:")]
        _show_learners("Gaptron's other settings", rows)
        _show_pair(deployment)
        widgets.selectbox(
            "Stream from",
            POOLS,
            format_func=lambda pool: f"{pool.capitalize()} rows",
            help="The paper streams the test rows. The theorems apply exactly to the validation "
            "rows, which the learners know.",
            disabled=settings.is_recorded,
            **state.setting("stream_from"),
        )
        widgets.selectbox(
            "Rows a round",
            batch_sizes(settings.n_rounds),
            help="The rows of a round share one p. Gaptron takes them one at a time.",
            **state.widget(
                f"batch-{settings.n_rounds}",
                settings.batch_size,
                lambda new: state.visit().change(batch_size=new),
            ),
        )
        st.number_input("First seed", 0, MAX_SEED, **state.setting("seed"))


def _show_learners(label: str, offered: list[str]) -> None:
    visit = state.visit()
    racing = visit.experiment.settings.learners
    show_learner_pills(
        label, f"learners-{offered[0]}", offered, racing, lambda names: visit.change(learners=names)
    )


def show_learner_pills(
    label: str,
    name: str,
    offered: Sequence[str],
    current: Sequence[str],
    apply: Callable[[tuple[str, ...]], None],
) -> None:
    """Pills for some of the learners. `apply` gets all the chosen ones, offered here or not."""

    def choose(names: list[str]) -> None:
        if chosen := {*current} - {*offered} | {*names}:
            apply(tuple(learner for learner in LEARNERS if learner in chosen))
        else:
            st.toast("At least one learner must stay.")

    widgets.pills(
        label,
        offered,
        selection_mode="multi",
        size="small",
        format_func=lambda learner: find_learner(learner).title,
        help="\n".join(
            f"- **{spec.title}.** {spec.description}"
            for spec in map(find_learner, offered)
            if spec.name == "window:100" or not spec.name.startswith("window")
        ),
        **state.widget(name, [learner for learner in offered if learner in current], choose),
    )


def _choose_rounds(n_rounds: int) -> None:
    batch_size = min(state.experiment().settings.batch_size, batch_sizes(n_rounds)[-1])
    state.visit().change(n_rounds=n_rounds, batch_size=batch_size)


def _show_pair(deployment: Deployment) -> None:
    settings, names = state.experiment().settings, deployment.bundle.class_names
    first, second = deployment.class_pair(settings.classes)

    # Choosing the other one of the pair swaps the two.
    def choose_first(new: int) -> None:
        state.visit().change(classes=(new, first if new == second else second))

    def choose_second(new: int) -> None:
        state.visit().change(classes=(second if new == first else first, new))

    for label, value, apply in (("First", first, choose_first), ("Second", second, choose_second)):
        widgets.selectbox(
            f"{label} dominant class",
            range(len(names)),
            format_func=names.__getitem__,
            disabled=settings.is_recorded or not isinstance(settings.shift, str),
            help="The presets move between two mixes, in each of which one class is the most "
            "common. By default these are the two that the model confuses most.",
            **state.widget(f"{label}-class-{deployment.bundle.id}", value, apply),
        )
