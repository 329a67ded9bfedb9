"""Learners by shifts, on any bundles."""

from functools import partial

import streamlit as st

from labelshift import paths
from labelshift.experiment.sweeps.text import idle_shifts, latex
from labelshift.tables.writing import defused
from labelshift.ui import board, board_controls, state
from labelshift.ui.comparison import choose_bundles
from labelshift.ui.live import show_live
from labelshift.ui.pickers import bundle_title
from labelshift.ui.sharing import own_job
from labelshift.ui.text import literal, show_error

bundles = choose_bundles("Each one adds a table.")
with st.sidebar:
    shifts, settings = board_controls.choose_sweep(bundles)

st.title("Leaderboard", anchor=False)
streams = f", ± its standard error over {settings.n_seeds} shared streams" * (settings.n_seeds > 1)
remarks = idle_shifts(list(shifts), settings.n_rounds)
remarks += " A recorded stream is replayed once, whole." * ("recorded" in shifts)
st.markdown(
    f"Percent error over {settings.n_rounds:,} rounds{streams}.{remarks} The stronger the colour, "
    "the closer to the best learner that sees no labels. **Click a cell to watch that race.**",
    width=900,
)
if not shifts:
    st.info("Choose at least one shift in the sidebar.")
    st.stop()
request = *bundles, *shifts.items(), settings
job = own_job("sweep-job", request, partial(board.sweep_steps, bundles, shifts, settings))


def show_table() -> None:
    """The cells so far."""
    if job.error:
        show_error(job.error)
        return
    table = job.result
    with st.container(key="board-status"):
        if job.finished and table is not None:
            for bundle_id, part in table.groupby("bundle", sort=False):
                st.markdown(
                    f"On {literal(bundle_title(bundle_id))}, {board.verdict(part)}", width=900
                )
        else:
            st.progress(job.progress, f"Running: {job.progress:.0%}", width=320)
    if table is not None and (clicked := board.show_board(table)) is not None:
        # The click may change the current bundle, and the table should still be here on return.
        compared = [bundle.id for bundle in bundles] if len(bundles) > 1 else []
        st.session_state.update(lesson=None, grid=compared)
        state.visit().open(board.race_of(table, clicked, shifts, settings))
        st.switch_page(paths.app_root() / "pages/race.py")


show_live([job], show_table, 0.7)
with st.container(horizontal=True):
    for label, name, make in (
        ("Table (CSV)", "leaderboard.csv", lambda: defused(job.result).to_csv(index=False)),
        ("Table (LaTeX)", "leaderboard.tex", lambda: latex(job.result, settings.calibration)),
    ):
        st.download_button(
            label,
            make,
            name,
            icon=":material/download:",
            on_click="ignore",
            disabled=not job.finished,
        )
with st.expander("How to read it, and how to run a larger one", type="compact"):
    st.markdown(
        "All learners meet the same streams, so the gap between two of them is known better than "
        "either error. Hover over a cell for its gap to the best, with that gap's own standard "
        "error. Bold marks the best, and those that a paired t-test (5%) cannot tell from it. "
        "Gaptron's error is that of its guesses, as played."
    )
    st.code(board_controls.command_line(bundles, shifts, settings), "bash", wrap_lines=True)
