"""Colours and number formats that every picture shares.

The main learners' hues are Okabe and Ito's, which stay apart under colour blindness. That palette
has too few for the references and the other windows, so those have dash patterns as well. Each
colour is dark enough for a white page and light enough for a black one.
"""

import html
from typing import NamedTuple

GREY = "#868C96"
VIOLATION = "#E5484D"
CLASS_COLOURS = ("#8B6BE0", "#A8873A", "#5B97A3")
"""For the classes that move most. None of them is a learner's colour."""


class Pen(NamedTuple):
    """A line's colour, and its dash pattern by Plotly's name."""

    colour: str
    dash: str = "solid"


_PENS = {
    "fth": Pen("#1A7FC4"),
    "ogd": Pen("#D55E00"),
    "ogd-fd": Pen("#E69F00"),
    "gaptron": Pen("#009E73"),
    "gaptron-bandit": Pen("#CC79A7"),
    "base": Pen(GREY),
    "oracle": Pen("#A9744F", "dot"),
    "mean-prior": Pen("#6F938C", "dash"),
    "best-fixed": Pen("#9284AC", "dashdot"),
}
# By the number of digits in the window's length.
_WINDOW_PENS = (
    Pen("#00A3B4", "dot"),
    Pen("#00A3B4", "dashdot"),
    Pen("#56B4E9"),
    Pen("#B0429E", "dash"),
    Pen("#A3A000", "dashdot"),
)


def learner_pen(name: str) -> Pen:
    """A learner's pen, the same in every picture."""
    if name in _PENS:
        return _PENS[name]
    return _WINDOW_PENS[(len(name.partition(":")[2]) - 1) % len(_WINDOW_PENS)]


def translucent(colour: str, opacity: float) -> str:
    """A `#rrggbb` colour with an opacity."""
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def plain(text: str) -> str:
    """Users' text, safe from Plotly's tags and from its `%{...}` templates."""
    return html.escape(text, quote=False).replace("%{", "&#37;{")


def per_round(value: float) -> str:
    """A regret or a bound.

    >>> per_round(0.05314), per_round(-1e-9), per_round(12.345)
    ('0.0531', '0.0000', '12.3')
    """
    return (
        f"{value:z.4f}"
        if abs(value) < 1
        else f"{value:,.1f}"
        if abs(value) >= 10
        else f"{value:.2f}"
    )
