"""Streamlit's selection widgets, taking what they first show as `value`, as its sliders do."""

from collections.abc import Sequence
from typing import Any

import streamlit as st


def selectbox(label: str, options: Sequence[Any], *, value: Any, **arguments: Any) -> None:
    """`st.selectbox`."""
    st.selectbox(label, options, index=options.index(value), **arguments)


def multiselect(label: str, options: Sequence[Any], *, value: Any, **arguments: Any) -> None:
    """`st.multiselect`."""
    st.multiselect(label, options, default=value, **arguments)


def pills(label: str, options: Sequence[Any], *, value: Any, **arguments: Any) -> None:
    """`st.pills`."""
    st.pills(label, options, default=value, **arguments)


def segmented_control(label: str, options: Sequence[Any], *, value: Any, **arguments: Any) -> None:
    """`st.segmented_control`."""
    st.segmented_control(label, options, default=value, **arguments)
