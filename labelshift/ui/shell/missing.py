"""What stands in for a page whose bundle must first be downloaded or uploaded."""

from functools import lru_cache, partial

import streamlit as st

from labelshift.data.fetching import fetch
from labelshift.data.published import PUBLISHED
from labelshift.errors import InputError
from labelshift.ui.common.navigation import script
from labelshift.ui.common.provenance import show_facts
from labelshift.ui.common.text import literal, show_error
from labelshift.ui.common.titles import bundle_title
from labelshift.ui.session import current
from labelshift.ui.settings.data import UPLOADS_END, YourDataSettings
from labelshift.ui.settings.shared import Compared, Model


def show_missing(bundle_id: str) -> None:
    """Say what is missing, and offer to get it or to go without it."""
    if bundle_id not in PUBLISHED:
        st.title("This page needs an uploaded table", anchor=False)
        with st.container(border=True, width=760):
            st.write(
                f"{UPLOADS_END} Upload the same table under Your data, and choose **Use this model "
                "on every page**. All the other settings are kept for it."
            )
            with st.container(horizontal=True, vertical_alignment="center"):
                st.page_link(script(YourDataSettings), label="Go to Your data →")
                _show_way_back(bundle_id)
        return
    entry = PUBLISHED[bundle_id]
    st.title(literal(bundle_title(bundle_id)), anchor=False)
    with st.container(border=True, width=760):
        st.write(
            f"These predictions, for {len(entry.class_names)} classes, are published by others, so "
            "they do not ship with labelshift. One download makes them work on every page."
        )
        with st.container(horizontal=True):
            label = f"Download {entry.size}"
            is_wanted = st.button(label, icon=":material/download:", type="primary")
            _show_way_back(bundle_id)
        status = st.empty()
        show_facts(entry.provenance)
        st.caption(
            "The files are pinned to a commit, and checked against their hashes before they are "
            f"opened. From a terminal: `labelshift fetch {bundle_id}`"
        )
    if is_wanted:
        status.progress(0, "Connecting")

        # The cache skips a redraw unless the percentage has changed.
        @lru_cache(maxsize=1)
        def draw(percent: int) -> None:
            status.progress(percent, f"Downloading: {percent}%")

        try:
            fetch(bundle_id, lambda share: draw(int(100 * share)))
            st.rerun()
        except InputError as error:
            with status:
                show_error(error)


def _show_way_back(bundle_id: str) -> None:
    session = current()
    if bundle_id == session[Model].bundle:
        label = f"Back to {literal(bundle_title(session.ready_bundle))}"
        action = partial(session.choose_bundle, session.ready_bundle)
    else:
        others = tuple(name for name in session[Compared].bundles if name != bundle_id)
        label, action = "Go on without it", partial(session.change, Compared, bundles=others)
    st.button(label, type="tertiary", on_click=action)
