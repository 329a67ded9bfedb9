"""Work done behind the page, which shows whatever is ready."""

import logging
import math
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from functools import cache
from typing import Generic, Protocol, TypeAlias, TypeVar

from threadpoolctl import threadpool_limits

from labelshift.errors import InputError
from labelshift.ui.turns import CORES, rank


class _HasProgress(Protocol):
    @property
    def progress(self) -> float: ...


_Result = TypeVar("_Result")
_Partial = TypeVar("_Partial", bound=_HasProgress)

Steps: TypeAlias = Iterator[tuple[float, Callable[[], _Result | None]]]
"""After each small piece of work: the share done, and a way to get the result so far."""

_TURN_SECONDS = 0.1
_UNWATCHED_SECONDS = 3.0


class Watched(Protocol):
    """What a page needs of a `Job`, or of one visitor's seat at it."""

    @property
    def running(self) -> bool: ...

    @property
    def progress(self) -> float: ...

    def watch(self, seconds: float = 0.0) -> None: ...


class Job(Generic[_Result]):
    """It works only while it is watched, and takes turns with the other jobs.

    A closed tab or a page switch therefore ends the work within seconds, and coming back carries
    on from there with the same numbers.
    """

    def __init__(self, steps: Steps[_Result]) -> None:
        self.id = uuid.uuid4().hex
        self.result: _Result | None = None
        self.progress = 0.0
        self.error: str | None = None
        self._steps = steps
        self._over = threading.Event()
        self._working = threading.Lock()
        self._watched_at: dict[str, float] = {}
        self._seconds_had, self._asked_at = 0.0, time.monotonic()

    @property
    def finished(self) -> bool:
        """Whether the result is final."""
        return self._over.is_set() and self.error is None

    @property
    def running(self) -> bool:
        """Whether more is on its way."""
        return not self._over.is_set()

    def watch(self, seconds: float = 0.0, watcher: str = "") -> None:
        """Keep the work going, and wait this long for it to end."""
        if self.running:
            self._watched_at[watcher] = time.monotonic()
            if self._working.acquire(blocking=False):
                threading.Thread(target=self._run, name="job", daemon=True).start()
            self._over.wait(seconds)

    def leave(self, watcher: str) -> None:
        """Pause after the current piece of work, if nobody else is watching."""
        self._watched_at.pop(watcher, None)

    def _run(self) -> None:
        try:
            _keep_blas_to_one_thread()
            while self._take_turn():
                watched_at = max(self._watched_at.copy().values(), default=-math.inf)
                if self.progress < 1 and time.monotonic() > watched_at + _UNWATCHED_SECONDS:
                    return
        except InputError as error:
            self.error = str(error)
        except Exception as error:
            logging.getLogger(__name__).exception("A job failed")
            self.error = f"The work failed ({type(error).__name__}). The server's log has details."
        finally:
            self._working.release()
        self._over.set()

    def _take_turn(self) -> bool:
        """Work for a moment, and publish the result so far. Returns whether there is more."""
        with CORES.turn(rank(self._seconds_had, self.result is not None, self._asked_at)):
            began, used = time.monotonic(), time.thread_time()
            for progress, result in self._steps:
                if progress == 1 or time.monotonic() > began + _TURN_SECONDS:
                    self.result, self.progress = result(), progress
                    self._seconds_had += time.thread_time() - used
                    return True
        return False


def steps_of(work: Callable[[], Iterator[_Partial | float]]) -> Steps[_Partial]:
    """Steps from work that yields shares done, and results that know their own progress."""
    latest: _Partial | None = None

    def result() -> _Partial | None:
        return latest

    for step in work():
        if not isinstance(step, float):
            latest = step
        yield (step if isinstance(step, float) else step.progress), result


@cache
def _keep_blas_to_one_thread() -> None:
    """The matrices are tiny, and idle BLAS threads spin on cores that other visitors need."""
    import scipy.optimize  # noqa: F401  (It brings a BLAS of its own.)

    threadpool_limits(1, "blas")
