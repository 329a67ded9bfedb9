"""The browser's address. It opens a session's experiment, and follows that from then on."""

import json

import streamlit as st

from labelshift.errors import InputError
from labelshift.experiment.deployment import deploy
from labelshift.experiment.race import schedule_of
from labelshift.ui import links, state
from labelshift.ui.experiment import Experiment
from labelshift.ui.text import show_error
from labelshift.ui.visit import load


def read(page: str) -> None:
    """Note the page, and in a session's first run open the experiment that the address holds."""
    previous = st.session_state.get("page")
    st.session_state.update(page=page, arrived=page != previous)
    if previous is None and (token := st.query_params.get(links.PARAMETER)) is not None:
        try:
            state.visit().open(_checked(links.decode(token)))
        except InputError as error:
            st.session_state.refused_link = state.experiment(), str(error)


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


def _checked(linked: Experiment) -> Experiment:
    deployment = deploy(load(linked.bundle_id), linked.settings.calibration)
    # Refuses classes or a drawing that do not fit the bundle, as the race itself would.
    schedule_of(deployment, linked.settings, linked.settings.n_rounds)
    return linked
