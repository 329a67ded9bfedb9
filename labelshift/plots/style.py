"""Colours, names and number formats that every picture shares."""

import html
from typing import Any

from labelshift.learners.roster import find_learner
from labelshift.learners.spec import Pen

GREY = "#868C96"
ABSTENTION = "#4B7BE5"
VIOLATION = "#E5484D"
CLASS_COLOURS = ("#8B6BE0", "#A8873A", "#5B97A3")
"""For the classes that move most. None of them is a learner's colour."""
PLANE_COLOURS = (*CLASS_COLOURS, "#D9738C", "#7FA32E", "#4A72D4")
CALIBRATIONS = {"none": "None", "temperature": "Temperature", "bcts": "Temperature and bias"}


def learner_pen(name: str) -> Pen:
    """A learner's pen, the same in every picture."""
    return find_learner(name).pen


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
