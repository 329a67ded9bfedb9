"""Who computes next. The job that has had the least time goes first, so a huge one starves none."""

import itertools
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# A piece of work this long, such as a compilation, no longer keeps the others waiting.
_LONG_SECONDS = 1.0


class Turns:
    """Lets a few pieces of work run at once. More would only slow down the pages themselves."""

    def __init__(self, n_at_once: int) -> None:
        self._n_at_once, self._numbers = n_at_once, itertools.count()
        self._changed = threading.Lock()
        self._waiting: dict[tuple[float, int], threading.Event] = {}
        self._began: dict[tuple[float, int], float] = {}

    @contextmanager
    def turn(self, seconds_had: float) -> Iterator[None]:
        """Wait until there is room, and nobody who has had less time is waiting."""
        ticket, called = (seconds_had, next(self._numbers)), threading.Event()
        with self._changed:
            self._waiting[ticket] = called
        self._call_next()
        while not called.wait(_LONG_SECONDS):
            self._call_next()
        try:
            yield
        finally:
            with self._changed:
                del self._began[ticket]
            self._call_next()

    def _call_next(self) -> None:
        with self._changed:
            now = time.monotonic()
            n_busy = sum(now < began + _LONG_SECONDS for began in self._began.values())
            for ticket in sorted(self._waiting)[: max(self._n_at_once - n_busy, 0)]:
                self._began[ticket] = now
                self._waiting.pop(ticket).set()


CORES = Turns(
    len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
)
