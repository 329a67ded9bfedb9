"""The projector's view of a page that has a player. It lasts from page to page."""

import streamlit as st

from labelshift.ui import web


def show_switches() -> bool:
    """Returns whether the controls are folded away, so that the player can fill the screen."""
    presenting = st.toggle("Present", key="present", persist_state="session")
    folded = presenting and not st.toggle("Controls", key="controls")
    if presenting:
        web.add_style("presentation.css")
    if folded:
        web.add_style("folded.css")
    return folded
