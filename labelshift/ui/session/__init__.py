"""What the server keeps for one visitor."""

import streamlit as st

from labelshift.ui.session.session import Session


def current() -> Session:
    """This visitor's session."""
    if "session" not in st.session_state:
        st.session_state.session = Session()
    return st.session_state.session
