"""Histograms. They are binned in Python, so that a clicked bar can be traced back to its draws."""

import math
from typing import Any

import numpy as np
import plotly.graph_objects as go

from labelshift.arrays import Floats, Ints
from labelshift.plots.layout import framed
from labelshift.plots.style import GREY, VIOLATION

HEIGHT = 290


def bin_width(span: float, most_bins: int = 50) -> float:
    """The least width, of 1, 2 or 5 times a power of ten, at which `most_bins` cover the span.

    >>> bin_width(0.13), bin_width(0.0)
    (0.005, 2e-08)
    """
    rough = max(span, 1e-6) / most_bins
    power = 10.0 ** math.floor(math.log10(rough))
    return float(f"{next(f for f in (1, 2, 5, 10) if f * power >= rough * 0.999) * power:.0e}")


def bin_numbers(values: Floats, width: float, closed_right: bool) -> Ints:
    """Bin n runs from n * width to (n + 1) * width. Zero is always an edge."""
    return (np.ceil(values / width) - 1 if closed_right else np.floor(values / width)).astype(int)


def members(values: Floats, bar: list[Any]) -> Ints:
    """The draws in the bar that has this `customdata`, from the largest value down."""
    number, width, closed_right = bar[:3]
    inside = np.flatnonzero(bin_numbers(values, width, closed_right) == number)
    return inside[np.argsort(-values[inside], kind="stable")]


def histogram_figure(
    values: Floats,
    width: float,
    title: str,
    colour: str,
    *,
    are_gaps: bool = False,
    log_counts: bool = False,
) -> go.Figure:
    """One bar for each bin that holds draws.

    If the values are gaps, those above zero are violations and get their own colour. The bins are
    then closed on the right, so that a gap of exactly zero is not among them.
    """
    numbers, counts = np.unique(bin_numbers(values, width, are_gaps), return_counts=True)
    bars = go.Bar(
        x=((numbers + 0.5) * width).tolist(),
        y=counts.tolist(),
        width=0.92 * width,
        marker_color=[VIOLATION if are_gaps and n >= 0 else colour for n in numbers],
        customdata=[[n, width, are_gaps, n * width, (n + 1) * width] for n in numbers.tolist()],
        hovertemplate="%{y:,} draws from %{customdata[3]:.4~g} to %{customdata[4]:.4~g}"
        "<extra></extra>",
        showlegend=False,
    )
    count_axis: dict[str, Any] = {"title": "Draws", "tickformat": ",", "fixedrange": True}
    count_axis["range"] = [0, 1.15 * counts.max()]
    if log_counts:
        # The axis starts below 1, so that a bar with a single draw has some height.
        span = [-0.4, math.log10(counts.max()) + 0.45]
        count_axis |= {"type": "log", "range": span, "dtick": 1, "title": "Draws (log scale)"}
    value_axis = {"title": title, "fixedrange": True, "exponentformat": "power", "minexponent": 5}
    return framed([bars], HEIGHT, xaxis=value_axis, yaxis=count_axis, hovermode="x")


def bar_of(figure: go.Figure, value: float) -> list[Any]:
    """The `customdata` of the bar that holds a draw with this value."""
    bars = figure.data[0].customdata
    number = bin_numbers(np.array([value]), *bars[0][1:3])[0]
    return next(list(bar) for bar in bars if bar[0] == number)


def highlighted(figure: go.Figure, bar: list[Any]) -> go.Figure:
    """A copy in which that bar stands out."""
    opacities = [1.0 if number == bar[0] else 0.4 for number, *_ in figure.data[0].customdata]
    return go.Figure(figure).update_traces(marker_opacity=opacities)


def mark(figure: go.Figure, x: float, text: str, side: str = "right") -> go.Figure:
    """A labelled vertical line. It is a shape, so it takes no clicks from the bars."""
    line = {"color": GREY, "dash": "dash", "width": 1.5}
    return figure.add_vline(x, line=line, annotation_text=text, annotation_position=f"top {side}")
