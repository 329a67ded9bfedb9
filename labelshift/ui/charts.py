"""Plotly figures on a page."""

from typing import Any

import streamlit as st


def show_chart(figure: Any, description: str, key: str | None = None) -> None:
    """Show a figure without Plotly's toolbar. The description is for screen readers."""
    st.plotly_chart(figure, config={"displayModeBar": False}, alt=description, key=key)
