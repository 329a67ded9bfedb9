"""Components made of the ES modules and styles in `assets/web/`."""

import json
from functools import cache
from typing import Any

import streamlit as st

from labelshift import paths


@cache
def read(*names: str) -> str:
    """The text of these files in `assets/web/`, joined."""
    return "\n".join((paths.assets() / "web" / name).read_text("utf-8") for name in names)


@cache
def script(name: str) -> str:
    """A component's one script: `loader.js`, called with its own modules and the common ones."""
    modules = sorted(
        f"{folder}/{file.name}"
        for folder in ("common", name)
        for file in (paths.assets() / "web" / folder).glob("[!.]*.js")
    )
    sources = json.dumps({module: read(module) for module in modules})
    return f'{read("loader.js")}\nexport default loadComponent("{name}/{name}.js", {sources});'


def mount(name: str, **arguments: Any) -> None:
    """Show the component in the folder `name`, which `name.js` exports as its default."""
    component = st.components.v2.component(
        f"labelshift_{name}",
        html=read(f"{name}/{name}.html"),
        css=read("common.css", f"{name}/{name}.css"),
        js=script(name),
    )
    component(key=name, **arguments)


def add_style(name: str) -> None:
    """Apply a style sheet to the page."""
    st.html(f"<style>{read(name)}</style>")
