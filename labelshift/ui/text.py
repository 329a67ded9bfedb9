"""Users' text on a page."""

import re

import streamlit as st

from labelshift.errors import InputError


def literal(text: object) -> str:
    r"""Escape Markdown, so that the text shows as it was typed.

    >>> print(literal("*a* costs $5"))
    \*a\* costs \$5
    """
    # Emoji and icon codes are found after unescaping, so an invisible joiner has to break them.
    joined = re.sub(r":(?=[\w+/-]+[:\[])", ":\u2060", " ".join(str(text).split()))
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", joined)


def show_error(error: InputError | str) -> None:
    """Say what went wrong and what to do."""
    st.error(literal(error), icon=":material/error:")
