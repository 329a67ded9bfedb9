"""Components made of the plain scripts and styles in `assets/web/`."""

from functools import cache
from typing import Any

import streamlit as st

from labelshift import paths


@cache
def read(*names: str) -> str:
    """The files' text, joined. A component takes one script, so they share a scope."""
    return "\n".join((paths.assets() / "web" / name).read_text("utf-8") for name in names)


def mount(name: str, parts: tuple[str, ...], **arguments: Any) -> None:
    """Show the component in the folder `name`, whose script is the common one plus these parts."""
    component = st.components.v2.component(
        f"labelshift_{name}",
        html=read(f"{name}/{name}.html"),
        css=read("common.css", f"{name}/{name}.css"),
        js=read("common.js", *(f"{name}/{part}.js" for part in (*parts, name))),
    )
    component(key=name, **arguments)


def add_style(name: str) -> None:
    """Apply a style sheet to the page."""
    st.html(f"<style>{read(name)}</style>")
