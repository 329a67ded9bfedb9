"""The lessons on a page: cards that open them, and the banner above their experiment."""

from collections.abc import Collection

import streamlit as st

from labelshift import paths
from labelshift.ui import state
from labelshift.ui.experiment import Experiment
from labelshift.ui.lab_controls import uses_model
from labelshift.ui.lessons import LESSONS

_TO_TOP = "document.querySelector('[data-testid=stMain]').scrollTo(0, 0)"


def show_cards(pages: Collection[str]) -> None:
    """The lessons that run on these pages. One click on a card runs its lesson."""
    cards = st.container(key=f"lessons-{min(pages)}")
    for number, (key, lesson) in enumerate(LESSONS.items(), start=1):
        label = f"**{number}. {lesson.title}**\n\n{lesson.question}"
        if lesson.page in pages and cards.button(label, width="stretch", wrap=True):
            _open(key)


def show_lesson(page: str) -> None:
    """The current lesson's two sentences. A link to a lesson's very race brings them along."""
    keys, current = list(LESSONS), state.experiment() if page == "race" else st.session_state[page]
    matching = next((key for key in keys if LESSONS[key].experiment == current), None)
    key = st.session_state.setdefault("lesson", matching)
    if key is None or LESSONS[key].page != page:
        return
    lesson, number = LESSONS[key], keys.index(key) + 1
    with st.container(horizontal=True, vertical_alignment="center", key="lesson-banner"):
        text = f"**Lesson {number}: {lesson.title}.** {lesson.notice}"
        changed = current != lesson.experiment or uses_model(page)
        st.markdown(text + " :orange-badge[You have changed the set-up]" * changed, width="stretch")
        # Streamlit keeps the scroll position of the page with the cards. This runs once a lesson.
        st.html(f"<script>/* {number} */ {_TO_TOP}</script>", unsafe_allow_javascript=True)
        if changed and st.button("Restore", size="small"):
            _open(key, page)
        if number < len(keys) and st.button("Next lesson", size="small"):
            _open(keys[number], page)
        st.button("Close", type="tertiary", on_click=lambda: st.session_state.update(lesson=None))


def _open(key: str, page: str = "") -> None:
    lesson, st.session_state.lesson = LESSONS[key], key
    if isinstance(lesson.experiment, Experiment):
        state.visit().open(lesson.experiment)
    else:
        st.session_state.update({lesson.page: lesson.experiment, f"{lesson.page}-real": False})
    if lesson.page == page:
        st.rerun()
    st.switch_page(paths.app_root() / f"pages/{lesson.page}.py")
