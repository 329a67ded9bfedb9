"""The titles, numbers and legend of a leaderboard, as text."""

import re

import numpy as np
import pandas as pd

from labelshift.experiment.streams.shifts import RECORDED


def shift_title(shift: str) -> str:
    """A shift's name in words. A file keeps its name.

    >>> shift_title("periodic:1000"), shift_title("sine"), shift_title("my.json")
    ('Periodic 1,000', 'Sine', 'my.json')
    """
    if not (named := re.fullmatch(r"([a-z]+)(?::(\d+))?", shift)):
        return shift
    return named[1].capitalize() + (f" {int(named[2]):,}" if named[2] else "")


def percent_text(error: float, standard_error: float, sign: str = " ± ") -> str:
    """An error in percent, with its standard error where there is one.

    >>> percent_text(0.07612, 0.0003), percent_text(0.1, float("nan"))
    ('7.61 ± 0.03', '10.00')
    """
    spread = "" if np.isnan(standard_error) else f"{sign}{100 * standard_error:.2f}"
    return f"{100 * error:.2f}{spread}"


def idle_shifts(shifts: list[str], n_rounds: int) -> str:
    """A sentence for each periodic shift whose first switch comes after the last round.

    >>> idle_shifts(["periodic:100", "periodic:500"], 500)
    ' Periodic 500 never switches in so few rounds.'
    """
    periods = (re.fullmatch(r"periodic:(\d+)", shift) for shift in shifts)
    return "".join(
        f" {shift_title(period[0])} never switches in so few rounds."
        for period in periods
        if period and int(period[1]) >= n_rounds
    )


def legend(table: pd.DataFrame, calibration: str, mark: str) -> str:
    """How one bundle's table was made, and what `mark` means in it."""
    is_drawn = table["shift"] != RECORDED
    text, drawn = f"Calibration: {calibration}.", table[is_drawn]
    if len(drawn):
        n_rounds, n_seeds = drawn["rounds"].max(), drawn["seeds"].max()
        means = f", and cells are means over {n_seeds} of them, with standard errors"
        text += f" Drawn streams have {n_rounds:,} rounds{means * int(n_seeds > 1)}."
        text += idle_shifts(list(drawn["shift"].unique()), n_rounds)
    if not is_drawn.all():
        text += f" The recorded stream has {table['rounds'][~is_drawn].max():,} rounds."
    ties = ", and those that a paired t-test (5%) cannot tell apart from it"
    best = f"the best learner without labels{ties * int(table['seeds'].max() > 1)}"
    return f"{text} {mark} marks {best}."
