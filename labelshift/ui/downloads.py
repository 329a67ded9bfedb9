"""Published predictions that are chosen but not yet on this machine."""

import streamlit as st

from labelshift.data.fetching import fetch
from labelshift.data.published import PUBLISHED
from labelshift.errors import InputError
from labelshift.ui import state
from labelshift.ui.pickers import bundle_title
from labelshift.ui.provenance import show_facts
from labelshift.ui.text import literal, show_error


def show_download(bundle_id: str) -> None:
    """Stands in for the page: what the download is, and the button that starts it."""
    entry, visit = PUBLISHED[bundle_id], state.visit()
    st.title(literal(bundle_title(bundle_id)), anchor=False)
    with st.container(border=True, width=760):
        st.write(
            f"These predictions, for {len(entry.class_names)} classes, are published by others, so "
            "they do not ship with labelshift. One download makes them work on every page."
        )
        with st.container(horizontal=True):
            is_wanted = st.button(
                f"Download {entry.size}",
                icon=":material/download:",
                type="primary",
            )
            st.button(
                f"Back to {literal(bundle_title(visit.experiment.bundle_id))}",
                type="tertiary",
                on_click=visit.choose_bundle,
                args=[visit.experiment.bundle_id],
            )
        status = st.empty()
        show_facts(entry.provenance)
        st.caption(
            "The files are pinned to a commit, and checked against their hashes before they are "
            f"opened. From a terminal: `labelshift fetch {bundle_id}`"
        )
    if is_wanted:
        try:
            status.progress(0.0, "Connecting")
            fetch(bundle_id, _Bar(status))
            st.rerun()
        except InputError as error:
            with status:
                show_error(error)


class _Bar:
    """Redraws only when the percentage changes."""

    def __init__(self, place: "st.delta_generator.DeltaGenerator") -> None:
        self._place, self._percent = place, -1

    def __call__(self, share: float) -> None:
        if (percent := int(100 * share)) != self._percent:
            self._percent = percent
            self._place.progress(percent, f"Downloading: {percent}%")
