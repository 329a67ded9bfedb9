"""Dates along an axis that counts rounds."""

import numpy as np
from numpy.typing import NDArray

from labelshift.arrays import Ints

_LEAST_TICKS, _MOST_TICKS = 4, 14
_FORMATS = {"Y": "%Y", "M": "%b %Y", "D": "%d %b", "h": "%d %b %H:%M", "m": "%H:%M"}


def date_ticks(dates: NDArray[np.datetime64]) -> list[tuple[int, str]]:
    """The rounds at which a year, month, day, hour or minute begins, with their labels.

    >>> date_ticks(np.arange("2013-06-30", "2013-10-09", dtype="datetime64[D]"))[:2]
    [(1, 'Jul 2013'), (32, 'Aug 2013')]
    """
    for unit in _FORMATS:
        starts = np.flatnonzero(np.diff(dates.astype(f"datetime64[{unit}]"))) + 1
        if len(starts) >= _LEAST_TICKS:
            break
    else:
        return [(0, date_labels(dates, np.array([1]))[0])]
    shown = starts[:: -(-len(starts) // _MOST_TICKS)]
    return [(int(t), _written(dates[t], _FORMATS[unit])) for t in shown]


def date_labels(dates: NDArray[np.datetime64], marks: Ints) -> list[str]:
    """The date at each mark, with the time of day where the run is short."""
    is_short = dates[-1] - dates[0] < np.timedelta64(14, "D")
    return [_written(date, "%d %b %Y" + " %H:%M" * bool(is_short)) for date in dates[marks - 1]]


def _written(date: np.datetime64, pattern: str) -> str:
    moment = date.astype("datetime64[s]").item()
    return str(date) if isinstance(moment, int) else moment.strftime(pattern).removeprefix("0")
