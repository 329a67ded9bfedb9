"""The start page's two pictures: a tilted mix, and the errors under it."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from labelshift.arrays import Floats
from labelshift.lab.tilt import Tilt
from labelshift.plots.layout import framed
from labelshift.plots.priors import priors_figure
from labelshift.plots.style import CLASS_COLOURS, learner_pen, plain, translucent

_HEIGHT = 260


def mix_figure(mix: Floats, source_prior: Floats, class_names: Sequence[str]) -> go.Figure:
    """Today's mix beside the training mix."""
    figure = priors_figure({"In training": source_prior, "Now": mix}, class_names, _HEIGHT)
    return figure.update_yaxes(range=[0, 1])


def error_figure(tilt: Tilt, percent: int, class_name: str) -> go.Figure:
    """Both errors for every share, with the chosen one marked."""
    shares, traces = np.arange(101) / 100, []
    for name, pen, errors in (
        ("Left alone", learner_pen("base"), tilt.unadapted),
        ("Reweighted by the true mix", learner_pen("oracle"), tilt.reweighted),
    ):
        line = {"color": pen.colour, "dash": pen.dash, "width": 2.5}
        traces.append(go.Scatter(x=shares, y=errors, name=name, line=line, mode="lines"))
    traces[1].update(fill="tonexty", fillcolor=translucent(CLASS_COLOURS[0], 0.1))
    gap = go.Scatter(
        x=[shares[percent]] * 2,
        y=[tilt.unadapted[percent], tilt.reweighted[percent]],
        line={"color": CLASS_COLOURS[0], "width": 3},
        marker_size=11,
        mode="lines+markers",
        showlegend=False,
        hoverinfo="skip",
    )
    return framed(
        [*traces, gap],
        _HEIGHT,
        hovermode="x unified",
        xaxis={
            "tickformat": ".0%",
            "title": f"Share of {plain(class_name)}",
            "range": [-0.02, 1.02],
        },
        yaxis={"tickformat": ".0%", "hoverformat": ".1%", "title": "Error", "rangemode": "tozero"},
    )
