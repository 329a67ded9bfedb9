"""The lessons on a page: the cards that open them, and the banner above their experiment."""

import streamlit as st

from labelshift.ui.common.navigation import go_to
from labelshift.ui.lessons.course import LESSONS, lesson_of
from labelshift.ui.session import current
from labelshift.ui.settings.base import Settings
from labelshift.ui.settings.race import RaceSettings
from labelshift.ui.settings.shared import Model, View

_TO_TOP = "document.querySelector('[data-testid=stMain]').scrollTo(0, 0)"


def show_cards(*pages: type[Settings]) -> None:
    """The lessons that run on these pages. One click on a card runs its lesson."""
    cards = st.container(key=f"lessons-{pages[0].name}")
    for number, (key, lesson) in enumerate(LESSONS.items(), start=1):
        label = f"**{number}. {lesson.title}**\n\n{lesson.question}"
        if lesson.page in pages and cards.button(label, width="stretch", wrap=True):
            _open(key)


def show_own_race() -> None:
    """A button to the visitor's own race. If a lesson has taken its place, it is a fresh one."""
    if st.button("Or draw your own shift", icon=":material/draw:"):
        session = current()
        race, lesson = session[RaceSettings], LESSONS.get(session[View].lesson)
        if lesson_of(session[Model], race) or (lesson and lesson.page is RaceSettings):
            race = RaceSettings(shift=session.history.drawn or RaceSettings.shift)
        go_to(RaceSettings, race.changed(shift=RaceSettings.shift) if race.is_recorded else race)


def show_lesson(page: type[Settings]) -> None:
    """The two sentences of the open lesson, if it runs on this page."""
    session, keys = current(), list(LESSONS)
    if (key := session[View].lesson) not in LESSONS or LESSONS[key].page is not page:
        return
    lesson, number = LESSONS[key], keys.index(key) + 1
    with st.container(horizontal=True, vertical_alignment="center", key="lesson-banner"):
        text = f"**Lesson {number}: {lesson.title}.** {lesson.notice}"
        changed = any(session[type(settings)] != settings for settings in lesson.settings)
        st.markdown(text + " :orange-badge[You have changed the set-up]" * changed, width="stretch")
        # Streamlit keeps the scroll position of the page with the cards. This runs once per lesson.
        st.html(f"<script>/* {number} */ {_TO_TOP}</script>", unsafe_allow_javascript=True)
        if changed and st.button("Restore", size="small"):
            _open(key)
        if number < len(keys) and st.button("Next lesson", size="small"):
            _open(keys[number])
        st.button("Close", type="tertiary", on_click=lambda: session.change(View, lesson=""))


def _open(key: str) -> None:
    go_to(LESSONS[key].page, *LESSONS[key].settings, lesson=key)
