"""Identical requests share one job, which each visitor can still stop for themselves."""

import threading
import uuid
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

import streamlit as st

from labelshift.ui.jobs import Job, Steps

_Result = TypeVar("_Result")

_FIRST_WAIT_SECONDS = 0.25
_MOST_RESULTS_KEPT = 48

_lock = threading.Lock()
# An unfinished job holds its streams, so it lives only as long as some visitor wants it.
_wanted: WeakValueDictionary[Hashable, Job[Any]] = WeakValueDictionary()
_finished: OrderedDict[Hashable, Job[Any]] = OrderedDict()


def shared_job(request: Hashable, steps: Callable[[], Steps[_Result]]) -> Job[_Result]:
    """The job that answers this request, for whoever asks."""

    def remembered(work: Steps[_Result]) -> Steps[_Result]:
        yield from work
        with _lock:
            if done := _wanted.get(request):
                _finished[request] = done
            while len(_finished) > _MOST_RESULTS_KEPT:
                _finished.popitem(last=False)

    with _lock:
        job = _wanted.get(request)
        if job is None or job.error:
            job = _wanted[request] = Job(remembered(steps()))
        if request in _finished:
            _finished.move_to_end(request)
    return job


class Seat(Generic[_Result]):
    """One visitor's view of a job. While it is stopped, it keeps what it last saw."""

    def __init__(self, job: Job[_Result]) -> None:
        self.id, self._job = uuid.uuid4().hex, job
        self._held: tuple[_Result | None, float] | None = None

    @property
    def stopped(self) -> bool:
        """Whether this visitor has pressed Stop."""
        return self._held is not None

    @property
    def result(self) -> _Result | None:
        """The result so far."""
        return self._held[0] if self._held else self._job.result

    @property
    def progress(self) -> float:
        """The share done."""
        return self._held[1] if self._held else self._job.progress

    @property
    def error(self) -> str | None:
        """Why there will be no result."""
        return self._job.error

    @property
    def finished(self) -> bool:
        """Whether the result is final."""
        return self._job.finished and not self.stopped

    @property
    def running(self) -> bool:
        """Whether more is on its way."""
        return self._job.running and not self.stopped

    def watch(self, seconds: float = 0.0) -> None:
        """Keep the work going, and wait this long for it to end."""
        if not self.stopped:
            self._job.watch(seconds, self.id)

    def stop(self) -> None:
        """The work pauses at once, unless another visitor is watching it."""
        self._job.leave(self.id)
        if self._job.progress < 1:
            self._held = self._job.result, self._job.progress

    def resume(self) -> None:
        """Let the next `watch` carry on."""
        self._held = None


def own_job(
    name: str, request: Hashable, steps: Callable[[], Steps[_Result]], *, private: bool = False
) -> Seat[_Result]:
    """The visitor's job of this name. When the request changes, they leave the stale one.

    A private job is never kept for others, so it ends with the visit.
    """
    if st.session_state.get(f"{name}-of") != request:
        if name in st.session_state:
            st.session_state[name].stop()
        job = Job(steps()) if private else shared_job((name, request), steps)
        st.session_state.update({name: Seat(job), f"{name}-of": request})
        st.session_state[name].watch(_FIRST_WAIT_SECONDS)
    return st.session_state[name]
