"""A leaderboard in words and in LaTeX."""

import re

import numpy as np
import pandas as pd

from labelshift.experiment.streams.shifts import RECORDED
from labelshift.experiment.sweeps.leaderboard import leads
from labelshift.learners.roster import find_learner

_LATEX_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}"}
)
_MOST_COLUMNS_AT_FULL_SIZE = 3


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
    ties = ", and those that a paired t-test (5%) cannot tell from it"
    return f"{text} {mark} marks the best without labels{ties * int(table['seeds'].max() > 1)}."


def latex(table: pd.DataFrame, calibration: str) -> str:
    """One `booktabs` table a bundle. A wide one shrinks to the line."""
    parts = [r"% Needs \usepackage{booktabs,graphicx}."]
    for bundle_id, part in table.assign(leads=leads(table)).groupby("bundle", sort=False):
        shifts = [shift_title(shift).translate(_LATEX_ESCAPES) for shift in part["shift"].unique()]
        caption = f"Percent error on {bundle_id}. {legend(part, calibration, 'Bold')}"
        if not all(find_learner(name).is_label_free for name in part["learner"]):
            caption += " Learners in italics are told labels or the mix."
        tabular = [
            rf"\begin{{tabular}}{{l{'r' * len(shifts)}}}",
            *(r"\toprule", " & ".join(["Learner", *shifts]) + r" \\", r"\midrule"),
            *(_latex_row(name, row) for name, row in part.groupby("learner", sort=False)),
            *(r"\bottomrule", r"\end{tabular}%"),
        ]
        if len(shifts) > _MOST_COLUMNS_AT_FULL_SIZE:
            tabular = [r"\resizebox{\linewidth}{!}{%", *tabular, "}"]
        parts += [r"\begin{table}", r"\centering"]
        parts += [rf"\caption{{{caption.translate(_LATEX_ESCAPES)}}}", *tabular, r"\end{table}", ""]
    return "\n".join(parts)


def _latex_row(learner: str, row: pd.DataFrame) -> str:
    spec = find_learner(learner)
    title = spec.title if spec.is_label_free else rf"\textit{{{spec.title}}}"
    texts = (percent_text(e, se, r" $\pm$ ") for e, se in row[["error", "error_se"]].values)
    cells = [rf"\textbf{{{t}}}" if b else t for t, b in zip(texts, row["leads"], strict=True)]
    return " & ".join([title, *cells]) + r" \\"
