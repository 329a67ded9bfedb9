"""Distributions over the classes, side by side."""

from collections.abc import Mapping, Sequence

import plotly.graph_objects as go

from labelshift.arrays import Floats
from labelshift.plots.layout import class_axis, framed
from labelshift.plots.style import CLASS_COLOURS, GREY
from labelshift.plots.traces import class_bars


def priors_figure(
    priors: Mapping[str, Floats], class_names: Sequence[str], height: int, first_colour: int = 0
) -> go.Figure:
    """Grouped bars. The first distribution is the one that the others are compared with."""
    colours = GREY, *CLASS_COLOURS[first_colour:]
    bars = [
        class_bars(prior, name, colour, class_names)
        for (name, prior), colour in zip(priors.items(), colours, strict=False)
    ]
    share_axis = {"tickformat": ".0%", "title": "Share"}
    return framed(bars, height, xaxis=class_axis(class_names), yaxis=share_axis)
