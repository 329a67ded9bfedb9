"""A part of a page that redraws itself until its jobs are over."""

from collections.abc import Callable, Sequence

import streamlit as st

from labelshift.ui.jobs import Watched

_JOBS_AT_ONCE = 2


def watch(jobs: Sequence[Watched], seconds: float = 0.0) -> None:
    """Keep the first unfinished jobs going. The others wait their turn."""
    for job in [job for job in jobs if job.running][:_JOBS_AT_ONCE]:
        job.watch(seconds / _JOBS_AT_ONCE)


def show_live(jobs: Sequence[Watched], draw: Callable[[], object], every: float) -> None:
    """Call `draw` now, and then at this interval in seconds while any job is running."""
    was_running = any(job.running for job in jobs)

    @st.fragment(run_every=every if was_running else None)
    def live() -> None:
        watch(jobs)
        if any(job.running for job in jobs) != was_running:
            st.rerun()  # Only a full run can start or end the timer.
        draw()

    live()
