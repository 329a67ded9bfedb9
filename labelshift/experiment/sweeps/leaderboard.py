"""A sweep's cells as a table: mean errors, their standard errors, and who leads."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from labelshift.arrays import Floats
from labelshift.experiment.sweeps.cells import Cell
from labelshift.learners.roster import find_learner


def leaderboard(cells: Sequence[Cell], errors: Mapping[str, float]) -> pd.DataFrame:
    """One row for each bundle, shift and learner, over the seeds that have run.

    `behind` is the error minus that of the best learner which is told neither labels nor the mix.
    It is taken stream by stream, so its standard error is free of the noise that learners share.
    """
    races: dict[tuple[str, str, int], dict[str, list[float]]] = {}
    for cell in cells:
        race = races.setdefault((cell.bundle.id, cell.shift_name, cell.config.n_rounds), {})
        race.setdefault(cell.learner, []).append(errors.get(cell.key, np.nan))
    rows = []
    for (bundle_id, shift, n_rounds), race in races.items():
        runs = {name: np.array(values) for name, values in race.items()}
        means = {name: _mean_and_error(values) for name, values in runs.items()}
        started = [name for name in runs if not np.isnan(runs[name]).all()]
        rivals = [name for name in started if find_learner(name).is_label_free] or started
        best = min(rivals, key=lambda name: means[name][0], default=next(iter(runs)))
        for name, values in runs.items():
            gap = _mean_and_error(values - runs[best])
            n_seeds = np.count_nonzero(~np.isnan(values))
            rows.append((bundle_id, shift, name, *means[name], *gap, n_seeds, n_rounds))
    figures = ("error", "error_se", "behind", "behind_se", "seeds", "rounds")
    return pd.DataFrame(rows, columns=["bundle", "shift", "learner", *figures])


def leads(table: pd.DataFrame) -> pd.Series:
    """The rows of the best label-free learners, and of those tied with them in a paired t-test."""
    from scipy.special import stdtrit

    is_rival = np.array([find_learner(name).is_label_free for name in table["learner"]])
    margins = stdtrit(table["seeds"] - 1, 0.975) * table["behind_se"]
    return (table["behind"] <= margins.fillna(0)) & is_rival


def _mean_and_error(values: Floats) -> tuple[float, float]:
    known = values[~np.isnan(values)]
    mean = known.mean() if len(known) else np.nan
    return float(mean), float(known.std(ddof=1) / len(known) ** 0.5 if len(known) > 1 else np.nan)
