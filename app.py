"""The app's entry point."""

# Plotly uses pandas if it is among the modules, even while another visitor is still importing it.
import pandas  # noqa: F401
import streamlit as st

from labelshift.ui.shell.frame import run_page
from labelshift.warming import compile_behind


def main() -> None:
    """Run the page that the address names."""
    run_page()
    compile_behind()


# A callable entry point stops Streamlit from running a file of `pages/` alone on a cold deep link.
app = st.App(main)
