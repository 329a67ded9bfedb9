"""The Plotly traces that many figures share. Further keywords are passed on to the trace."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from labelshift.arrays import Floats
from labelshift.plots.style import plain

SCENERY: dict[str, Any] = {"showlegend": False, "hoverinfo": "skip"}
"""Keeps a trace out of the legend and the hover labels."""


def line(
    x: ArrayLike,
    y: ArrayLike,
    colour: str,
    dash: str | None = None,
    width: float | None = None,
    **trace: Any,
) -> go.Scatter:
    """A line, without markers unless `mode` asks for them."""
    trace.setdefault("mode", "lines")
    return go.Scatter(x=x, y=y, line={"color": colour, "dash": dash, "width": width}, **trace)


def band(x: ArrayLike, low: Floats, high: Floats, fill: str, **trace: Any) -> go.Scatter:
    """The shaded area between two curves."""
    outline = {"x": np.append(x, np.flip(x)), "y": np.append(high, low[::-1])}
    return go.Scatter(
        **outline, mode="none", fill="toself", fillcolor=fill, hoverinfo="skip", **trace
    )


def class_bars(
    heights: ArrayLike, name: str, colour: str, class_names: Sequence[str], hover: str = "%{y:.1%}"
) -> go.Bar:
    """One bar per class. Its hover label is the class's name, followed by `hover`."""
    names, template = [*map(plain, class_names)], f"%{{customdata}}: {hover}"
    return go.Bar(
        y=heights, name=name, marker_color=colour, customdata=names, hovertemplate=template
    )


def cell_percents(shares: Floats, least: float = 0.0) -> go.Scatter:
    """The percentages to write in a heat map's cells. Shares below `least` are left out."""
    rows, columns = np.nonzero(shares >= least)
    numbers = [f"{100 * share:.0f}" for share in shares[rows, columns]]
    return go.Scatter(x=columns, y=rows, text=numbers, mode="text", hoverinfo="skip")
