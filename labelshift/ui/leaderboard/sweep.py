"""The leaderboard's sweep as a job. A cell that any visitor has run is not run again."""

import threading
from itertools import islice

import pandas as pd
from cachetools import LRUCache

from labelshift.data.bundle import Bundle
from labelshift.experiment.races.config import RaceConfig
from labelshift.experiment.sweeps.cells import plan_cells, run_cells
from labelshift.progress import Work
from labelshift.ui.settings.race import LeaderboardSettings

_lock = threading.Lock()
_known: LRUCache[str, float] = LRUCache(100_000)


def run_sweep(
    bundles: tuple[Bundle, ...], calibration: str, settings: LeaderboardSettings
) -> Work[pd.DataFrame]:
    """The table, filled in cell by cell."""
    shared = {name: value for name, value in settings.arguments().items() if name != "shifts"}
    config = RaceConfig(**shared, calibration=calibration)
    cells = plan_cells(bundles, settings.named_shifts(bundles), config)
    with _lock:
        errors = {cell.key: _known[cell.key] for cell in cells if cell.key in _known}
    for step in run_cells(cells, errors):
        with _lock:
            _known.update(islice(reversed(errors.items()), 1))
        yield step
