"""Colours, names and number formats that every picture shares.

The main learners' hues are Okabe and Ito's, which stay apart under colour blindness. That palette
has too few for the references and the other windows, so those have dash patterns as well. Each
colour is dark enough for a white page and light enough for a black one.
"""

import html
from typing import Any, NamedTuple

GREY = "#868C96"
VIOLATION = "#E5484D"
CLASS_COLOURS = ("#8B6BE0", "#A8873A", "#5B97A3")
"""For the classes that move most. None of them is a learner's colour."""
PLANE_COLOURS = (*CLASS_COLOURS, "#D9738C", "#7FA32E", "#4A72D4")
CALIBRATIONS = {"none": "None", "temperature": "Temperature", "bcts": "Temperature and bias"}


class Pen(NamedTuple):
    """A line's colour, and its dash pattern by Plotly's name."""

    colour: str
    dash: str = "solid"


_PENS = {
    "fth": Pen("#1A7FC4"),
    "ogd": Pen("#D55E00"),
    "ogd-fd": Pen("#E69F00"),
    "flh-ftl": Pen("#8C8C00", "dashdot"),
    "regime": Pen("#7C4DFF"),
    "gaptron": Pen("#009E73"),
    "gaptron-bandit": Pen("#CC79A7"),
    "gaptron:1": Pen("#4C8C2B", "dashdot"),
    "gaptron:2": Pen("#4FB8A0", "dash"),
    "gaptron:3": Pen("#009E73"),
    "gaptron:4": Pen("#9C6B86", "dashdot"),
    "gaptron:5": Pen("#C2477F", "dashdot"),
    "gaptron:6": Pen("#CC79A7"),
    "gaptron:7": Pen("#E58F8F", "dash"),
    "perceptron": Pen("#A9744F", "dashdot"),
    "banditron": Pen("#A3A000", "dashdot"),
    "sakaue": Pen("#5470B8", "dashdot"),
    "abstention": Pen("#4B7BE5"),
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
    Pen("#3F5FA8", "dashdot"),
)


def learner_pen(name: str) -> Pen:
    """A learner's pen, the same in every picture."""
    if name in _PENS:
        return _PENS[name]
    if name.startswith("flh-ftl"):
        return Pen(_PENS["flh-ftl"].colour, "dash")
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


def written(value: Any) -> str:
    """A report, or one of its figures, in words."""
    if isinstance(value, dict):
        return (
            ", ".join(f"{key.replace('_', ' ')} {written(v)}" for key, v in value.items()) or "none"
        )
    if isinstance(value, list):
        return ("\n" if value and isinstance(value[0], dict) else " to ").join(map(written, value))
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    return "none" if value is None else str(value)
