"""Going from one page to another."""

from pathlib import Path

import streamlit as st

from labelshift import paths
from labelshift.ui.session import current
from labelshift.ui.settings.base import Settings


def script(page: type[Settings]) -> Path:
    """The script of the page that has these settings."""
    return paths.app_root() / f"pages/{page.name}.py"


def go_to(page: type[Settings], *settings: Settings) -> None:
    """Open a page with these settings."""
    current().open(*settings)
    if st.session_state.page.settings is page:
        st.rerun()
    st.switch_page(script(page))
