"""A race computed behind the page, which shows whatever is ready."""

import logging
import threading
import time
import uuid
from collections.abc import Iterator
from functools import cache

from threadpoolctl import threadpool_limits

from labelshift.data.bundle import Bundle
from labelshift.errors import InputError
from labelshift.experiment.race import Race
from labelshift.experiment.settings import Settings
from labelshift.experiment.standings import Standings

_PUBLISH_SECONDS = 0.1
_UNWATCHED_SECONDS = 10.0


class Job:
    """It works only while it is watched: `watch` starts or resumes it, and `stop` pauses it.

    A closed tab or a page switch therefore ends the work within seconds, and coming back carries
    on from there with the same numbers.
    """

    def __init__(self, bundle: Bundle, settings: Settings) -> None:
        self.id = uuid.uuid4().hex
        self.bundle, self.settings = bundle, settings
        self.standings: Standings | None = None
        self.progress = 0.0
        self.error: str | None = None
        self.stopped = False
        self._steps = self._work()
        self._over = threading.Event()
        self._working = threading.Lock()
        self._watched_at = 0.0

    @property
    def finished(self) -> bool:
        """Whether the standings are final."""
        return self._over.is_set() and self.error is None

    @property
    def running(self) -> bool:
        """Whether more is on its way."""
        return not self._over.is_set() and not self.stopped

    def watch(self, seconds: float = 0.0) -> None:
        """Keep the work going, and wait this long for it to end."""
        self._watched_at = time.monotonic()
        if self.running:
            if self._working.acquire(blocking=False):
                threading.Thread(target=self._run, name="race", daemon=True).start()
            self._over.wait(seconds)

    def stop(self) -> None:
        """Pause after the current block of rounds."""
        self.stopped = True

    def resume(self) -> None:
        """Let the next `watch` carry on."""
        self.stopped = False

    def _work(self) -> Iterator[None]:
        _keep_blas_to_one_thread()
        race, published_at = Race(self.bundle, self.settings), 0.0
        for progress in race.run():
            if progress == 1 or time.monotonic() > published_at + _PUBLISH_SECONDS:
                self.standings, self.progress = race.standings(), progress
                published_at = time.monotonic()
            if progress < 1:
                yield

    def _run(self) -> None:
        try:
            for _ in self._steps:
                if self.stopped or time.monotonic() > self._watched_at + _UNWATCHED_SECONDS:
                    return
        except InputError as error:
            self.error = str(error)
        except Exception as error:
            logging.getLogger(__name__).exception("A race failed")
            self.error = f"The race failed ({type(error).__name__}). The server's log has details."
        finally:
            self._working.release()
        self._over.set()


@cache
def _keep_blas_to_one_thread() -> None:
    """The matrices are tiny, and idle BLAS threads spin on cores that other visitors need."""
    import scipy.optimize  # noqa: F401  (It brings a BLAS of its own.)

    threadpool_limits(1, "blas")
