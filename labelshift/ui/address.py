"""The browser's address. It opens a session's experiment, and follows that from then on."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from labelshift.errors import InputError
from labelshift.experiment.deployment import deploy
from labelshift.experiment.streams.trajectory import Trajectory
from labelshift.ui import links, state
from labelshift.ui.experiment import Experiment
from labelshift.ui.text import show_error
from labelshift.ui.visit import needs_download


def read(page: str) -> None:
    """Note the page, and in a session's first run open the experiment that the address holds."""
    previous = st.session_state.get("page")
    st.session_state.update(page=page, arrived=page != previous)
    if previous is None and (token := st.query_params.get(links.PARAMETER)) is not None:
        with _refusal_noted():
            linked = links.decode(token)
            if linked.needs_upload:
                st.session_state.link_for_upload = linked
                raise InputError(
                    "It needs a table that was uploaded, and uploads stay in their own tab. Upload "
                    "the same table under Your data, and use it on every page: this race follows."
                )
            if needs_download(linked.bundle_id):
                state.visit().awaited = linked
            else:
                state.visit().open(_checked(linked))
    _open_awaited()


def _open_awaited() -> None:
    """Carry out the choice that waited for a download or an upload, if that has come."""
    visit = state.visit()
    linked = st.session_state.get("link_for_upload")
    if linked and linked.bundle_id == visit.experiment.bundle_id:
        visit.awaited = st.session_state.pop("link_for_upload")
    if (awaited := visit.awaited) and not needs_download(visit.chosen_id):
        visit.choose_bundle(visit.chosen_id)
        if isinstance(awaited, Experiment):
            with _refusal_noted():
                visit.open(_checked(awaited))


def parameter(name: str) -> str | None:
    """What a link to this page asked for, in the run that follows the click only."""
    return st.query_params.get(name) if st.session_state.arrived else None


def write() -> None:
    """Keep the experiment in the address, so that a reload loses nothing; or explain a bad link."""
    experiment = state.experiment()
    shown_instead, problem = st.session_state.get("refused_link", (None, ""))
    if shown_instead is experiment:
        show_error(f"This link could not be opened. {problem} You see the defaults instead.")
        return
    if isinstance(awaited := state.visit().awaited, Experiment):
        experiment = awaited
    token = links.encode(experiment)
    is_kept = experiment != Experiment() and len(token) <= links.MAX_TOKEN_LENGTH
    query = json.dumps(f"?{links.PARAMETER}={token}" if is_kept else "")
    # st.query_params would add a history entry each time, and so trap the Back button. The page's
    # name makes the script run again after a page switch, which clears the query.
    script = f"history.replaceState(history.state, '', location.pathname + {query})"
    with st.container(key="address"):
        st.html(
            f"<script>{script} // {st.session_state.page}</script>", unsafe_allow_javascript=True
        )


@contextmanager
def _refusal_noted() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        st.session_state.refused_link = state.experiment(), str(error)


def _checked(linked: Experiment) -> Experiment:
    """Refuses classes or a drawing that do not fit the bundle, as the race itself would."""
    deployment = deploy(state.visit().load(linked.bundle_id), linked.settings.calibration)
    deployment.class_pair(linked.settings.classes)
    if isinstance(linked.settings.shift, Trajectory):
        linked.settings.shift.check_classes(deployment.bundle.n_classes)
    return linked
