"""Splitting a log into calendar periods, or into blocks of rows if it has no dates."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from labelshift.arrays import Ints
from labelshift.errors import InputError, Remedy
from labelshift.tables.hints import PERIOD_UNITS

_CODES = dict(zip(PERIOD_UNITS, "hDWMQY", strict=True))
MAX_PERIODS = 1_000
_USUAL_PERIODS, _USUAL_ROWS, _MOST_BLOCKS = 45, 200, 20


@dataclass(frozen=True)
class Periods:
    """Period i holds the rows from `edges[i]` to `edges[i + 1]` in time order, and may have none.

    `starts` has each period's first date, or each block's first row number.
    """

    unit: str
    names: list[str]
    starts: NDArray[Any]
    edges: Ints

    @property
    def is_dated(self) -> bool:
        """Whether they are calendar periods."""
        return self.unit in PERIOD_UNITS


def cut_periods(times: NDArray[Any] | None, n_rows: int, unit: str | None) -> Periods:
    """Split by sorted times. The default unit is the finest that does not give too many periods."""
    if times is None or times.dtype.kind != "M":
        if unit is not None:
            raise InputError(f"The log has no dates to split it by {unit}.", Remedy.NAME_TIME)
        n_blocks = int(np.clip(n_rows // (2 * _USUAL_ROWS), 1, _MOST_BLOCKS))
        edges = np.arange(n_blocks + 1) * n_rows // n_blocks
        names = [f"rows {a + 1:,} to {b:,}" for a, b in pairwise(edges)]
        return Periods("block", names, edges[:-1] + 1, edges)
    ends = {name: [pd.Period(t, code) for t in times[[0, -1]]] for name, code in _CODES.items()}
    sizes = {name: (last - first).n + 1 for name, (first, last) in ends.items()}
    if unit is None:
        has_hours = np.any(times != times.astype("datetime64[D]"))
        most = np.clip(n_rows // _USUAL_ROWS, 14, _USUAL_PERIODS)
        unit = next((name for name in PERIOD_UNITS[not has_hours :] if sizes[name] <= most), "year")
    if sizes[unit] > MAX_PERIODS:
        raise InputError(
            f"From {ends['day'][0]} to {ends['day'][1]} there are {sizes[unit]:,} {unit}s, and the "
            f"limit is {MAX_PERIODS:,}. Choose a longer period, or correct the dates."
        )
    spans = pd.period_range(*ends[unit])
    starts = spans.start_time.to_numpy(times.dtype)
    names = [f"week of {span.start_time.date()}" if unit == "week" else str(span) for span in spans]
    return Periods(unit, names, starts, np.append(np.searchsorted(times, starts), n_rows))
