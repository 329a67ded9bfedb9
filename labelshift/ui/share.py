"""The dialog that hands an experiment on: as a link, as Python and as a command."""

from urllib.parse import urlsplit

import streamlit as st

from labelshift.experiment.streams.trajectory import Trajectory
from labelshift.ui import dialogs, links, state
from labelshift.ui.keyframes import offer_trajectory
from labelshift.ui.recipes import UPLOAD_FILE, command_line, python_code


@st.dialog("Share this race", width="medium", on_dismiss=dialogs.close)
def show_share() -> None:
    """Each of the three gives the same numbers."""
    experiment, address = state.experiment(), st.context.url or ""
    token = links.encode(experiment)
    st.markdown("**Link.** It restores the settings, with the drawing and the seed.")
    if experiment.needs_upload:
        st.warning(
            "This race is on your own upload, which no link carries. Whoever opens it must upload "
            "the same table. For the Python and the command, first run "
            f"`labelshift import TABLE --out {UPLOAD_FILE}`."
        )
    if len(token) > links.MAX_TOKEN_LENGTH:
        st.warning("This shift is too detailed for a link. Share its file, below, instead.")
    else:
        st.code(f"{address}?{links.PARAMETER}={token}", language=None)
        if urlsplit(address).hostname in ("localhost", "127.0.0.1", "::1"):
            st.caption(
                "This address works on your machine only. For a class, start the app with "
                "`labelshift app --address 0.0.0.0` and open it by your machine's name."
            )
    st.markdown("**Python**")
    st.code(python_code(experiment), language="python")
    st.markdown("**Command**")
    class_names = state.visit().load(experiment.bundle_id).class_names
    st.code(command_line(experiment, class_names), language="bash", wrap_lines=True)
    if isinstance(experiment.settings.shift, Trajectory):
        st.caption("The Python and the command read the drawing from this file.")
        offer_trajectory(experiment.settings.shift)
