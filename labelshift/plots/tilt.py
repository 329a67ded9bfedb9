"""The start page's two pictures: a tilted mix, and the errors under it."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from labelshift.arrays import Floats
from labelshift.lab.tilt import Tilt
from labelshift.plots.layout import framed
from labelshift.plots.priors import priors_figure
from labelshift.plots.style import CLASS_COLOURS, learner_pen, plain, translucent
from labelshift.plots.traces import SCENERY, line

_HEIGHT = 260


def mix_figure(mix: Floats, source_prior: Floats, class_names: Sequence[str]) -> go.Figure:
    """The current mix beside the training mix."""
    figure = priors_figure({"In training": source_prior, "Now": mix}, class_names, _HEIGHT)
    return figure.update_yaxes(range=[0, 1])


def error_figure(tilt: Tilt, percent: int, class_name: str) -> go.Figure:
    """Both errors for every share, with the chosen one marked."""
    shares, colour = np.arange(101) / 100, CLASS_COLOURS[0]
    unadapted = line(shares, tilt.unadapted, *learner_pen("base"), 2.5, name="Left alone")
    reweighted = line(shares, tilt.reweighted, *learner_pen("oracle"), 2.5, fill="tonexty")
    reweighted.update(name="Reweighted by the true mix", fillcolor=translucent(colour, 0.1))
    at, ends = [shares[percent]] * 2, [tilt.unadapted[percent], tilt.reweighted[percent]]
    gap = line(at, ends, colour, width=3, marker_size=11, mode="lines+markers", **SCENERY)
    xaxis = {"tickformat": ".0%", "title": f"Share of {plain(class_name)}", "range": [-0.02, 1.02]}
    yaxis = {"tickformat": ".0%", "hoverformat": ".1%", "title": "Error", "rangemode": "tozero"}
    traces = [unadapted, reweighted, gap]
    return framed(traces, _HEIGHT, hovermode="x unified", xaxis=xaxis, yaxis=yaxis)
