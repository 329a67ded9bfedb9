"""Going from one page to another."""

from pathlib import Path

import streamlit as st

from labelshift import paths
from labelshift.ui.session import current
from labelshift.ui.settings.base import Settings
from labelshift.ui.settings.shared import View


def script(page: type[Settings]) -> Path:
    """The script of the page that has these settings."""
    return paths.app_root() / f"pages/{page.name}.py"


def go_to(page: type[Settings], *settings: Settings, lesson: str = "") -> None:
    """Open a page with these settings, and with this lesson or with none."""
    session = current()
    session.open(*settings, session[View].changed(lesson=lesson))
    if st.session_state.page.settings is page:
        st.rerun()
    st.switch_page(script(page))
