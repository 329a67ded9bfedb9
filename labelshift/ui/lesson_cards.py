"""The lessons on a page: cards that open them, and the banner above their race."""

import streamlit as st

from labelshift import paths
from labelshift.ui import state
from labelshift.ui.lessons import LESSONS


def show_cards() -> None:
    """One click on a card runs its lesson."""
    cards = st.container(key="lessons")
    for number, (key, lesson) in enumerate(LESSONS.items(), start=1):
        label = f"**{number}. {lesson.title}**\n\n{lesson.question}"
        if cards.button(label, key=f"lesson-{key}", width="stretch", wrap=True):
            _open(key)
            st.switch_page(paths.app_root() / "pages/race.py")


def show_lesson() -> None:
    """The current lesson's two sentences. A link to a lesson's very race brings them along."""
    experiment, keys = state.experiment(), list(LESSONS)
    matching = next((key for key in keys if LESSONS[key].experiment == experiment), None)
    key = st.session_state.setdefault("lesson", matching)
    if key is None:
        return
    lesson, number = LESSONS[key], keys.index(key) + 1
    with st.container(horizontal=True, vertical_alignment="center", key="lesson-banner"):
        text = f"**Lesson {number}: {lesson.title}.** {lesson.notice}"
        changed = experiment != lesson.experiment
        st.markdown(text + " :orange-badge[You have changed this race]" * changed, width="stretch")
        if changed:
            st.button("Restore", size="small", on_click=_open, args=(key,))
        if number < len(keys):
            st.button("Next lesson", size="small", on_click=_open, args=(keys[number],))
        st.button("Close", type="tertiary", on_click=lambda: st.session_state.update(lesson=None))


def _open(key: str) -> None:
    st.session_state.lesson = key
    state.open_experiment(LESSONS[key].experiment)
