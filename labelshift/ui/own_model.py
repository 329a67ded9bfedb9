"""Making a visitor's validation table the model of every page."""

import streamlit as st

from labelshift import paths
from labelshift.errors import InputError
from labelshift.tables.importing import bundle_of
from labelshift.tables.rows import Reading
from labelshift.ui import state
from labelshift.ui.text import show_error


def show_adoption(validation: Reading, log: Reading | None) -> None:
    """A button. A fully labelled log becomes the test rows; otherwise the table is halved."""
    test = log if log is not None and (log.labels >= 0).all() else None
    with st.container(horizontal=True, vertical_alignment="center"):
        is_wanted = st.button(
            "Use this model on every page",
            icon=":material/dataset:",
            type="secondary" if log else "primary",
        )
        rows = "The log's labelled rows become" if test else "Half of each class becomes"
        st.caption(f"Race it, and check its assumptions. {rows} the test rows.", width="stretch")
    if is_wanted:
        try:
            state.visit().add_upload(bundle_of("upload", validation, test))
        except InputError as error:
            show_error(error)
        else:
            st.session_state.lesson = None
            st.switch_page(paths.app_root() / "pages/data.py")
