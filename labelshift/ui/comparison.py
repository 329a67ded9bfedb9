"""The bundles that a page sets side by side."""

import streamlit as st

from labelshift.data.bundle import Bundle
from labelshift.errors import InputError
from labelshift.ui import state, widgets
from labelshift.ui.pickers import bundle_title, distinct_labels
from labelshift.ui.text import show_error


def choose_bundles(effect: str = "Each one adds a row, as in the paper's figures.") -> list[Bundle]:
    """The current bundle, then those that the visitor adds to the grid in the sidebar."""
    current = state.experiment().bundle_id
    titles = distinct_labels(
        {name: bundle_title(name) for name in state.visit().bundle_ids() if name != current}
    )
    chosen = [name for name in st.session_state.get("grid", []) if name in titles]
    with st.sidebar:
        widgets.multiselect(
            "Compare with",
            list(titles),
            format_func=titles.__getitem__,
            placeholder="Other models",
            help=effect,
            **state.widget(
                f"compare-{current}", chosen, lambda new: st.session_state.update(grid=new)
            ),
        )
    bundles = [state.visit().load(current)]
    for name in chosen:
        try:
            bundles.append(state.visit().load(name))
        except InputError as error:
            with st.sidebar:
                show_error(error)
    return bundles
