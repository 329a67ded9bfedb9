"""Dialogs that stay open when the page reruns behind them, as it does when a race ends."""

from collections.abc import Callable

import streamlit as st


def button(label: str, icon: str, dialog: Callable[[], None]) -> None:
    """A button that opens the dialog."""
    st.button(
        label, icon=icon, size="small", on_click=lambda: st.session_state.update(dialog=dialog)
    )


def close() -> None:
    """Forget the open dialog. It goes with the next run."""
    st.session_state.pop("dialog", None)


def show_open() -> None:
    """Show the open dialog, if there is one."""
    if "dialog" in st.session_state:
        st.session_state.dialog()
