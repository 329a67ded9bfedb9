"""A part of a page that redraws itself until its jobs are over."""

import time
from collections.abc import Callable, Sequence

import streamlit as st

from labelshift.ui.jobs import Watched
from labelshift.ui.turns import REDRAWS

_JOBS_AT_ONCE = 2


def watch(jobs: Sequence[Watched], seconds: float = 0.0) -> None:
    """Keep the first unfinished jobs going. The others wait their turn."""
    for job in [job for job in jobs if job.running][:_JOBS_AT_ONCE]:
        job.watch(seconds / _JOBS_AT_ONCE)


def show_live(jobs: Sequence[Watched], draw: Callable[[], object], every: float) -> None:
    """Call `draw` now, and then at this interval in seconds while any job is running."""
    was_running = any(job.running for job in jobs)
    is_drawn = False

    @st.fragment(run_every=every if was_running else None)
    def live() -> None:
        nonlocal is_drawn
        watch(jobs)
        if is_drawn:
            _wait_for_redraw(jobs)
        is_drawn = True
        if any(job.running for job in jobs) != was_running:
            st.rerun()  # Only a full run can start or end the timer.
        draw()

    live()


def _wait_for_redraw(jobs: Sequence[Watched]) -> None:
    """On a crowded server, hold back until it is this page's turn or the work is over."""
    if any(job.running for job in jobs):
        moment = REDRAWS.reserve(time.monotonic())
        while any(job.running for job in jobs) and (left := moment - time.monotonic()) > 0:
            watch(jobs, min(left, 1.0))
