"""The lessons on a page: the cards that open them, and the banner above their experiment."""

import streamlit as st

from labelshift.ui.common.navigation import go_to
from labelshift.ui.lessons.course import LESSONS, Lesson, lesson_of
from labelshift.ui.session import current
from labelshift.ui.settings.base import PageSettings, Settings
from labelshift.ui.settings.race import RaceSettings, SetAside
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
    """A button to the visitor's own race. If a lesson has taken its place, it is brought back."""
    if not st.button("Or draw your own shift", icon=":material/draw:"):
        return
    session = current()
    if lesson := _lesson_on_race():
        chosen, aside = session[Model], session[SetAside]
        session.open(aside.model, aside.race, SetAside())
        if chosen not in lesson.settings:
            session.open(chosen)  # The visitor has picked this model since.
    if session[RaceSettings].is_recorded:
        session.change_shift(RaceSettings.shift)
    # Present would hide the editor.
    go_to(RaceSettings, session[View].changed(controls=session[View].present))


def show_lesson(settings: PageSettings) -> None:
    """The two sentences of the lesson that is open on this page, if there is one."""
    session, keys, key = current(), list(LESSONS), settings.lesson
    if key not in LESSONS:
        return
    lesson, number = LESSONS[key], keys.index(key) + 1
    with st.container(horizontal=True, vertical_alignment="center", key="lesson-banner"):
        text = f"**Lesson {number}: {lesson.title}.** {lesson.notice}"
        changed = any(session[type(each)] != each for each in lesson.settings)
        st.markdown(text + " :orange-badge[You have changed the set-up]" * changed, width="stretch")
        # Streamlit keeps the scroll position of the page with the cards. This runs once per lesson.
        st.html(f"<script>/* {number} */ {_TO_TOP}</script>", unsafe_allow_javascript=True)
        if changed and st.button("Restore", size="small"):
            _open(key)
        if number < len(keys) and st.button("Next lesson", size="small"):
            _open(keys[number])
        st.button(
            "Close", type="tertiary", on_click=lambda: session.change(type(settings), lesson="")
        )


def _lesson_on_race() -> Lesson | None:
    """The lesson that the Race shows, even if its banner has been closed."""
    model, race = current()[Model], current()[RaceSettings]
    return LESSONS.get(race.lesson or lesson_of(model, race))


def _open(key: str) -> None:
    session, lesson = current(), LESSONS[key]
    if lesson.page is RaceSettings and not _lesson_on_race():
        session.change(SetAside, model=session[Model], race=session[RaceSettings])
    go_to(lesson.page, *lesson.settings)
