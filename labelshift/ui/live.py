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
    is_redraw = False

    @st.fragment(run_every=every if was_running else None)
    def live() -> None:
        nonlocal is_redraw
        watch(jobs)
        if any(job.running for job in jobs) != was_running:
            st.rerun()  # Only a full run can start or end the timer.
        is_blank = not any(job.progress for job in jobs)
        draw()
        # Waiting first would dim the page, and the next timer could drop this drawing unsent.
        if is_redraw:
            wait_for_redraw(jobs, is_blank)
        is_redraw = True

    live()


def wait_for_redraw(jobs: Sequence[Watched], is_blank: bool) -> None:
    """On a crowded server, wait for this page's turn. First and final results do not wait."""

    def is_urgent() -> bool:
        has_begun = is_blank and any(job.progress for job in jobs)
        return has_begun or not any(job.running for job in jobs)

    if not is_urgent():
        moment = REDRAWS.reserve(time.monotonic())
        while not is_urgent() and (left := moment - time.monotonic()) > 0:
            watch(jobs, min(left, 0.4))
